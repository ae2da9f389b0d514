"""A chat's lines: reading them, and adding the bot's own."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from sqlalchemy import ColumnElement, Text, cast, func, select, true
from sqlalchemy.dialects.postgresql import insert

from grillo_tasks.chats.paths import paths_of
from grillo_tasks.store import bulk, host
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import BlockedPerson, HistoryLine
from grillo_tasks.store.ledgers import Message

TICK = timedelta(microseconds=1)
"""Two lines of a path cannot share a time, so the later one moves on by this."""
CLOCK_SKEW = timedelta(minutes=5)
"""How far a platform's clock, or a bot's, may run ahead of ours."""

OWN = HistoryLine.sender_id.in_(["self", "synth"]).is_(True)
SPEAKER = func.coalesce(func.nullif(HistoryLine.sender_name, ""), HistoryLine.sender_id, "Someone", type_=Text)


def human(db: Db) -> ColumnElement[bool]:
    """The test for a line from a person whom the bot may write to."""
    if not host.of(db).has(BlockedPerson):
        return ~OWN
    return ~OWN & HistoryLine.sender_id.in_(select(cast(BlockedPerson.user_id, Text))).is_not(True)


def fallback(db: Db) -> ColumnElement[bool]:
    """The test for what the host says when its model fails. Such a line is no answer."""
    return OWN & (func.btrim(HistoryLine.message_text, " \t\r\n") == host.of(db).fallback_text)


@dataclass(frozen=True)
class Line:
    id: int | None
    """None for a message that may have arrived, and is not in the history."""
    path: str
    own: bool
    speaker: str
    text: str
    at: datetime


class History:
    """One chat's history, under all its paths. Messages that are `sending` or `uncertain` count as said."""

    def __init__(self, db: Db, chat: str, *, besides_message: int = 0) -> None:
        self.db = db
        self.chat = chat
        self.besides_message = besides_message

    @cached_property
    def paths(self) -> list[str]:
        return paths_of(self.db, self.chat)

    @cached_property
    def unconfirmed(self) -> list[Line]:
        messages = select(Message.path, Message.text, Message.said_at).where(
            Message.chat == self.chat, Message.unconfirmed(), Message.id != self.besides_message
        )
        return [Line(None, path, True, "self", text, at) for path, text, at in self.db.tuples(messages) if at]

    def recent(self, count: int) -> list[Line]:
        """The newest lines, oldest first, without those of blocked people."""
        return _newest(self.read(OWN | human(self.db), count) + self.unconfirmed, count)

    def conversation(self, count: int) -> list[Line]:
        """As `recent`, without the host's fallback text."""
        return _newest(self.read((OWN | human(self.db)) & ~fallback(self.db), count) + self.unconfirmed, count)

    def own(self, count: int) -> list[Line]:
        return _newest(self.read(OWN, count) + self.unconfirmed, count)

    def newest_human(self) -> Line | None:
        return next(iter(self.read(human(self.db), 1)), None)

    def first_since(self, at: datetime) -> Line | None:
        """The line that was written then, or the next one."""
        return next(iter(self.read(HistoryLine.created_at >= at, 1, oldest=True)), None)

    def said(self, text: str, since: datetime) -> bool:
        """Whether the bot has said exactly this since then."""
        found = self.read(OWN & (HistoryLine.created_at > since) & (HistoryLine.message_text == text), 1)
        return bool(found) or any(line.text == text and line.at > since for line in self.unconfirmed)

    def newest_id(self) -> int:
        """A draft reads this before its gates and lines, so that a line which comes in between makes it stale."""
        # Adding 0 keeps the planner from walking the whole primary key in search of this chat.
        newest = select(func.max(HistoryLine.id + 0)).where(HistoryLine.interface_path.in_(self.paths))
        return self.db.value(newest) or 0

    def moved_on(self, seen_id: int, seen_at: datetime) -> bool:
        """Whether anything but the fallback text was added since a draft read this chat."""
        later = self.read((HistoryLine.id > seen_id) & ~fallback(self.db), 1)
        return bool(later) or any(line.at > seen_at for line in self.unconfirmed)

    def add_own(self, path: str, text: str) -> None:
        """An answer must sort after its question, though the question's time may lie a little ahead."""
        now = self.db.now
        ahead = self.read(HistoryLine.created_at.between(now, now + CLOCK_SKEW), 1)
        at = ahead[0].at + TICK if ahead else now
        line = insert(HistoryLine).on_conflict_do_nothing()
        line = line.values({HistoryLine.interface_path: path, HistoryLine.message_text: text})
        line = line.values({HistoryLine.sender_id: "self", HistoryLine.sender_name: "self"})
        while not self.db.run(line.values({HistoryLine.created_at: at})):
            at += TICK

    def read(self, test: ColumnElement[bool], count: int, *, oldest: bool = False) -> list[Line]:
        """The newest lines that pass a test, or the oldest, in the order of time."""
        # A subquery for each path stops early in the index on path and time. One for all paths would sort the chat.
        paths = bulk.table_of([HistoryLine.interface_path], ([path] for path in self.paths))
        lines = (
            select(HistoryLine.id, HistoryLine.interface_path, OWN.label("own"), SPEAKER.label("speaker"))
            .add_columns(HistoryLine.message_text, HistoryLine.created_at)
            .where(HistoryLine.interface_path == paths.c.interface_path, test)
            .order_by(HistoryLine.created_at if oldest else HistoryLine.created_at.desc())
            .limit(count)
            .lateral()
        )
        found = [Line(*row) for row in self.db.tuples(select(lines).select_from(paths.join(lines, true())))]
        return sorted(found, key=lambda line: line.at)[:count] if oldest else _newest(found, count)


def _newest(lines: list[Line], count: int) -> list[Line]:
    return sorted(lines, key=lambda line: line.at)[-count:]
