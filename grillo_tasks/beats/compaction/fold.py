"""In a store that Grillo created, each chat's finished day of lines becomes that chat's diary day."""

from collections.abc import Iterable, Iterator
from datetime import datetime, time
from itertools import groupby
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import any_, select

from grillo_tasks.beats.compaction import diary
from grillo_tasks.chats import records
from grillo_tasks.chats.catch_up import catch_up
from grillo_tasks.chats.credits import credit, credited
from grillo_tasks.chats.forget import OWN_DIARY
from grillo_tasks.chats.history import OWN, SPEAKER, fallback
from grillo_tasks.settings import settings
from grillo_tasks.store import bulk, host
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.store.host_tables import DiaryEntry, HistoryLine
from grillo_tasks.store.tables import Chat

CHATS_AT_ONCE = 100
LINES_AT_ONCE = 5000
DAYS_AT_ONCE = 500


class _Line(NamedTuple):
    chat: str
    id: int
    at: datetime
    own: bool
    is_fallback: bool
    speaker: str
    text: str


class _Marks:
    """How far one chat is folded once this fold is done."""

    def __init__(self, db: Db, row: Chat, final_id: int) -> None:
        self.zone = diary.zone_named(db, row.timezone)
        midnight = _midnight(db.now, self.zone)
        self.id = max(row.folded_id, final_id)
        self.until = max(row.folded_until or midnight, midnight)
        self.unfolded_at: datetime | None = None

    def takes(self, line: _Line) -> bool:
        """Whether this line is folded now. Lines come oldest first, so the first that is left is the oldest."""
        if line.id <= self.id and line.at < self.until:
            return True
        self.unfolded_at = self.unfolded_at or line.at
        return False


def fold(only: Iterable[str] | None = None) -> int:
    """Of all chats, or `only` of these. Gives the number of new diary rows. A late line makes another for its day."""
    s = settings()
    with transaction() as db:
        if not host.of(db).own or not s.compact_enabled or s.forbids("write_memory"):
            return 0
    final_id = catch_up()
    with transaction() as db:
        unfolded = select(Chat.chat, Chat.timezone, Chat.unfolded_at).where(Chat.unfolded_at < db.now)
        behind = db.tuples(unfolded if only is None else unfolded.where(bulk.among(Chat.chat, only)))
        due = [chat for chat, zone, at in behind if at and at < _midnight(db.now, diary.zone_named(db, zone))]
    return sum(bulk.in_batches(sorted(due), CHATS_AT_ONCE, lambda db, chats: _fold(db, chats, final_id)))


def _fold(db: Db, chats: list[str], final_id: int) -> int:
    rows = records.lock_all(db, chats)
    marks = {chat: _Marks(db, row, final_id) for chat, row in rows.items()}
    names = {chat: records.bot_name(db, row) for chat, row in rows.items()}
    lines = (line for line in _unfolded(db, chats) if marks[line.chat].takes(line) and not line.is_fallback)
    columns, made = [DiaryEntry.chat_id, DiaryEntry.created_at, DiaryEntry.content], 0
    for entries in bulk.batches_of_text(_entries(lines, marks, names), DAYS_AT_ONCE, lambda entry: entry[2]):
        made += db.run(bulk.insert(columns, entries, {DiaryEntry.interface: OWN_DIARY}))
    folded = [(chat, mark.id, mark.until, mark.unfolded_at) for chat, mark in marks.items()]
    db.run(bulk.update([Chat.chat, Chat.folded_id, Chat.folded_until, Chat.unfolded_at], folded))
    return made


def _unfolded(db: Db, chats: list[str]) -> Iterator[_Line]:
    folded = (HistoryLine.id <= Chat.folded_id) & (HistoryLine.created_at < Chat.folded_until)
    lines = (
        select(Chat.chat, HistoryLine.id, HistoryLine.created_at, OWN, fallback(db), SPEAKER, HistoryLine.message_text)
        .join(HistoryLine, HistoryLine.interface_path == any_(Chat.paths))
        .where(bulk.among(Chat.chat, chats), HistoryLine.created_at >= Chat.unfolded_at, folded.is_not(True))
        .order_by(Chat.chat, HistoryLine.created_at, HistoryLine.id)
    )
    return map(_Line._make, db.connection.execute(lines.execution_options(yield_per=LINES_AT_ONCE)))


def _entries(
    lines: Iterable[_Line], marks: dict[str, _Marks], names: dict[str, str]
) -> Iterator[tuple[str, datetime, str]]:
    for (chat, _), group in groupby(lines, lambda line: (line.chat, line.at.astimezone(marks[line.chat].zone).date())):
        day = list(group)
        said = (credited(credit(line.speaker, names[chat], own=line.own), line.text) for line in day)
        yield chat, day[-1].at, "\n".join(said)


def _midnight(now: datetime, zone: ZoneInfo) -> datetime:
    return datetime.combine(now.astimezone(zone).date(), time(), zone)
