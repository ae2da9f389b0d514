"""Reading an owner's shelves: each row as a document."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from sqlalchemy import ARRAY, BigInteger, ColumnElement, Select, any_, bindparam, cast, exists, func, null, select

from grillo_tasks.chats.credits import credit, credited
from grillo_tasks.chats.history import OWN, SPEAKER, History, fallback, human
from grillo_tasks.memory.recall.shelves import OWNER, SHARED, TABLES, VERSION, Rack, Shelf, made_of_lines
from grillo_tasks.memory.summaries import split_memory
from grillo_tasks.store import host
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import DiaryColumns, HistoryLine, StoredMemory
from grillo_tasks.store.recall import HiddenSpan

LINE_CHARS = 10_000
"""Of a longer line, such as a pasted file, only so much is searched."""

Statement = Select[*tuple[Any, ...]]

_earlier = HistoryLine.table().alias("earlier")
TWO_LINES_BEFORE = func.array(
    select(func.right(_earlier.c.message_text, 300))
    .where(_earlier.c.interface_path == HistoryLine.interface_path, _earlier.c.created_at < HistoryLine.created_at)
    .order_by(_earlier.c.created_at.desc())
    .limit(2)
    .scalar_subquery()
)
"""The later one first. A bare password is known only by the question before it."""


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


@dataclass
class Holder:
    """One owner's shelves, in one transaction."""

    history: History
    bot_name: str

    @property
    def db(self) -> Db:
        return self.history.db

    @property
    def owner(self) -> str:
        return self.history.chat

    @cached_property
    def rack(self) -> Rack:
        return Rack(shared=self.owner == SHARED, own_store=host.of(self.db).own)

    def read(self, statement: Statement, **values: object) -> Sequence[Any]:
        """Run a statement that holds one of the rack's tests."""
        return self.db.tuples(statement, owner=self.owner, paths=self.history.paths, **values)

    def items(self, shelf: Shelf, test: ColumnElement[bool] | None = None, **values: object) -> list[Item]:
        """In the order of their ids. `test` is one that was built once, and `values` are its parameters."""
        return sorted(map(Item._make, self.read(_listing(self.rack, shelf, test), **values)))

    def newest(self, shelf: Shelf, count: int) -> list[int]:
        if not self.rack.has(shelf):
            return []
        if shelf is Shelf.LINE:
            return [line.id for line in self.history.conversation(count) if line.id]
        table = TABLES[shelf]
        newest = select(table.id).where(self.rack.holds(shelf)).order_by(table.created_at.desc()).limit(count)
        return [row.id for row in self.read(newest)]

    def documents(self, shelf: Shelf, ids: Iterable[int], *, to_show: bool) -> list[Document]:
        """Oldest first. What may not be shown today is still indexed, since a person can be unblocked."""
        statement = _reading(self.rack, shelf, (human(self.db), fallback(self.db)) if to_show else None)
        makers: dict[type, Callable[..., Document]] = {HistoryLine: self._line, StoredMemory: self._memory}
        make = makers.get(TABLES[shelf], self._entry)
        return sorted((make(*row) for row in self.read(statement, ids=list(ids))), key=lambda each: (each.at, each.id))

    def _line(self, id: int, at: datetime, own: bool, speaker: str, text: str, before: list[str] | None) -> Document:
        said = credited(credit(speaker, self.bot_name, own=own), text)
        return Document(id, at, said, "".join(f"{row}\n" for row in reversed(before or ())))

    def _entry(self, id: int, at: datetime, content: str, *others: str | None) -> Document:
        more = [
            credited(name, text) if name else text
            for name, text in zip(("", "User", f"{self.bot_name} (thought)"), others, strict=True)
            if text and text.strip() not in content
        ]
        return Document(id, at, "\n".join([content, *more]))

    def _memory(self, id: int, at: datetime, content: str, tags: str | None) -> Document:
        summary, quotes = split_memory(content)
        return Document(id, at, "\n".join([summary, *quotes]), tags=tags or "")


@lru_cache
def _listing(rack: Rack, shelf: Shelf, test: ColumnElement[bool] | None) -> Statement:
    table = TABLES[shelf]
    size = func.octet_length(table.table().c["message_text" if shelf is Shelf.LINE else "content"])
    listing = select(table.id, table.created_at, size, VERSION).where(rack.holds(shelf))
    return listing if test is None else listing.where(test)


@lru_cache
def _reading(rack: Rack, shelf: Shelf, tests: tuple[ColumnElement[bool], ColumnElement[bool]] | None) -> Statement:
    """With the tests for a person's line and for the host's apology, it reads only what may be shown."""
    table = TABLES[shelf]
    asked = table.id == any_(cast(bindparam("ids"), ARRAY(BigInteger)))
    rows: Statement = select(table.id, table.created_at).where(asked, rack.holds(shelf))
    if table is StoredMemory:
        return rows.add_columns(StoredMemory.content, StoredMemory.tags)
    if tests:
        during = (HiddenSpan.since <= table.created_at) & (table.created_at < HiddenSpan.until)
        rows = rows.where(~exists().where(HiddenSpan.chat == OWNER, during))
    if issubclass(table, DiaryColumns):
        rows = rows.add_columns(table.content, table.interaction_summary, table.user_message, table.personal_thought)
        return rows if rack.shared else rows.where(~made_of_lines(table))
    rows = rows.add_columns(OWN, SPEAKER, func.left(HistoryLine.message_text, LINE_CHARS))
    return rows.add_columns(TWO_LINES_BEFORE).where(OWN | tests[0], ~tests[1]) if tests else rows.add_columns(null())
