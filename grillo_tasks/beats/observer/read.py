"""Reading a page of a chat for notes, and keeping what it bears out."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from grillo_tasks.chats import records
from grillo_tasks.chats.history import History
from grillo_tasks.cortex import fleet, models
from grillo_tasks.cortex.allowance import OverBudget
from grillo_tasks.cortex.errors import CortexError, Unavailable, Unusable
from grillo_tasks.jobs.owed import Job
from grillo_tasks.memory.notes import book, claims, merge, unread
from grillo_tasks.memory.notes.reading import Claim, Page
from grillo_tasks.memory.notes.unread import Said
from grillo_tasks.store.db import Db, persistently, transaction
from grillo_tasks.store.tables import Chat

UNUSABLE_TRIES = 3
"""A page on which the model's answers keep being unusable is passed over at this try."""


def read_page(job: Job[Any], lines: Sequence[Said]) -> None:
    """One call, on the oldest of these unread lines. A try reads no more, so that no owed reply waits for long."""
    with transaction() as db:
        notes = book.current(db, job.row.chat)
    page = Page(lines, notes, models.memory().window)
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
        claimed, failures = [], UNUSABLE_TRIES - 1 if len(page.lines) < len(lines) else 0
    persistently(partial(_keep, job, page, claimed, failures))


def _count_failure(job: Job[Any], db: Db) -> int:
    failures = records.lock(db, job.row.chat).read_failures + 1
    job.update(db, {})
    records.change(db, job.row.chat, {Chat.read_failures: failures})
    return failures


def _keep(job: Job[Any], page: Page, claimed: list[Claim], failures: int, db: Db) -> None:
    row = records.lock(db, job.row.chat)
    job.update(db, {})  # Nothing is kept of a chat that was forgotten meanwhile.
    same = unread.mark_read(History(db, row.chat), row, page.lines)
    records.change(db, row.chat, {Chat.read_failures: failures})
    lines = [said for said in page.lines if said.line in same]
    merge.enter(db, row, claims.findings(claimed, lines, bot_name=records.bot_name(db, row), group=row.crowd))
