"""A compaction pass: one open run at a time, closed by whoever settles its last day."""

from collections.abc import Iterator
from datetime import date, timedelta

from sqlalchemy import exists, select, true
from sqlalchemy.exc import DBAPIError

from grillo_tasks.beats import runs
from grillo_tasks.beats.compaction import diary, restore, unfinished, write
from grillo_tasks.beats.compaction.fold import fold
from grillo_tasks.beats.compaction.plan import Planned, Wanted, owe, plan
from grillo_tasks.beats.compaction.report import report
from grillo_tasks.beats.declaration import Call
from grillo_tasks.cortex import models
from grillo_tasks.jobs import holds, locks, owed
from grillo_tasks.logs import describe
from grillo_tasks.settings import GrilloError, settings
from grillo_tasks.store import bulk
from grillo_tasks.store.db import OUTAGES, Db, transaction
from grillo_tasks.store.host_tables import ArchivedEntry, IndexEntry
from grillo_tasks.store.ledgers import Day
from grillo_tasks.store.statuses import Ending, Status
from grillo_tasks.store.tables import Compaction, Run
from grillo_tasks.text.counting import counted

BEAT_NAME = "compaction"
MAX_CYCLES = 100_000
DOWN_AFTER_STRIKES = 5
"""About 15 s of failed probes."""
LONGEST_WAIT = timedelta(minutes=10)
"""Of a Retry-After that a pass sits out."""

_OPEN = select(Run).where(Run.beat == BEAT_NAME, Run.finished_at.is_(None))
_DAYS_LEFT = select(exists().where(Day.settled_at.is_(None)))


def compact_nightly(call: Call) -> int:
    return _start(call, Wanted(settings().compact_cycles, nightly=True))


def compact_now(call: Call, cycles: int = 1, day: str | None = None, chat: str | None = None) -> int:
    """With `day`, that day is done again, even if it has a memory or was restored."""
    if type(cycles) is not int or not 1 <= cycles <= MAX_CYCLES:
        raise GrilloError(f"cycles must be a whole number from 1 to {MAX_CYCLES}")
    try:
        again = None if day is None else date.fromisoformat(day)
    except TypeError, ValueError:
        raise GrilloError("day must be a date, as YYYY-MM-DD") from None
    return _start(call, Wanted(cycles, day=again, chat=chat))


def _start(call: Call, wanted: Wanted) -> int:
    with locks.claim("run:compaction") as free:
        if not free:
            raise runs.NotStarted("already_running")
        with transaction() as db:
            runs.admit(db, call)
            if db.row(_OPEN):
                raise runs.NotStarted("already_running")
            if wanted.day and wanted.day >= db.now.astimezone(diary.zone_of(db, wanted.chat or diary.SHARED)).date():
                raise GrilloError(f"{wanted.day} is not over yet, and only a finished day is compacted")
        if not call.dry_run:
            fold(None if wanted.chat is None else [wanted.chat])
        with transaction() as db:
            run_id = runs.start(db, call, {Run.task_id: call.task_id})
            if reason := None if call.dry_run else settings().forbids("write_memory"):
                _fall_short(db, run_id, Ending.STOOD_DOWN, f"stood down: {reason}")
            elif reason := _unreadable(db):
                _fall_short(db, run_id, Ending.STOOD_DOWN, f"stood down: {reason}")
                runs.change(db, run_id, {Run.summary: {"archive_unreadable": True}})
            else:
                _owe_days(db, run_id, wanted, dry_run=call.dry_run)
    return run_id


def _owe_days(db: Db, run_id: int, wanted: Wanted, *, dry_run: bool) -> None:
    if wanted.day and not dry_run:
        rows, days, moved = _plan_again(db, wanted, wanted.day)
    else:
        if not dry_run and (outdated := write.of_edited_rows(db, wanted.chat)):
            restore.reopen(db, bulk.among(Compaction.id, outdated))
        rows = diary.rows(db, wanted.chat)
        if wanted.chat is None:
            unfinished.drop_those_that_are_gone(db, rows)
        days, moved = plan(db, rows, wanted), []
    if wanted.nightly and not dry_run:
        unfinished.count_a_night(db)
    owe(db, run_id, days, replacing=bool(wanted.day))
    summary = {"cycles": wanted.cycles, "skipped_covered": diary.preview(rows)["covered"], "moved_rows": moved}
    runs.change(db, run_id, {Run.summary: summary})


