"""What an `interface_path` says about its chat."""

import re

from grillo_tasks.store.db import Db

_TELEGRAM_DM = re.compile(r"telegram_bot/\d+(?=/|$)")
_PUBLIC = re.compile(r"telegram_bot/-|discord_bot/[^/]+/.|matrix/")


def chat_key(path: str) -> str:
    """The one name of a chat with several paths. A group's threads stay distinct chats."""
    if path.startswith("matrix_chat/"):
        return "matrix" + path.removeprefix("matrix_chat")
    dm = _TELEGRAM_DM.match(path)
    return dm[0] if dm else path


def paths_of(db: Db, chat: str, table: str = "chat_history_cache") -> list[str]:
    """The paths in `table` that may hold this chat's rows."""
    if chat.startswith("matrix/"):
        return [chat, "matrix_chat" + chat.removeprefix("matrix")]
    if not _TELEGRAM_DM.match(chat):
        return [chat]
    # A range can use the host's index where LIKE cannot. In some collations it also takes in neighbours.
    near = db.column(
        f"SELECT DISTINCT interface_path FROM {table} WHERE interface_path BETWEEN :chat || '/' AND :chat || '/zzzz'",
        chat=chat,
    )
    return [chat, *(path for path in near if path != chat and chat_key(path) == chat)]


def is_public(chat: str) -> bool:
    return bool(_PUBLIC.match(chat))
