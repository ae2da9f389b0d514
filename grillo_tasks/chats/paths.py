"""What an `interface_path` says about its chat."""

import re
from functools import cache

from sqlalchemy import Select, bindparam, select

from grillo_tasks.store.db import Column, Db
from grillo_tasks.store.host_tables import HistoryLine
from grillo_tasks.store.tables import GROUP

_TELEGRAM_DM = re.compile(r"telegram_bot/\d+(?=/|$)")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_GROUP = re.compile(GROUP)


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
    near = db.column(_under(column), first=f"{chat}/", last=f"{chat}/zzzz")
    return [chat, *(path for path in near if path != chat and chat_key(path) == chat)]


def has_a_control_character(path: str) -> bool:
    """Joiners are allowed, since emoji and Persian need them. The marks that reorder text on a screen are not."""
    return bool(_CONTROL.search(path))


@cache
def _under(column: Column) -> Select[str]:
    return select(column).where(column.between(bindparam("first"), bindparam("last"))).distinct()


def group_of(chat: str) -> str | None:
    """The group, channel or room that this chat is, or is a thread of."""
    return found[0] if (found := _GROUP.match(chat)) else None


def is_public(chat: str) -> bool:
    return group_of(chat) is not None
