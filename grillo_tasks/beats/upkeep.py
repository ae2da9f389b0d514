"""What keeps owed work moving, apart from Celery: tidying after a row, the sweep's chores and housekeeping."""

import logging
from collections.abc import Callable
from typing import Any

from grillo_tasks.beats import schedule
from grillo_tasks.beats.declaration import Beat, Summary
from grillo_tasks.beats.registry import BEATS, LEDGERS
from grillo_tasks.chats.catch_up import catch_up
from grillo_tasks.jobs import dispatch, faults, locks, owed, tallies
from grillo_tasks.jobs.owed import Job, Ledger
from grillo_tasks.jobs.prune import prune
from grillo_tasks.logs import describe
from grillo_tasks.store import state
from grillo_tasks.store.db import transaction
from grillo_tasks.store.ledgers import Message
from grillo_tasks.store.state import Key

log = logging.getLogger(__name__)


def to_tidy_after(ledger: Ledger[Any], job: Job[Any] | None) -> tuple[str, ...]:
    """The name of the beat that owns a row, or that wrote a message, if it may have something left to finish."""
    if job and job.outcome == owed.HANDED_ON:
        return ()
    beat_type = job.row.beat_type if job and job.table is Message else None
    return tuple(name for name, beat in BEATS.items() if ledger in beat.ledgers or beat_type in beat.messages)


def close_overdue() -> None:
    with transaction() as db:
        for ledger in LEDGERS:
            owed.close_overdue(db, ledger.table)


def tidy_all() -> None:
    for beat in BEATS.values():
        chore(f"the tidying of {beat.name}", beat.tidy)


def chore(name: str, do: Callable[[], object]) -> None:
    """A chore that always fails must not starve the others."""
    try:
        with faults.watched(name):
            do()
    except Exception as error:
        log.error("%s failed: %s", name, describe(error))


def keep_records() -> None:
    """Roll the totals up, and keep the chats' rows close to the history, so that no scan has much to read."""
    with transaction() as db:
        tallies.roll_up(db, LEDGERS)
    with locks.claim("catch_up") as free:
        if free:
            catch_up()


def missed_beats() -> list[Beat]:
    """Note that the sweep is alive, and give the beats whose tick never came."""
    with transaction() as db:
        schedule.note_running(db)
        state.put_time(db, Key.SWEPT_AT, db.now)
        return [beat for beat in BEATS.values() if schedule.missed(db, beat)]


def housekeep() -> Summary:
    with transaction() as db:
        tallies.roll_up(db, LEDGERS)
    return {"pruned": prune()} | {key: value for beat in BEATS.values() for key, value in beat.housekeep().items()}


def run_to_rest() -> int:
    """Work every row that is due, in this thread, until none is. Gives how many tries that took.

    It needs no worker, and inside `locks.alone()` no Redis. Rows that wait for a later time stay as they are.
    """
    close_overdue()
    tries = 0
    while True:
        with transaction() as db:
            taken, _ = dispatch.take(db, LEDGERS)
        if not taken:
            tidy_all()
            return tries
        for ledger, row_id in taken:
            for name in to_tidy_after(ledger, owed.work(ledger, row_id)):
                BEATS[name].tidy()
        tries += len(taken)
