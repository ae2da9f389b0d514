"""The frame around any task that has the model write to a chat."""

from collections.abc import Callable

from grillo_tasks.cortex import fleet
from grillo_tasks.cortex.errors import Misconfigured, Unavailable, Unusable
from grillo_tasks.delivery import outbox
from grillo_tasks.jobs import locks
from grillo_tasks.jobs.owed import Job, R
from grillo_tasks.settings import SWEEP_INTERVAL
from grillo_tasks.store.db import persistently, transaction
from grillo_tasks.store.statuses import Status

BUSY_WAIT = 2
"""Seconds before another look at a chat that is taken."""


def draft(job: Job[R], write: Callable[[Job[R]], None]) -> None:
    """Run `write` with the chat claimed and a slot held, so that its gates are checked right before its call.

    While the model cannot be had, or the platform refuses its token, the row waits. An unusable answer ends it.
    """
    with transaction() as db:
        if reason := outbox.waits_for_a_setting(db, job.row.chat):
            return job.defer(db, SWEEP_INTERVAL, reason)
    with locks.claim(f"chat:{job.row.chat}") as free:
        if not free:
            return job.wait(BUSY_WAIT, "another task has this chat")
        try:
            with fleet.slot(job):
                write(job)
        except (Unavailable, Misconfigured) as error:
            failure = error
            persistently(lambda db: fleet.wait(db, job, failure))
        except Unusable as error:
            job.end(Status.FAILED, str(error))
