"""A day's write: the memory, its index row, the archive copies and the deletes, in the caller's one transaction."""

import json
import textwrap
from collections.abc import Sequence
from hashlib import md5
from zoneinfo import ZoneInfo

from sqlalchemy import any_, bindparam, delete, func, select
from sqlalchemy.dialects.postgresql import insert

from grillo_tasks.beats.compaction import activity_links, sources
from grillo_tasks.beats.compaction.sources import WholeRow
from grillo_tasks.cortex import models
from grillo_tasks.memory.summaries import Memory
from grillo_tasks.store import host
from grillo_tasks.store.db import Db, by_name
from grillo_tasks.store.host_tables import ArchivedEntry, DiaryEntry, IndexEntry, StoredMemory
from grillo_tasks.store.ledgers import Day
from grillo_tasks.store.tables import Compaction, Source

EMOTION_CHARS = 50
"""The narrowest `memories.emotion` in use. The index row keeps the whole feeling."""

_READ_AS = "digest of the content that was read"
_TAKE_ROW = insert(Source.table()).on_conflict_do_nothing()
_DELETE_ROWS = delete(DiaryEntry).where(DiaryEntry.id == any_(bindparam("ids")))


class Changed(Exception):
    """The day is no longer what the model read, or it has a memory by now."""


def write(db: Db, day: Day, rows: list[WholeRow], memory: Memory, zone: ZoneInfo, *, keep_raw: bool) -> None:
    check_unchanged(db, day, rows)
    compaction = {
        Compaction.run_id: day.run_id,
        Compaction.chat: day.chat,
        Compaction.day: day.day,
        Compaction.last_day: day.last_day,
        Compaction.created_at: db.now,
        Compaction.memory_id: _add_memory(db, day, rows, memory) if memory.content else None,
        Compaction.index_id: _add_index_entry(db, day, rows, memory, keep_raw=keep_raw),
    }
    compaction_id = db.add(Compaction, compaction)
    links = activity_links.to_rows(db, day.source_ids)
    for row in rows:
        archive_id, extra = (
            (None, {_READ_AS: md5(row["content"].encode(), usedforsecurity=False).hexdigest()})
            if keep_raw
            else _archive(db, row)
        )
        source = {
            Source.diary_id: row["id"],
            Source.compaction_id: compaction_id,
            Source.day: row["created_at"].astimezone(zone).date(),
            Source.activity_ids: links.get(row["id"]),
            Source.archive_id: archive_id,
            Source.extra: extra,
        }
        if not db.run(_TAKE_ROW, **by_name(source)):
            raise Changed("another pass compacted it first")
    if not keep_raw:
        db.run(_DELETE_ROWS, ids=day.source_ids)


def of_edited_rows(db: Db, chat: str | None) -> Sequence[int]:
    """The compactions of rows that stayed in the diary, and that the host has edited since.

    With `chat`, only that owner's. One whose memory was deleted is left out.
    """
    edited = Source.extra[_READ_AS].astext != func.md5(func.convert_to(DiaryEntry.content, "UTF8"))
    found = select(Compaction.id).join(Source).join(DiaryEntry, DiaryEntry.id == Source.diary_id)
    found = found.where(edited, Compaction.memory_id.is_not(None))
    return db.column(found if chat is None else found.where(Compaction.chat == chat))


def check_unchanged(db: Db, day: Day, rows: list[WholeRow]) -> None:
    """The day's rows stay locked until the transaction ends."""
    if sources.read(db, DiaryEntry, day.source_ids, lock=True) != rows:
        raise Changed("the day changed during the call")


def _add_memory(db: Db, day: Day, rows: list[WholeRow], memory: Memory) -> int:
    stored = {
        StoredMemory.created_at: rows[-1]["created_at"],
        StoredMemory.content: memory.content,
        StoredMemory.author: "grillo",
        StoredMemory.source: "compaction",
        StoredMemory.tags: json.dumps(memory.tags, ensure_ascii=False),
        StoredMemory.scope: day.chat or None,
        StoredMemory.emotion: next(iter(textwrap.wrap(memory.feeling, EMOTION_CHARS)), "").rstrip(",;:") or None,
    }
    return db.add(StoredMemory, stored)


def _add_index_entry(db: Db, day: Day, rows: list[WholeRow], memory: Memory, *, keep_raw: bool) -> int:
    notes = {"path": "cluster" if day.tag else "day_unit", "day": day.day.isoformat(), "feeling": memory.feeling}
    entry = {
        IndexEntry.created_at: db.now,
        IndexEntry.tag: day.tag or next(iter(memory.tags), None),
        IndexEntry.summary: memory.content,
        IndexEntry.source_ids: json.dumps([row["id"] for row in rows]),
        IndexEntry.source_count: len(rows),
        IndexEntry.llm_model: models.memory().name if memory.summary else None,
        IndexEntry.confidence: memory.confidence,
        IndexEntry.notes: json.dumps(notes | ({"kept_raw": True} if keep_raw else {}), ensure_ascii=False),
        IndexEntry.compaction_level: 1,
        IndexEntry.total_source_chars: memory.source_chars,
        IndexEntry.summary_chars: len(memory.content),
        IndexEntry.created_by: "grillo_compactor",
    }
    return db.add(IndexEntry, entry)


def _archive(db: Db, row: WholeRow) -> tuple[int, WholeRow]:
    """Copy a row under its own id, as SyntH does. If that is taken, under a negative one, which SyntH never uses.

    Gives that id, and the columns that the archive lacks or holds in another type, which a restore needs.
    """
    archive_id: int = row["id"]
    while not sources.add(db, ArchivedEntry, row | {"id": archive_id}):
        if archive_id != row["id"] and not db.value(select(ArchivedEntry.id).where(ArchivedEntry.id == archive_id)):
            raise Changed("a unique rule of the archive refuses a copy of it")
        archive_id = min(db.value(select(func.min(ArchivedEntry.id))) or 0, 0) - 1
    diary, archive = (host.of(db).columns[table.table().name] for table in (DiaryEntry, ArchivedEntry))
    return archive_id, {name: value for name, value in row.items() if name != "id" and archive.get(name) != diary[name]}
