"""A chat's lines: reading them, and adding the bot's own."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from typing import Any

from sqlalchemy import ARRAY, ColumnElement, Select, Text, bindparam, cast, exists, func, select, true

from grillo_tasks.chats import records
from grillo_tasks.chats.paths import paths_of
from grillo_tasks.store import host
from grillo_tasks.store.db import Column, Db
from grillo_tasks.store.host_tables import BlockedPerson, HistoryLine
from grillo_tasks.store.ledgers import Message
from grillo_tasks.store.tables import Chat, LineMark

TICK = timedelta(microseconds=1)
"""Two lines of a path cannot share a time, so the later one moves on by this."""
CLOCK_SKEW = timedelta(minutes=5)
"""How far a platform's clock, or a bot's, may run ahead of ours."""

OWN = HistoryLine.sender_id.in_(["self", "synth"]).is_(True)
SPEAKER = func.coalesce(func.nullif(HistoryLine.sender_name, ""), HistoryLine.sender_id, "Someone", type_=Text)

_PATHS = cast(bindparam("paths"), ARRAY(Text))
_SINCE = HistoryLine.created_at >= bindparam("since")
_BETWEEN = _SINCE & (HistoryLine.created_at <= bindparam("until"))
_SAID = OWN & _SINCE & (HistoryLine.message_text == bindparam("text"))
# Adding 0 keeps the planner from walking the whole primary key in search of this chat.
_NEWEST_ID = select(func.max(HistoryLine.id + 0)).where(HistoryLine.interface_path == func.any(_PATHS))
_UNCONFIRMED = select(Message.path, Message.text, Message.said_at).where(
    Message.chat == bindparam("chat"), Message.unconfirmed(), Message.id != bindparam("besides")
)


class _Tests:
    """The tests on a line that depend on the host. Each is built once, so that its statement is too."""

    def __init__(self, has_blocklist: bool, fallback_text: str) -> None:
        self.human = ~OWN & ~_marked(LineMark.is_bot)
        if has_blocklist:
            self.human &= HistoryLine.sender_id.in_(select(cast(BlockedPerson.user_id, Text))).is_not(True)
        says_it = func.btrim(HistoryLine.message_text, " \t\r\n") == fallback_text
        self.fallback = OWN & (says_it | _marked(LineMark.is_fallback))
        self.human_before = self.human & (HistoryLine.created_at < bindparam("until"))
        self.shown = OWN | self.human
        self.conversation = self.shown & ~self.fallback
        self.seen = self.conversation & (HistoryLine.id <= bindparam("seen_id"))
        self.added = (HistoryLine.id > bindparam("seen_id")) & ~self.fallback


def _marked(mark: Column) -> ColumnElement[bool]:
    return exists().where(LineMark.line_id == HistoryLine.id, mark).correlate_except(LineMark)


_tests_for = lru_cache(maxsize=8)(_Tests)


def _tests(db: Db) -> _Tests:
    return _tests_for(host.of(db).has(BlockedPerson), host.of(db).fallback_text)


def highest_id(db: Db) -> int:
    """Of all chats' lines, or 0."""
    return db.one(select(func.coalesce(func.max(HistoryLine.id), 0)))


def human(db: Db) -> ColumnElement[bool]:
    """The test for a line from a person whom the bot may write to. Another bot is none."""
    return _tests(db).human


def fallback(db: Db) -> ColumnElement[bool]:
    """The test for what the host says when its model fails. Such a line is no answer."""
    return _tests(db).fallback


@dataclass(frozen=True)
class Line:
    id: int | None
    """None for a message that may have arrived, and is not in the history."""
    path: str
    own: bool
    speaker: str
    text: str
    at: datetime
    sender_id: str | None = None


