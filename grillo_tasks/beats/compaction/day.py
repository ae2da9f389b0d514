"""One day, or one cluster, from its rows to its outcome."""

from functools import partial
from zoneinfo import ZoneInfo

from sqlalchemy.exc import DBAPIError

from grillo_tasks.beats.compaction import passes, sources
from grillo_tasks.beats.compaction.sources import Source
from grillo_tasks.beats.compaction.write import Changed, write
from grillo_tasks.cortex import fleet
from grillo_tasks.cortex.errors import Misconfigured, Unavailable
from grillo_tasks.jobs import locks
from grillo_tasks.jobs.owed import Job
from grillo_tasks.logs import describe
from grillo_tasks.memory.summaries import Entry, Memory, NoMemory, make_memory, source_chars
from grillo_tasks.settings import settings
from grillo_tasks.store import host
from grillo_tasks.store.db import OUTAGES, transaction

MAX_WAITS = 20
"""How often a day waits for a model that would not take it, before it is left for the next pass."""


def compact_day(job: Job) -> None:
    with locks.claim(f"day:{job.row.source_ids[0]}") as free:
        if free:
            _compact(job)
        else:
            job.wait(2, "another task has this day")


def _compact(job: Job) -> None:
    day = job.row
    with transaction() as db:
        bot, rows = host.of(db), sources.read(db, "ai_diary", day.source_ids)
        dry_run = db.value("SELECT dry_run FROM grillo.runs WHERE id = :id", id=day.run_id)
    entries = [_entry(row, bot.zone) for row in rows]
    size = {"source_chars": source_chars(entries), "tried": not dry_run}
    # The host moves a row's time when it appends to it. Postgres chose the day, so only a later date is a move.
    if len(rows) < len(day.source_ids) or (entries[-1].at.date() - day.last_day).days > 0:
        return job.end("write_failed", "the day changed after the pass began", **size)
    ask = fleet.slot("memory")(partial(fleet.ask, job))  # Each call takes a slot of its own.
    try:
        memory = make_memory(entries, ask, author=bot.name)
    except NoMemory as refusal:
        return job.end(refusal.outcome, refusal.detail, **size)
    except Misconfigured as error:
        job.end("model_unavailable", str(error), **size)
        return passes.stop_early(str(error))
    except Unavailable as error:
        if error.asked or day.attempt >= MAX_WAITS:
            job.end("model_unavailable", str(error), **size)
        else:
            job.wait(0, str(error))
        return passes.stop_if_model_is_down()
    _store(job, rows, memory, dry_run=dry_run)


def _store(job: Job, rows: list[Source], memory: Memory, *, dry_run: bool) -> None:
    keep_raw = memory.confidence < settings().compact_replace_min_confidence
    outcome, detail = ("kept_raw", f"confidence {memory.confidence:.2f}") if keep_raw else ("persisted", None)
    size = {"source_chars": memory.source_chars, "summary_chars": len(memory.content), "tried": not dry_run}
    try:
        with transaction() as db:
            # The fence comes first: it waits for a cancel or a forget that is under way, and then stops the write.
            job.settle(db, outcome, detail, memory_content=memory.content if dry_run else None, **size)
            if not dry_run:
                write(db, job.row, rows, memory, keep_raw=keep_raw)
    except Changed as change:
        job.end("write_failed", str(change), **size)
    except OUTAGES:
        raise
    except DBAPIError as error:
        job.end("write_failed", describe(error), **size)


def _entry(row: Source, zone: ZoneInfo) -> Entry:
    """Everything that a row says in words, since none of it is searched once it is archived."""
    notes = [row["personal_thought"] or ""]
    for column, credit in ("interaction_summary", ""), ("user_message", "User: "):
        if (text := (row[column] or "").strip()) and text not in row["content"]:
            notes.append(credit + "\n  ".join(text.splitlines()))
    return Entry(row["created_at"].astimezone(zone), row["content"], "\n---\n".join(filter(None, notes)))
