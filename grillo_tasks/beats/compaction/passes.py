"""A compaction pass: one open run at a time, closed by whoever settles its last day."""

import json
from datetime import date

from sqlalchemy.exc import DBAPIError

from grillo_tasks.beats import runs
from grillo_tasks.beats.compaction import diary, restore
from grillo_tasks.beats.compaction.fold import fold
from grillo_tasks.beats.compaction.plan import plan
from grillo_tasks.beats.compaction.report import report
from grillo_tasks.jobs import holds, locks
from grillo_tasks.jobs.owed import DAYS
from grillo_tasks.logs import describe
from grillo_tasks.settings import GrilloError, settings
from grillo_tasks.store import host
from grillo_tasks.store.db import OUTAGES, Db, Row, transaction

DOWN_AFTER_STRIKES = 5
"""About 15 s of failed probes."""
LONGEST_WAIT = 600
"""Seconds of Retry-After that a pass sits out."""


def start(
    task_id: str | None,
    *,
    cycles: int,
    scheduled: bool,
    dry_run: bool,
    day: date | None = None,
    chat: str | None = None,
) -> int:
    """Open a pass and owe its days. With `day`, that day is restored if need be, and done again."""
    with locks.claim("run:compaction") as free:
        if not free:
            raise runs.NotStarted("already_running")
        with transaction() as db:
            runs.admit(db, "compaction", scheduled=scheduled)
            if current(db):
                raise runs.NotStarted("already_running")
            if day and day >= diary.today(db):
                raise GrilloError(f"{day} is not over yet, and only a finished day is compacted")
        if not dry_run:
            fold()
        with transaction() as db:
            run_id = runs.start(db, "compaction", scheduled=scheduled, dry_run=dry_run, task_id=task_id)
            if error := None if dry_run else settings().forbids("write_memory"):
                found: runs.Summary = {}
            elif error := _unreadable(db):
                found = {"archive_unreadable": True}
            else:
                if day and not dry_run:
                    _reopen(db, day, chat)
                found = {"cycles": cycles, "skipped_covered": diary.preview(db)["covered"]}
                plan(db, run_id, cycles, day, chat)
            sql = "UPDATE grillo.runs SET summary = :found, error = :error WHERE id = :id"
            db.run(sql, id=run_id, found=json.dumps(found), error=error and f"stood down: {error}")
    return run_id


def _reopen(db: Db, day: date, chat: str | None) -> None:
    """Without a chat, the day is wanted of the owners who have raw rows of it. Only if none has, of every owner."""
    sql = f"SELECT DISTINCT chat FROM {diary.rows(db)} WHERE day = :day AND NOT covered"
    for owner in [chat] if chat else db.column(sql, day=day, zone=host.of(db).zone.key) or [None]:
        restore.reopen(db, day, owner)


def _unreadable(db: Db) -> str | None:
    """Without the archive, a pass cannot tell which days have a memory, or keep the rows of those that get one."""
    try:
        with db.connection.begin_nested():
            db.run("SET LOCAL lock_timeout = '10s'")
            db.run("SELECT source_ids, compaction_level FROM archived_memories LIMIT 1")
            db.run("SELECT id, content FROM ai_diary_archive LIMIT 1")
    except DBAPIError as error:
        if isinstance(error, OUTAGES) and error.connection_invalidated:
            raise
        return f"the archive cannot be read ({describe(error).split()[0]})"
    return None


def current(db: Db, *, lock: bool = False) -> Row | None:
    return db.row(f"SELECT * FROM grillo.runs WHERE beat = 'compaction' AND finished_at IS NULL {'FOR UPDATE' * lock}")


def close_if_done() -> bool:
    with transaction() as db:
        open_days = "SELECT true FROM grillo.days WHERE settled_at IS NULL LIMIT 1"
        # Asked again under the lock: a pass that opened in between has days of its own.
        if db.value(open_days) or not (run := current(db, lock=True)) or db.value(open_days):
            return False
        summary = report(db, run)
        if not summary["archive_unreadable"]:
            summary["covered_total"] = diary.covered_total(db)
        runs.finish(db, run.id, summary, run.error)
    return True


def cancel() -> bool:
    """End the open pass. Days that are written stay so, and a day in a call is dropped. False if none is open."""
    cancelled = _stop("cancelled", "cancelled")
    close_if_done()
    return cancelled


def stop_early(reason: str) -> None:
    """Leave the rest for the next pass. The task or sweep that calls this goes on to close it."""
    _stop("model_unavailable", f"stopped early: {reason}")


def stop_if_model_is_down() -> None:
    with transaction() as db:
        run, hold = current(db), holds.current(db, [holds.CORTEX])
    if run and hold:
        down = hold.strikes >= DOWN_AFTER_STRIKES and hold.struck_at > run.started_at
        if down or hold.wait > LONGEST_WAIT:
            stop_early(hold.reason)


def _stop(outcome: str, reason: str) -> bool:
    with transaction() as db:
        if run := current(db, lock=True):
            DAYS.settle_all(db, "true", ":outcome", ":reason", outcome=outcome, reason=reason)
            db.run("UPDATE grillo.runs SET error = coalesce(error, :reason) WHERE id = :id", id=run.id, reason=reason)
    return run is not None
