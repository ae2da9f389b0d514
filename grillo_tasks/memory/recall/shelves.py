"""The places in the host's tables that recall reads, and which rows there are whose.

The tests here take the parameters `owner`, a chat or SHARED, and `paths`, that chat's paths.
"""

from enum import StrEnum, auto
from typing import NamedTuple

from sqlalchemy import ARRAY, BigInteger, ColumnElement, Text, any_, bindparam, cast, exists, func, literal_column, true

from grillo_tasks.chats.forget import OWN_DIARY
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.settings import settings
from grillo_tasks.store.host_tables import ArchivedEntry, DiaryColumns, DiaryEntry, HistoryLine, HostRow, StoredMemory

SHARED = ""
"""The owner of the diary that all chats share."""
PASSIVE_SOURCE = "grillo_observer"
FOLDED = "lines"
"""The `thread_id` of a diary row that was made of lines, and was then changed along with one of them."""

OWNER = bindparam("owner", type_=Text)
SHARED_MEMORY = StoredMemory.scope.is_(None) & (StoredMemory.source == "compaction")
VERSION = func.hashint8(literal_column("(id << 32) + xmin::text::bigint"), type_=BigInteger)
"""Changes with each write of a row, whoever makes it."""
_OF_THE_CHAT = HistoryLine.interface_path == any_(cast(bindparam("paths"), ARRAY(Text)))


class Shelf(StrEnum):
    PASSIVE = auto()
    MEMORY = auto()
    ARCHIVE = auto()
    DIARY = auto()
    LINE = auto()


TABLES: dict[Shelf, type[HostRow]] = {
    Shelf.PASSIVE: StoredMemory,
    Shelf.MEMORY: StoredMemory,
    Shelf.ARCHIVE: ArchivedEntry,
    Shelf.DIARY: DiaryEntry,
    Shelf.LINE: HistoryLine,
}


class Rack(NamedTuple):
    """The shelves of one kind of owner. A statement is built once for each."""

    shared: bool
    own_store: bool

    def has(self, shelf: Shelf) -> bool:
        if self.shared:
            return shelf not in (Shelf.LINE, Shelf.PASSIVE)
        return self.own_store or shelf not in (Shelf.DIARY, Shelf.ARCHIVE)

    def holds(self, shelf: Shelf) -> ColumnElement[bool]:
        """The test for the rows of a shelf's table that are on the owner's shelf."""
        table = TABLES[shelf]
        if table is HistoryLine:
            return _OF_THE_CHAT
        if not issubclass(table, DiaryColumns):
            passive = (StoredMemory.source == PASSIVE_SOURCE).is_(True)
            theirs = SHARED_MEMORY if self.shared else StoredMemory.scope == OWNER
            return theirs & (passive if shelf is Shelf.PASSIVE else ~passive)
        if not self.shared:
            return (table.interface == OWN_DIARY) & (table.chat_id == OWNER)
        return ((table.interface == OWN_DIARY) & (table.chat_id != SHARED)).is_not(True) if self.own_store else true()


def owners(chat: str) -> list[str]:
    """Whose diary and memories may reach this chat."""
    return [chat, SHARED] if chat in map(chat_key, settings().owner_chats) else [chat]


def made_of_lines(diary: type[DiaryColumns]) -> ColumnElement[bool]:
    """The test for a chat's diary row that only repeats its lines. Such a row has the time of its last line."""
    opening = func.substring(HistoryLine.message_text, "^[[:print:]]{0,40}")
    last_line = exists().where(
        _OF_THE_CHAT, HistoryLine.created_at == diary.created_at, func.strpos(diary.content, opening) > 0
    )
    return (diary.thread_id == FOLDED).is_(True) | last_line
