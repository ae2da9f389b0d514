"""The places in the host's tables that recall reads, and each row there as a document."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Select, exists, func, literal_column, null, select, true

from grillo_tasks.chats.credits import credit, credited
from grillo_tasks.chats.forget import OWN_DIARY
from grillo_tasks.chats.history import OWN, SPEAKER, History, fallback, human
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.memory.summaries import split_memory
from grillo_tasks.settings import settings
from grillo_tasks.store import bulk, host
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import ArchivedEntry, DiaryColumns, DiaryEntry, HistoryLine, HostRow, StoredMemory
from grillo_tasks.store.recall import HiddenSpan

SHARED = ""
"""The owner of the diary that all chats share."""
PASSIVE_SOURCE = "grillo_observer"
LINE_CHARS = 10_000
"""Of a longer line, such as a pasted file, only so much is searched."""
FOLDED = "lines"
"""The `thread_id` of a diary row that was made of lines, and was then changed along with one of them."""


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
VERSION = func.hashint8(literal_column("(id << 32) + xmin::text::bigint"), type_=BigInteger)
"""Changes with each write of a row, whoever makes it."""


class Document(NamedTuple):
    id: int
    at: datetime
    text: str
    """A row that starts with `Name: ` is that speaker's, and so are the indented rows after it."""
    before: str = ""
    """What was said just before it, which may show that it holds a secret."""
    tags: str = ""


class Item(NamedTuple):
    """A row, without its text."""

    id: int
    at: datetime
    size: int
    version: int


def owners(chat: str) -> list[str]:
    """Whose diary and memories may reach this chat."""
    return [chat, SHARED] if chat in map(chat_key, settings().owner_chats) else [chat]


def remembered_by(owner: str) -> ColumnElement[bool]:
    if owner == SHARED:
        return StoredMemory.scope.is_(None) & (StoredMemory.source == "compaction")
    return StoredMemory.scope == owner


def made_of_lines(diary: type[DiaryColumns], paths: list[str]) -> ColumnElement[bool]:
    """The test for a chat's diary row that only repeats its lines. Such a row has the time of its last line."""
    opening = func.substring(HistoryLine.message_text, "^[[:print:]]{0,40}")
    last_line = exists().where(
        bulk.among(HistoryLine.interface_path, paths),
        HistoryLine.created_at == diary.created_at,
        func.strpos(diary.content, opening) > 0,
    )
    return (diary.thread_id == FOLDED).is_(True) | last_line


@dataclass
class Holder:
    """One owner's shelves, in one transaction."""

    db: Db
    owner: str
    bot_name: str

    @cached_property
    def history(self) -> History:
        return History(self.db, self.owner)

    def has(self, shelf: Shelf) -> bool:
        if self.owner == SHARED:
            return shelf not in (Shelf.LINE, Shelf.PASSIVE)
        return host.of(self.db).own or shelf not in (Shelf.DIARY, Shelf.ARCHIVE)

    def holds(self, shelf: Shelf) -> ColumnElement[bool]:
        """The test for the rows of a shelf's table that are on this owner's shelf."""
        table = TABLES[shelf]
        if table is HistoryLine:
            return bulk.among(HistoryLine.interface_path, self.history.paths)
        if not issubclass(table, DiaryColumns):
            passive = (StoredMemory.source == PASSIVE_SOURCE).is_(True)
            return remembered_by(self.owner) & (passive if shelf is Shelf.PASSIVE else ~passive)
        if self.owner != SHARED:
            return (table.interface == OWN_DIARY) & (table.chat_id == self.owner)
        return (
            ((table.interface == OWN_DIARY) & (table.chat_id != SHARED)).is_not(True)
            if host.of(self.db).own
            else true()
        )

    def items(self, shelf: Shelf, *tests: ColumnElement[bool]) -> list[Item]:
        """In the order of their ids."""
        table = TABLES[shelf]
        size = func.octet_length(table.table().c["message_text" if shelf is Shelf.LINE else "content"])
        listed = select(table.id, table.created_at, size, VERSION).where(self.holds(shelf), *tests)
        return sorted(map(Item._make, self.db.tuples(listed)))

    def newest(self, shelf: Shelf, count: int) -> Sequence[int]:
        if not self.has(shelf):
            return []
        if shelf is Shelf.LINE:
            return [line.id for line in self.history.conversation(count) if line.id]
        table = TABLES[shelf]
        return self.db.column(select(table.id).where(self.holds(shelf)).order_by(table.created_at.desc()).limit(count))

    def documents(self, shelf: Shelf, ids: Iterable[int], *, to_show: bool) -> list[Document]:
        """Oldest first. What may not be shown today is still indexed, since a person can be unblocked."""
        table = TABLES[shelf]
        wanted = [bulk.among(table.id, ids), self.holds(shelf)]
        if to_show and table is not StoredMemory:
            during = (HiddenSpan.since <= table.created_at) & (table.created_at < HiddenSpan.until)
            wanted.append(~exists().where(HiddenSpan.chat == self.owner, during))
        if table is HistoryLine:
            found = self._lines(wanted, to_show=to_show)
        else:
            found = self._entries(table, wanted) if issubclass(table, DiaryColumns) else self._memories(wanted)
        return sorted(found, key=lambda document: (document.at, document.id))

    def _lines(self, wanted: list[ColumnElement[bool]], *, to_show: bool) -> Iterator[Document]:
        lines = _SHOWN_LINES.where(OWN | human(self.db), ~fallback(self.db)) if to_show else _LINES
        for line_id, at, own, speaker, text, before in self.db.tuples(lines.where(*wanted)):
            said = credited(credit(speaker, self.bot_name, own=own), text)
            yield Document(line_id, at, said, "".join(f"{row}\n" for row in reversed(before or ())))

    def _entries(self, diary: type[DiaryColumns], wanted: list[ColumnElement[bool]]) -> Iterator[Document]:
        columns = diary.content, diary.interaction_summary, diary.user_message, diary.personal_thought
        entries = select(diary.id, diary.created_at, *columns).where(*wanted)
        if self.owner != SHARED:
            entries = entries.where(~made_of_lines(diary, self.history.paths))
        for entry_id, at, content, summary, messages, thought in self.db.tuples(entries):
            more = [
                credited(name, text) if name else text
                for name, text in (("", summary), ("User", messages), (f"{self.bot_name} (thought)", thought))
                if text and text.strip() not in content
            ]
            yield Document(entry_id, at, "\n".join([content, *more]))

    def _memories(self, wanted: list[ColumnElement[bool]]) -> Iterator[Document]:
        for memory_id, at, content, tags in self.db.tuples(_MEMORIES.where(*wanted)):
            summary, quotes = split_memory(content)
            yield Document(memory_id, at, "\n".join([summary, *quotes]), tags=tags or "")


_earlier = HistoryLine.table().alias("earlier")
_TWO_BEFORE = func.array(
    select(func.right(_earlier.c.message_text, 300))
    .where(_earlier.c.interface_path == HistoryLine.interface_path, _earlier.c.created_at < HistoryLine.created_at)
    .order_by(_earlier.c.created_at.desc())
    .limit(2)
    .scalar_subquery()
)
_LINE = (HistoryLine.id, HistoryLine.created_at, OWN, SPEAKER, func.left(HistoryLine.message_text, LINE_CHARS))
_LINES: Select[*tuple[Any, ...]] = select(*_LINE, null())
_SHOWN_LINES: Select[*tuple[Any, ...]] = select(*_LINE, _TWO_BEFORE)
_MEMORIES = select(StoredMemory.id, StoredMemory.created_at, StoredMemory.content, StoredMemory.tags)
