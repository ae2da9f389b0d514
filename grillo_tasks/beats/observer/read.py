"""Reading a page of a chat for notes, and keeping what it bears out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from grillo_tasks.chats import records
from grillo_tasks.chats.history import History, LockedHistory
from grillo_tasks.cortex import fleet, models
from grillo_tasks.cortex.allowance import OverBudget
from grillo_tasks.cortex.errors import CortexError, Unavailable, Unusable
from grillo_tasks.jobs.owed import Job
from grillo_tasks.memory.notes import book, claims, merge, unread
from grillo_tasks.memory.notes.claims import Finding
from grillo_tasks.memory.notes.reading import Page
from grillo_tasks.memory.notes.unread import Said
from grillo_tasks.store.db import Db, persistently
from grillo_tasks.store.tables import Chat

UNUSABLE_TRIES = 3
"""A page on which the model's answers keep being unusable is passed over at this try."""

LetGo = Callable[[Db, Sequence[Finding], bool], None]
"""Settles or defers the job, given what was found, and whether lines are still unread."""


def first_page(history: History, lines: Sequence[Said]) -> Page:
    """A try reads no more than this, so that no owed reply waits for long."""
    return Page(lines, book.current(history), models.memory().window)


def read_page(job: Job[Any], page: Page, let_go: LetGo) -> None:
    """`let_go` runs in the transaction that keeps the notes. Its fence keeps nothing of a chat that was forgotten."""
    try:
        claimed, failures = page.claims(partial(fleet.ask, job)), 0
    except OverBudget:
        raise
    except fleet.Held as held:
        # The row's own lane may be free, and would start it again at once.
        raise Unavailable(str(held)) from None
    except CortexError as error:
        if persistently(partial(_count_failure, job)) < UNUSABLE_TRIES or not isinstance(error, Unusable):
            raise
        # Each later page of this reading gets one try.
        claimed, failures = [], 0 if page.is_the_last else UNUSABLE_TRIES - 1

    def keep(db: Db) -> None:
        history = LockedHistory(db, job.row.chat)
        same, more = unread.mark_read(history, page.lines, failures)
        lines, row = [said for said in page.lines if said.line in same], history.row
        found = claims.findings(claimed, lines, bot_name=records.bot_name(db, row), group=row.crowd)
        merge.enter(db, row, found)
        let_go(db, found, more)

    persistently(keep)


def _count_failure(job: Job[Any], db: Db) -> int:
    failures = records.lock(db, job.row.chat).read_failures + 1
    job.update(db, {})
    records.change(db, job.row.chat, {Chat.read_failures: failures})
    return failures
