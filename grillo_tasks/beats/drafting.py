"""The frame around any task that has the model write to a chat."""

from collections.abc import Callable

from grillo_tasks.cortex import fleet, slots
from grillo_tasks.cortex.errors import Misconfigured, Unavailable, Unusable
from grillo_tasks.jobs import locks
from grillo_tasks.jobs.owed import Job
from grillo_tasks.store.db import persistently
from grillo_tasks.store.ledgers import Owed
from grillo_tasks.store.statuses import Status

BUSY_WAIT = 2
"""Seconds before another look at a chat that is taken."""


def draft[R: Owed](job: Job[R], write: Callable[[Job[R]], None]) -> None:
    """Run `write` with the chat claimed. It checks its gates before its first call, and may be begun again until then.

    While the model cannot be had, the row waits. An unusable answer ends it.
    """
    with locks.claim(f"chat:{job.row.chat}") as free:
        if not free:
            return job.wait(BUSY_WAIT, "another task has this chat")
        try:
            slots.with_fresh_gates(lambda: write(job))
        except (Unavailable, Misconfigured) as error:
            failure = error
            persistently(lambda db: fleet.wait(db, job, failure))
        except Unusable as error:
            job.end(Status.FAILED, str(error))
