"""From Postgres to Celery: queuing what is owed."""

import math
from contextlib import suppress
from datetime import timedelta

from grillo_tasks.app import app
from grillo_tasks.jobs import dispatch, locks
from grillo_tasks.jobs.dispatch import Ledgers
from grillo_tasks.settings import REDIS_PREFIX, SWEEP_INTERVAL
from grillo_tasks.store.db import transaction


def queue_due(ledgers: Ledgers) -> int:
    """Queue the due rows that there is room for. Gives how many."""
    with transaction() as db:
        taken, held = dispatch.take(db, ledgers)
    for ledger, row_id in taken:
        app.send_task(ledger.task, (row_id,), queue=ledger.queue, ignore_result=True)
    if held:
        wake_when_due(ledgers)
    return len(taken)


def try_to_queue(ledgers: Ledgers, *, wake: bool = False) -> None:
    """Start rows that were just committed. They are owed whatever happens here: the sweep would start them too."""
    with suppress(Exception):
        queue_due(moving(ledgers))
        if wake:
            wake_when_due(ledgers)


def moving(ledgers: Ledgers) -> Ledgers:
    """Those whose queue is moving. Where no worker serves one, each lapsed lease would add its task to it again."""
    return [ledger for ledger in ledgers if depth(ledger.queue) < 2 * sum(map(dispatch.window, ledger.lanes()))]


def depth(queue: str) -> int:
    """How many tasks wait in the broker."""
    return int(locks.client().llen(REDIS_PREFIX + queue))


def wake_when_due(ledgers: Ledgers) -> None:
    """If a wait ends before the next sweep, sweep then too. Losing this task only makes the wait a little longer."""
    with transaction() as db:
        due = dispatch.next_due(db, ledgers, timedelta(seconds=SWEEP_INTERVAL))
    if due and locks.first(f"wake:{(second := math.ceil(due.timestamp()))}", 2 * SWEEP_INTERVAL):
        app.send_task(
            "grillo.sweep", kwargs={"waking": True}, countdown=second - db.now.timestamp(), ignore_result=True
        )
