"""Between Postgres and Celery: queuing what is owed, and handing a finished pass to the task that asked for it."""

import math
from contextlib import suppress
from datetime import UTC, datetime

from celery import states

from grillo_tasks.app import ROUTES, app
from grillo_tasks.beats.compaction.report import report, results
from grillo_tasks.jobs import dispatch, holds, locks
from grillo_tasks.jobs.owed import OUTBOX, Ledger
from grillo_tasks.settings import SWEEP_INTERVAL
from grillo_tasks.store.db import transaction


def pump(*ledgers: Ledger) -> int:
    """Queue the due rows that there is room for. Gives how many."""
    with transaction() as db:
        hold = holds.current(db, [holds.CORTEX]) if ledgers != (OUTBOX,) else None
        taken = dispatch.take(db, ledgers, hold)
    for ledger, row_id in taken:
        app.send_task(ledger.task, (row_id,), ignore_result=True)
    if hold:
        wake_when_due()
    return len(taken)


def nudge(ledger: Ledger) -> None:
    """Start rows that were just committed. They are owed whatever happens here: the sweep would start them too."""
    with suppress(Exception):
        pump(*served(ledger))


def served(*ledgers: Ledger) -> list[Ledger]:
    """Those whose queue is moving. Where no worker serves one, each lapsed lease would add its task to it again."""
    return [ledger for ledger in ledgers if locks.client().llen(ROUTES[ledger.task]) < 2 * dispatch.window(ledger)]


def wake_when_due() -> None:
    """If a wait ends before the next sweep, sweep then too. Losing this task only makes the wait a little longer."""
    with transaction() as db:
        due = dispatch.next_due(db)
    if due and locks.first(f"wake:{(second := math.ceil(due))}", 2 * SWEEP_INTERVAL):
        eta = datetime.fromtimestamp(second, UTC)
        app.send_task("grillo.sweep", kwargs={"waking": True}, eta=eta, ignore_result=True)


def hand_over_passes() -> None:
    """Store each finished pass's summary as the result of the task that opened it."""
    with transaction() as db:
        sql = "SELECT * FROM grillo.runs WHERE task_id IS NOT NULL AND finished_at IS NOT NULL FOR UPDATE"
        for run in db.rows(sql):
            counters = report(db, run)
            app.backend.store_result(
                run.task_id, counters | {"results": results(db, run, with_text=False)}, states.SUCCESS
            )
            with app.events.default_dispatcher() as events:  # Flower would show the task as started for ever.
                seconds = (run.finished_at - run.started_at).total_seconds()
                events.send("task-succeeded", uuid=run.task_id, result=repr(counters), runtime=seconds)
            db.run("UPDATE grillo.runs SET task_id = NULL WHERE id = :id", id=run.id)
