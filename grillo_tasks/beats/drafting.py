"""The frame around any task that has the model write to a chat."""

from collections.abc import Callable

from grillo_tasks.cortex import fleet
from grillo_tasks.cortex.errors import CortexError, Unavailable
from grillo_tasks.jobs import locks
from grillo_tasks.jobs.owed import Job

BUSY_WAIT = 2
"""Seconds before another look at a chat that is taken."""


def draft(job: Job, write: Callable[[Job], None]) -> None:
    """Run `write` with the chat claimed and a slot held, so that its gates are checked right before its call.

    While the model cannot be reached, the row waits. Any other failure of the model ends it.
    """
    with locks.claim(f"chat:{job.row.chat}") as free:
        if not free:
            return job.wait(BUSY_WAIT, "another task has this chat")
        try:
            with fleet.slot("chat"):
                write(job)
        except Unavailable as error:
            job.wait(0, str(error))  # The fleet's hold on the cortex says how long.
        except CortexError as error:
            job.end("failed", str(error))
