"""Reading the chats whose conversation has ended, though the observer is not about to write to them."""

from datetime import datetime, timedelta

from sqlalchemy import func, select

from grillo_tasks.beats.drafting import draft
from grillo_tasks.beats.observer.read import read_page
from grillo_tasks.chats import facts, records
from grillo_tasks.chats.history import History
from grillo_tasks.chats.verdicts import ELIGIBLE, Rules
from grillo_tasks.jobs.owed import Job
from grillo_tasks.memory.notes import unread
from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db, Values, transaction
from grillo_tasks.store.ledgers import Draft, Reading
from grillo_tasks.store.statuses import Standing, Status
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
        row, history = records.lock(db, job.row.chat), History(db, job.row.chat)
        if (verdict := Rules.current(db).verdict(facts.of_history(history))).name in _NOT_READ:
            return job.settle(db, verdict.name, verdict.reason)
        lines = unread.take(history, row)
    if lines:
        read_page(job, lines)
    with transaction() as db:
        row = records.lock(db, job.row.chat)
        if row.unread_ids:
            return job.defer(db, 0, "more lines are unread")
        job.settle(db, Status.READ)
        _owe_follow_up(db, job.row, row)


def _owe_follow_up(db: Db, reading: Reading, row: Chat) -> None:
    """A plan may be over by the time it is read."""
    rules, (known,) = Rules.current(db), facts.of_rows(db, [row])
    if rules.plans_due(known) and rules.verdict(known) is ELIGIBLE:
        shared: Values = {
            Draft.run_id: reading.run_id,
            Draft.reactive: False,
            Draft.follow_up: True,
            Draft.created_at: db.now,
            Draft.due_at: db.now,
            Draft.expires_at: reading.expires_at,
        }
        db.run(bulk.insert([Draft.chat], [[row.chat]], shared).on_conflict_do_nothing())
