"""Deleting one memory for good."""

import json
from datetime import date, datetime, time, timedelta

from sqlalchemy import delete, select, update

from grillo_tasks.beats.compaction import diary
from grillo_tasks.chats import records
from grillo_tasks.chats.history import TICK
from grillo_tasks.jobs import owed
from grillo_tasks.memory.notes import book
from grillo_tasks.memory.recall.shelves import PASSIVE_SOURCE
from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import IndexEntry, StoredMemory
from grillo_tasks.store.ledgers import Day
from grillo_tasks.store.notes import Note
from grillo_tasks.store.recall import HiddenSpan
from grillo_tasks.store.statuses import NoteKind, Status
from grillo_tasks.store.tables import Compaction, Source

Span = tuple[datetime, datetime, date | None]


def delete_memory(db: Db, memory_id: int) -> bool:
    """Its day is never compacted again, and recall leaves that day out. The history and the archive stay whole.

    False if there is no such memory, or if it is one of the host's own that Grillo never shows.
    """
    shown = StoredMemory.scope.is_not(None) | (StoredMemory.source == "compaction")
    if not (memory := db.row(select(StoredMemory).where(StoredMemory.id == memory_id, shown))):
        return False
    owner = memory.scope or diary.SHARED
    if owner:
        records.lock(db, owner)
    if not db.run(delete(StoredMemory).where(StoredMemory.id == memory_id)):
        return False
    compaction = db.row(select(Compaction).where(Compaction.chat == owner, Compaction.memory_id == memory_id))
    if compaction:
        _empty_its_records(db, compaction)
    elif owner == diary.SHARED:  # The host wrote it, with an index row of the same words.
        db.run(update(IndexEntry).where(IndexEntry.summary == memory.content).values({IndexEntry.summary: ""}))
    spans = _spans(db, owner, memory, compaction)
    columns = [HiddenSpan.since, HiddenSpan.until, HiddenSpan.day]
    db.run(bulk.insert(columns, spans, {HiddenSpan.chat: owner}).on_conflict_do_nothing())
    for since, until, _ in spans:
        _drop_notes(db, owner, since, until)
    return True


def _empty_its_records(db: Db, compaction: Compaction) -> None:
    """The index row stays without its words, since it is what tells SyntH too that the day is done."""
    its_days = (Day.chat == compaction.chat) & (Day.day <= compaction.last_day) & (Day.last_day >= compaction.day)
    owed.settle_all(db, Day, its_days, Status.CANCELLED, "its memory was deleted")
    db.run(update(Day).where(its_days, Day.memory_content.is_not(None)).values({Day.memory_content: ""}))
    notes = json.dumps({"path": "day_unit", "day": compaction.day.isoformat(), "deleted": True})
    empty = {IndexEntry.summary: "", IndexEntry.tag: None, IndexEntry.summary_chars: 0, IndexEntry.notes: notes}
    db.run(update(IndexEntry).where(IndexEntry.id == compaction.index_id).values(empty))
    db.run(update(Compaction).where(Compaction.id == compaction.id).values({Compaction.memory_id: None}))


def _spans(db: Db, owner: str, memory: StoredMemory, compaction: Compaction | None) -> list[Span]:
    """The times that a memory stands for: a line's, its days', or none for one that was written by hand."""
    if memory.source == PASSIVE_SOURCE:
        return [(memory.created_at, memory.created_at + TICK, None)]
    zone = diary.zone_of(db, owner)
    if compaction:
        days = db.column(select(Source.day).where(Source.compaction_id == compaction.id).distinct())
    else:
        days = [memory.created_at.astimezone(zone).date()] if memory.source == "compaction" else []
    midnights = (datetime.combine(day, time(), zone) for day in days)
    return [(midnight, midnight + timedelta(days=1), midnight.date()) for midnight in midnights]


def _drop_notes(db: Db, chat: str, since: datetime, until: datetime) -> None:
    """What was noted of those lines would bring them back. A wish for quiet still holds."""
    then = (Note.said_at >= since) & (Note.said_at < until) & Note.line_id.is_not(None)
    for note in db.rows(select(Note).where(Note.chat == chat, then, Note.kind.in_([NoteKind.FACT, NoteKind.PLAN]))):
        book.remove(db, note)
