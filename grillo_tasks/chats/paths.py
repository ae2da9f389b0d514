"""What an `interface_path` says about its chat."""

import re

from sqlalchemy import select

from grillo_tasks.store.db import Column, Db
from grillo_tasks.store.host_tables import HistoryLine

_TELEGRAM_DM = re.compile(r"telegram_bot/\d+(?=/|$)")
_PUBLIC = re.compile(r"telegram_bot/-|discord_bot/[^/]+/.|matrix/")


def chat_key(path: str) -> str:
    """The one name of a chat with several paths. A group's threads stay distinct chats."""
    if path.startswith("matrix_chat/"):
        return "matrix" + path.removeprefix("matrix_chat")
    dm = _TELEGRAM_DM.match(path)
    return dm[0] if dm else path


def paths_of(db: Db, chat: str, column: Column = HistoryLine.interface_path) -> list[str]:
    """The paths in this column that may hold this chat's rows."""
    if chat.startswith("matrix/"):
        return [chat, "matrix_chat" + chat.removeprefix("matrix")]
    if not _TELEGRAM_DM.match(chat):
        return [chat]
    # A range can use the host's index where LIKE cannot. In some collations it also takes in neighbours.
    near = db.column(select(column).where(column.between(f"{chat}/", f"{chat}/zzzz")).distinct())
    return [chat, *(path for path in near if path != chat and chat_key(path) == chat)]


def is_public(chat: str) -> bool:
    return bool(_PUBLIC.match(chat))
