"""Reading the chats whose conversation has ended, though the observer is not about to write to them."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import func, select

from grillo_tasks.beats.drafting import draft
from grillo_tasks.beats.observer.read import first_page, read_page
from grillo_tasks.chats import facts, records
from grillo_tasks.chats.history import LockedHistory
from grillo_tasks.chats.verdicts import ELIGIBLE, Rules
from grillo_tasks.jobs.owed import Job
from grillo_tasks.memory.notes import unread
from grillo_tasks.memory.notes.claims import Finding
from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db, Values, transaction
from grillo_tasks.store.ledgers import Draft, Reading
from grillo_tasks.store.statuses import NoteKind, Standing, Status
from grillo_tasks.store.tables import Chat

MOST_A_DAY = 4
"""Of one chat."""

_NOT_READ = (Standing.UNROUTABLE, Standing.MUTED, Standing.LIVE_CONVERSATION)
_STILL_OPEN = select(func.count()).where(Reading.settled_at.is_(None))


def owe_readings(db: Db, rules: Rules, run_id: int, active: int, expires_at: datetime) -> int:
    """Gives how many. A run takes only a share of the chats, so that an import or an upgrade brings no burst."""
    if not rules.s.observer_notes or (room := 5 + active // 25 - db.one(_STILL_OPEN)) <= 0:
        return 0
    ended = (
        select(Chat.chat)
        .where(Chat.has_unread_lines(), Chat.human_at > db.now - rules.window)
        .where(Chat.verdict.not_in([*_NOT_READ, Standing.BUSY]))
        .order_by(Chat.read_until.nulls_first(), Chat.human_at.desc())
        .offset(0)  # The readings are then counted only for the chats that reach the front.
        .subquery()
    )
    today = select(func.count()).where(Reading.chat == ended.c.chat, Reading.created_at > db.now - timedelta(days=1))
    fit = select(ended.c.chat).where(today.scalar_subquery() < MOST_A_DAY)
    chats = db.tuples(fit.limit(room))
    shared: Values = {
        Reading.run_id: run_id,
        Reading.created_at: db.now,
        Reading.due_at: db.now,
        Reading.expires_at: expires_at,
    }
    return db.run(bulk.insert([Reading.chat], chats, shared).on_conflict_do_nothing())


def read_chat(job: Job[Reading]) -> None:
    draft(job, _read)


def _read(job: Job[Reading]) -> None:
    with transaction() as db:
        history = LockedHistory(db, job.row.chat)
        if (verdict := Rules.current(db).verdict(facts.of_lines(history))).name in _NOT_READ:
            return job.settle(db, verdict.name, verdict.reason)
        if not (lines := unread.take(history)):
            return job.settle(db, Status.READ)
        page = first_page(history, lines)
    read_page(job, page, partial(_let_go, job))


def _let_go(job: Job[Reading], db: Db, found: Sequence[Finding], more: bool) -> None:
    if more:
        return job.defer(db, 0, "more lines are unread")
    job.settle(db, Status.READ)
    # An earlier try may have read the page that held the plan.
    if job.row.attempt > 1 or any(finding.kind is NoteKind.PLAN for finding in found):
        _owe_follow_up(db, job.row)


def _owe_follow_up(db: Db, reading: Reading) -> None:
    """A plan may be over by the time it is read."""
    rules, (known,) = Rules.current(db), facts.of_rows(db, [records.lock(db, reading.chat)])
    if rules.plans_due(known) and rules.verdict(known) is ELIGIBLE:
        shared: Values = {
            Draft.run_id: reading.run_id,
            Draft.reactive: False,
            Draft.follow_up: True,
            Draft.created_at: db.now,
            Draft.due_at: db.now,
            Draft.expires_at: reading.expires_at,
        }
        db.run(bulk.insert([Draft.chat], [[reading.chat]], shared).on_conflict_do_nothing())