class History:
    """One chat's history, under all its paths. Messages that are `sending` or `uncertain` count as said."""

    def __init__(self, db: Db, chat: str, *, besides_message: int = 0) -> None:
        self.db = db
        self.chat = chat
        self.besides_message = besides_message

    @cached_property
    def row(self) -> Chat | None:
        """The chat's row, as it was when this was first asked for, or when it was locked."""
        return records.find(self.db, self.chat)

    @cached_property
    def paths(self) -> list[str]:
        return paths_of(self.db, self.chat)

    @cached_property
    def unconfirmed(self) -> list[Line]:
        messages = self.db.tuples(_UNCONFIRMED, chat=self.chat, besides=self.besides_message)
        return [Line(None, path, True, "self", text, at) for path, text, at in messages if at]

    def recent(self, count: int) -> list[Line]:
        """The newest lines, oldest first, without those of other bots and blocked people."""
        return _newest(self.read(_tests(self.db).shown, count) + self.unconfirmed, count)

    def conversation(self, count: int) -> list[Line]:
        """As `recent`, without the host's fallback text."""
        return _newest(self.read(_tests(self.db).conversation, count) + self.unconfirmed, count)

    def conversation_until(self, seen_id: int, count: int) -> list[Line]:
        """The conversation as a draft read it."""
        return self.read(_tests(self.db).seen, count, seen_id=seen_id)

    def own(self, count: int) -> list[Line]:
        return _newest(self.read(OWN, count) + self.unconfirmed, count)

    def newest_human(self) -> Line | None:
        return next(iter(self.read(human(self.db), 1)), None)

    def human_before(self, at: datetime) -> Line | None:
        return next(iter(self.read(_tests(self.db).human_before, 1, until=at)), None)

    def first_since(self, at: datetime) -> Line | None:
        """The line that was written then, or the next one."""
        return next(iter(self.read(_SINCE, 1, oldest=True, since=at)), None)

    def said(self, text: str, since: datetime) -> bool:
        """Whether the bot has said exactly this since then."""
        found = self.read(_SAID, 1, since=since, text=text)
        return bool(found) or any(line.text == text and line.at >= since for line in self.unconfirmed)

    def newest_id(self) -> int:
        """A draft reads this before its gates and lines, so that a line which comes in between makes it stale."""
        return self.db.value(_NEWEST_ID, paths=self.paths) or 0

    def moved_on(self, seen_id: int, seen_at: datetime) -> bool:
        """Whether anything but the fallback text was added since a draft read this chat."""
        later = self.read(_tests(self.db).added, 1, seen_id=seen_id)
        return bool(later) or any(line.at > seen_at for line in self.unconfirmed)

    def add_own(self, path: str, text: str) -> int:
        """Gives the line's id. An answer must sort after its question, though that may be dated a little ahead."""
        now = self.db.now
        ahead = self.read(_BETWEEN, 1, since=now, until=now + CLOCK_SKEW)
        at = ahead[0].at + TICK if ahead else now
        own = {HistoryLine.sender_id: "self", HistoryLine.sender_name: "self"}
        line = {**own, HistoryLine.interface_path: path, HistoryLine.message_text: text}
        while not (line_id := self.db.add_unless_taken(HistoryLine, {**line, HistoryLine.created_at: at})):
            at += TICK
        return line_id

    def read(self, test: ColumnElement[bool], count: int, *, oldest: bool = False, **values: object) -> list[Line]:
        """The newest lines that pass a test, or the oldest, in the order of time. `values` are the test's own."""
        return lines_of(self.db, self.paths, test, count, oldest=oldest, **values)


class LockedHistory(History):
    """The history of a chat whose lock this transaction has taken."""

    row: Chat

    def __init__(self, db: Db, chat: str, *, besides_message: int = 0) -> None:
        super().__init__(db, chat, besides_message=besides_message)
        self.row = records.lock(db, chat)


def lines_of(
    db: Db, paths: list[str], test: ColumnElement[bool], count: int, *, oldest: bool = False, **values: object
) -> list[Line]:
    found = [Line(*row) for row in db.tuples(_reading(test, oldest), paths=paths, count=count, **values)]
    return sorted(found, key=lambda line: line.at)[:count] if oldest else _newest(found, count)


@lru_cache(maxsize=64)
def _reading(test: ColumnElement[bool], oldest: bool) -> Select[*tuple[Any, ...]]:
    """A subquery for each path stops early in the index on path and time. One for all paths would sort the chat."""
    paths = func.unnest(_PATHS).table_valued("path").render_derived("paths")
    lines = (
        select(HistoryLine.id, HistoryLine.interface_path, OWN.label("own"), SPEAKER.label("speaker"))
        .add_columns(HistoryLine.message_text, HistoryLine.created_at, HistoryLine.sender_id)
        .where(HistoryLine.interface_path == paths.c.path, test)
        .order_by(HistoryLine.created_at if oldest else HistoryLine.created_at.desc())
        .limit(bindparam("count"))
        .lateral()
    )
    return select(lines).select_from(paths.join(lines, true()))


def _newest(lines: list[Line], count: int) -> list[Line]:
    return sorted(lines, key=lambda line: line.at)[-count:]
