"""A day's write: the memory, its index row, the archive copies and the deletes, in the caller's one transaction."""

import json
import textwrap

from grillo_tasks.beats.compaction import sources
from grillo_tasks.beats.compaction.sources import Source
from grillo_tasks.memory.summaries import Memory
from grillo_tasks.settings import settings
from grillo_tasks.store import host
from grillo_tasks.store.db import Db, Row

EMOTION_CHARS = 50
"""The narrowest `memories.emotion` in use. The index row keeps the whole feeling."""


class Changed(Exception):
    """The day is no longer what the model read, or it has a memory by now."""


def write(db: Db, day: Row, rows: list[Source], memory: Memory, *, keep_raw: bool) -> None:
    ids = [row["id"] for row in rows]
    if sources.read(db, "ai_diary", ids, lock=True) != rows:
        raise Changed("the day changed during the call")
    archive_ids = [None if keep_raw else _archive(db, row) for row in rows]
    notes = {"path": "cluster" if day.tag else "day_unit", "day": day.day.isoformat(), "feeling": memory.feeling}
    claimed = db.value(
        """
        WITH memory AS (
            INSERT INTO memories (created_at, content, author, source, tags, scope, emotion)
            VALUES (:created_at, :content, 'grillo', 'compaction', :tags, nullif(:chat, ''), nullif(:emotion, ''))
            RETURNING id
        ), index AS (
            INSERT INTO archived_memories (tag, summary, source_ids, source_count, llm_model, confidence, notes,
                                           compaction_level, total_source_chars, summary_chars, created_by)
            VALUES (:tag, :content, :source_ids, :count, :model, :confidence, :notes,
                    1, :source_chars, :summary_chars, 'grillo_compactor') RETURNING id
        ), compaction AS (
            INSERT INTO grillo.compactions (run_id, chat, day, last_day, memory_id, index_id)
            SELECT :run_id, :chat, :day, :last_day, memory.id, index.id FROM memory, index RETURNING id
        ), claimed AS (
            INSERT INTO grillo.sources (compaction_id, diary_id, day, archive_id, extra)
            SELECT compaction.id, source.* FROM compaction, unnest(
                CAST(:ids AS bigint[]), CAST(:days AS date[]), CAST(:archive_ids AS bigint[]), CAST(:extras AS jsonb[])
            ) AS source ON CONFLICT DO NOTHING RETURNING diary_id
        ), removed AS (DELETE FROM ai_diary WHERE id = ANY(:ids) AND NOT :keep_raw)
        SELECT count(*) FROM claimed
        """,
        created_at=rows[-1]["created_at"],
        content=memory.content,
        tags=json.dumps(memory.tags, ensure_ascii=False),
        emotion=_emotion(memory.feeling),
        tag=day.tag or next(iter(memory.tags), None),
        source_ids=json.dumps(ids),
        count=len(ids),
        model=settings().cortex if memory.summary else None,
        confidence=memory.confidence,
        notes=json.dumps(notes | ({"kept_raw": True} if keep_raw else {}), ensure_ascii=False),
        source_chars=memory.source_chars,
        summary_chars=len(memory.content),
        run_id=day.run_id,
        chat=day.chat,
        day=day.day,
        last_day=day.last_day,
        ids=ids,
        days=[row["created_at"].astimezone(host.of(db).zone).date() for row in rows],
        archive_ids=archive_ids,
        extras=[json.dumps({} if keep_raw else _extra(db, row)) for row in rows],
        keep_raw=keep_raw,
    )
    if claimed != len(ids):
        raise Changed("another pass compacted it first")


def _emotion(feeling: str) -> str:
    return next(iter(textwrap.wrap(feeling, EMOTION_CHARS)), "").rstrip(",;:")


def _archive(db: Db, row: Source) -> int:
    """Copy a row under its own id, as SyntH does. If that is taken, under a negative one, which SyntH never uses."""
    copy = host.of(db).fit("ai_diary_archive", row)
    while (archive_id := db.insert("ai_diary_archive", copy, unless_taken=True)) is None:
        taken_below = db.value("SELECT min(id) FROM ai_diary_archive")
        if copy["id"] != row["id"] and not db.value("SELECT true FROM ai_diary_archive WHERE id = :id", id=copy["id"]):
            raise Changed("a unique rule of the archive refuses a copy of it")
        copy["id"] = min(taken_below, 0) - 1
    return int(archive_id)


def _extra(db: Db, row: Source) -> Source:
    """The columns that the archive lacks, or holds in another type. A restore takes them from here."""
    tables = host.of(db).columns
    diary, archive = tables["ai_diary"], tables["ai_diary_archive"]
    return {name: value for name, value in row.items() if name != "id" and archive.get(name) != diary[name]}
