"""What a chat's lines say of it: who wrote, and when."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import datetime

from sqlalchemy import Float, func, select

from grillo_tasks.chats import hours
from grillo_tasks.chats.history import CLOCK_SKEW, OWN, human
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.store import bulk
from grillo_tasks.store.db import Column, Db
from grillo_tasks.store.host_tables import HistoryLine
from grillo_tasks.store.tables import Chat

STOP, START = r"^/stop\M", r"^/start\M"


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
    unfolded_at: datetime | None = None
    hours: bytes = b""

    @classmethod
    def on(cls, row: Chat) -> "Heard":
        return cls(*(getattr(row, column.key) for column in COLUMNS))

    def values(self) -> list[object]:
        """In the order of COLUMNS."""
        return [getattr(self, column.key) for column in COLUMNS]

    def add(self, more: "Heard") -> None:
        self.paths = sorted({*self.paths, *more.paths})
        self.crowd |= more.crowd or len({self.person_id, more.person_id} - {None}) > 1
        self.person_id = self.person_id or more.person_id
        self.human_at = latest(self.human_at, more.human_at)
        if more.human_at and more.human_at == self.human_at:
            self.name = more.name or self.name
        self.own_at = latest(self.own_at, more.own_at)
        self.stop_at = latest(self.stop_at, more.stop_at)
        self.start_at = latest(self.start_at, more.start_at)
        self.unfolded_at = min(filter(None, (self.unfolded_at, more.unfolded_at)), default=None)
        self.hours = hours.merge(self.hours, more.hours)


COLUMNS: list[Column] = [getattr(Chat, declared.name) for declared in fields(Heard)]


def latest(*times: datetime | None) -> datetime | None:
    return max(filter(None, times), default=None)


def in_lines(db: Db, paths: Iterable[str], after_id: int = 0) -> dict[str, Heard]:
    """What these paths' lines say, by chat."""
    person, at, text, sender = human(db), HistoryLine.created_at, HistoryLine.message_text, HistoryLine.sender_id
    command = person & text.op("^@", is_comparison=True)("/")
    # A line with a time far ahead would make all the true ones look old.
    hour = func.date_part("epoch", func.date_trunc("hour", at), type_=Float)
    hours_written = func.array_agg(hour.distinct()).filter(person, at <= db.now + CLOCK_SKEW)
    paths_said = (
        select(
            HistoryLine.interface_path.label("path"),
            func.min(sender).filter(person).label("person_id"),
            (func.min(sender).filter(person) != func.max(sender).filter(person)).is_(True).label("crowd"),
            func.max(at).filter(person).label("human_at"),
            func.max(at).filter(OWN),
            func.max(at).filter(command & text.regexp_match(STOP, flags="i")),
            func.max(at).filter(command & text.regexp_match(START, flags="i")),
            func.min(at),
            hours_written,
        )
        .where(bulk.among(HistoryLine.interface_path, paths), HistoryLine.id > after_id)
        .group_by(HistoryLine.interface_path)
        .subquery()
    )
    name = select(HistoryLine.sender_name).where(
        HistoryLine.interface_path == paths_said.c.path, at == paths_said.c.human_at
    )
    found: dict[str, Heard] = {}
    for sender_name, path, *said, times in db.tuples(select(name.limit(1).scalar_subquery(), paths_said)):
        heard = Heard([path], sender_name, *said)
        heard.hours = hours.learn(b"", times or ())
        found.setdefault(chat_key(path), Heard()).add(heard)
    return found


def in_whole_history(db: Db, chat: str, paths: list[str], row: Chat | None) -> Heard:
    """What a chat's lines say today, whatever its row says. Only a /stop outlasts its line."""
    heard = in_lines(db, paths).get(chat, Heard())
    if row:
        heard.add(Heard(stop_at=row.stop_at, start_at=row.start_at))
        heard.unfolded_at = row.unfolded_at
    return heard
