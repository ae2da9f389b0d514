"""What a chat's lines say of it: who wrote, and when."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import lru_cache
from operator import attrgetter
from typing import Any

from sqlalchemy import ARRAY, ColumnElement, Float, Select, Text, any_, bindparam, func, select
from sqlalchemy.dialects.postgresql import aggregate_order_by

from grillo_tasks.chats import hours, opt_outs
from grillo_tasks.chats.history import CLOCK_SKEW, OWN, human
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.store.db import Column, Db
from grillo_tasks.store.host_tables import HistoryLine
from grillo_tasks.store.tables import Chat

OPT_OUTS: tuple[Column, ...] = (Chat.stop_at, Chat.start_at, Chat.said_stop_at, Chat.said_start_at)
"""They are a person's word, and outlast the lines that held them."""


@dataclass(slots=True)
class Heard:
    """Each field is the column of that name in the chat's row. Adding the same lines twice changes nothing."""

    paths: list[str] = field(default_factory=list)
    name: str | None = None
    person_id: str | None = None
    crowd: bool = False
    human_at: datetime | None = None
    own_at: datetime | None = None
    stop_at: datetime | None = None
    start_at: datetime | None = None
    said_start_at: datetime | None = None
    unfolded_at: datetime | None = None
    said_stop_at: datetime | None = None
    hours: bytes = b""

    @classmethod
    def on(cls, row: Chat) -> Heard:
        return cls(*_all_of(row))

    def values(self) -> list[object]:
        """In the order of COLUMNS."""
        return list(_all_of(self))

    def add(self, more: Heard) -> None:
        self.paths = sorted({*self.paths, *more.paths})
        self.crowd |= more.crowd or len({self.person_id, more.person_id} - {None}) > 1
        self.person_id = self.person_id or more.person_id
        self.human_at = latest(self.human_at, more.human_at)
        if more.human_at and more.human_at == self.human_at:
            self.name = more.name or self.name
        self.own_at = latest(self.own_at, more.own_at)
        self.add_opt_outs(more)
        self.unfolded_at = min(filter(None, (self.unfolded_at, more.unfolded_at)), default=None)
        self.hours = hours.merge(self.hours, more.hours)

    def add_opt_outs(self, more: Heard | Chat) -> None:
        for column in OPT_OUTS:
            setattr(self, column.key, latest(getattr(self, column.key), getattr(more, column.key)))

    @property
    def stopped_at(self) -> datetime | None:
        """When a person opted out, if that still holds. A plain "start" lifts only a plain "stop"."""
        lifted = (self.start_at, latest(self.start_at, self.said_start_at))
        stops = zip((self.stop_at, self.said_stop_at), lifted, strict=True)
        return latest(*(stop for stop, start in stops if stop and not (start and start >= stop)))


COLUMNS: list[Column] = [getattr(Chat, declared.name) for declared in fields(Heard)]
_all_of = attrgetter(*(declared.name for declared in fields(Heard)))


def latest(*times: datetime | None) -> datetime | None:
    return max(filter(None, times), default=None)


def in_lines(db: Db, paths: Iterable[str], after_id: int = 0) -> dict[str, Heard]:
    """What these paths' lines say, by chat."""
    summing_up = _summing_up(human(db), opt_outs.our_username(db))
    rows = db.tuples(summing_up, paths=list(paths), after_id=after_id, until=db.now + CLOCK_SKEW)
    found: dict[str, Heard] = {}
    for sender_name, path, *said, stops, times in rows:
        heard = Heard([path], sender_name, *said)
        heard.hours = hours.learn(b"", times or ())
        newest_first = sorted(stops or (), reverse=True)
        heard.said_stop_at = next((t for t in newest_first if opt_outs.answers_a_message(db, chat_key(path), t)), None)
        found.setdefault(chat_key(path), Heard()).add(heard)
    return found


@lru_cache(maxsize=8)
def _summing_up(person: ColumnElement[bool], username: str) -> Select[*tuple[Any, ...]]:
    """A row for each path: its newest speaker's name, the path, and then the rest in the order of Heard's fields."""
    lines = (
        select(
            HistoryLine.interface_path.label("path"),
            HistoryLine.created_at.label("at"),
            HistoryLine.sender_id,
            HistoryLine.sender_name,
            OWN.label("own"),
            person.label("person"),
            opt_outs.command("stop", username).label("stop"),
            opt_outs.command("start", username).label("start"),
            (~OWN & opt_outs.whole_line(opt_outs.STOP_WORDS)).label("said_stop"),
            (~OWN & opt_outs.whole_line(opt_outs.START_WORDS)).label("said_start"),
        )
        .where(HistoryLine.interface_path == any_(bindparam("paths", type_=ARRAY(Text))))
        .where(HistoryLine.id > bindparam("after_id"))
        .offset(0)  # Each test is then made once for a line, and not once for each figure.
        .subquery()
        .c
    )
    at, sender, theirs = lines.at, lines.sender_id, lines.person
    hour = func.date_part("epoch", func.date_trunc("hour", at), type_=Float)
    return select(
        func.array_agg(aggregate_order_by(lines.sender_name, at.desc())).filter(theirs)[1],
        lines.path,
        func.min(sender).filter(theirs),
        (func.min(sender).filter(theirs) != func.max(sender).filter(theirs)).is_(True),
        func.max(at).filter(theirs),
        func.max(at).filter(lines.own),
        func.max(at).filter(theirs, lines.stop),
        func.max(at).filter(theirs, lines.start),
        func.max(at).filter(theirs, lines.said_start),
        func.min(at),
        func.array_agg(at).filter(theirs, lines.said_stop),
        # A line with a time far ahead would make all the true ones look old.
        func.array_agg(hour.distinct()).filter(theirs, at <= bindparam("until")),
    ).group_by(lines.path)


def in_whole_history(db: Db, chat: str, paths: list[str], row: Chat | None) -> Heard:
    """What a chat's lines say today, whatever its row says. Only an opt-out outlasts its line."""
    heard = in_lines(db, paths).get(chat, Heard())
    if row:
        heard.add_opt_outs(row)
        heard.unfolded_at = row.unfolded_at
    return heard