def _plan_again(db: Db, wanted: Wanted, day: date) -> tuple[list[diary.DiaryRow], list[Planned], list[str]]:
    """Plan a day as if it had no memory. One that it has stays until the new one is written.

    Without a chat, the day is wanted of the owners who have raw rows of it. Only if none has, of every owner.
    """
    raw = (row for row in diary.rows(db, wanted.chat) if row.day == day and not row.covered)
    owners = {wanted.chat} if wanted.chat else {row.chat for row in raw}
    memories = restore.of_day(day, owners or None)
    moved = restore.moved_rows(db, memories)
    with restore.as_if_reopened(db, memories):
        rows = diary.rows(db, wanted.chat)
        return rows, plan(db, rows, wanted), moved


def _unreadable(db: Db) -> str | None:
    """Without the archive, a pass cannot tell which days have a memory, or keep the rows of those that get one."""
    try:
        with db.connection.begin_nested():
            db.sql("SET LOCAL lock_timeout = '10s'")
            db.run(select(IndexEntry.source_ids, IndexEntry.compaction_level).limit(1))
            db.run(select(ArchivedEntry.id, ArchivedEntry.content).limit(1))
    except DBAPIError as error:
        if isinstance(error, OUTAGES) and error.connection_invalidated:
            raise
        return f"the archive cannot be read ({describe(error).split()[0]})"
    return None


def tidy() -> None:
    """Stop the open pass if the model cannot be had, and close it once it has no day left."""
    with transaction() as db:
        if db.one(_DAYS_LEFT) and not _stop_if_model_is_down(db):
            return
        # Asked again under the lock: a pass that opened in between has days of its own.
        if (run := db.row(_OPEN.with_for_update())) and not db.one(_DAYS_LEFT):
            summary = report(db, run)
            if not summary["archive_unreadable"]:
                summary["covered_total"] = diary.covered_total(db)
            runs.finish(db, run.id, summary)


def cancel() -> bool:
    """End the open pass. Days that are written stay so, and a day in a call is dropped. False if none is open."""
    with transaction() as db:
        if run := db.row(_OPEN.with_for_update()):
            owed.settle_all(db, Day, true(), Status.CANCELLED, "cancelled")
            if run.ending is None:
                _fall_short(db, run.id, Ending.CANCELLED, "cancelled")
    tidy()
    return run is not None


def problems(db: Db) -> Iterator[str]:
    """What was wrong with the newest real pass."""
    real = select(Run).where(Run.beat == BEAT_NAME, Run.finished_at.is_not(None), ~Run.dry_run)
    run = db.row(real.order_by(Run.id.desc()).limit(1))
    if run is None or run.ending is Ending.CANCELLED:
        return
    outcomes = run.summary["outcomes"]
    if run.ending:
        yield f"the last compaction pass {run.error}. Once that is mended, run `grillo compact`"
    elif outcomes and not {Status.PERSISTED, Status.KEPT_RAW} & outcomes.keys():
        yield (
            f"every day of the last compaction pass failed ({counted(outcomes)}): run {run.id} on the page gives each "
            "reason. Mend that, or choose a larger model, then run `grillo compact`"
        )


def _stop_if_model_is_down(db: Db) -> bool:
    """Leave the rest for the next pass. Only a failure since this pass began counts, as the model may be back."""
    hold = holds.in_force(db, [scope := models.memory().hold]).get(scope)
    if not hold or not (run := db.row(_OPEN.with_for_update())):
        return False
    down = hold.struck_at > run.started_at and (hold.misconfigured or hold.strikes >= DOWN_AFTER_STRIKES)
    if not down and hold.until - db.now <= LONGEST_WAIT:
        return False
    if owed.settle_all(db, Day, true(), Status.MODEL_UNAVAILABLE, reason := f"stopped early: {hold.reason}"):
        _fall_short(db, run.id, Ending.STOPPED_EARLY, reason)
    return True


def _fall_short(db: Db, run_id: int, ending: Ending, error: str) -> None:
    runs.change(db, run_id, {Run.ending: ending, Run.error: error})
