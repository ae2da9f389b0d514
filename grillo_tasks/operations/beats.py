"""Running a beat on the workers, and following it."""

import time
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from celery import states
from sqlalchemy import ColumnElement, exists, false, func, or_, select

from grillo_tasks.app import app
from grillo_tasks.beats.declaration import Beat, Summary
from grillo_tasks.beats.registry import OUTBOX
from grillo_tasks.jobs import holds, locks
from grillo_tasks.jobs.owed import Lane, Ledger
from grillo_tasks.settings import GrilloError
from grillo_tasks.store.db import Db
from grillo_tasks.store.ledgers import Message, Owed
from grillo_tasks.store.migrate import identity
from grillo_tasks.store.statuses import Status
from grillo_tasks.store.tables import Hold

POLL = 0.02
PATIENCE = 600
"""Seconds to wait for an entry task, which Redis may have lost."""
LISTED = 100
SHORT_WAIT = timedelta(seconds=3)
"""A command follows a row through a wait this long, and no longer."""


class NoWorker(GrilloError):
    pass


class Progress(NamedTuple):
    statuses: Counter[str]
    moving: int
    """The rows that are neither done with nor in a long wait."""


def require_workers(*queues: str) -> None:
    for queue in queues:
        if not locks.workers(queue):
            raise NoWorker(f"no worker serves the queue {queue}; start `grillo up`, or a worker with -Q {queue}")


def queues_of(beat: Beat) -> list[str]:
    """Where a real run's work goes."""
    return [ledger.queue for ledger in (*beat.ledgers, *([OUTBOX] if beat.messages else []))]


def call(task: str, queues: Sequence[str], **arguments: object) -> Summary:
    """Call an entry task whose work goes to `queues`. Gives its result, or for a pass that has opened, its `run_id`."""
    locks.refuse_another_grillo(identity())
    require_workers("celery", *queues)
    task_id = app.send_task(task, kwargs=arguments, ignore_result=False).id
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        meta = app.backend.get_task_meta(task_id)
        if meta["status"] == states.FAILURE:
            raise GrilloError(str(meta["result"]))
        if meta["status"] in (states.STARTED, states.SUCCESS):
            return {"started": True, **meta["result"]}
        if not locks.workers("celery"):
            raise NoWorker("the workers stopped before the run began")
        time.sleep(POLL)
    raise NoWorker(f"no worker has answered in {PATIENCE} s; `grillo status` shows whether the run began")


def progress(db: Db, ledger: Ledger[Any], where: ColumnElement[bool]) -> Progress:
    table: type[Owed] = ledger.table
    due_soon = (table.due_at < db.now + SHORT_WAIT) & (table.failures < 3) & ~_stalled(db, ledger)
    moving = (table.settled_at.is_(None) & (table.running | due_soon)) | table.untidied()
    rows = db.tuples(
        select(table.status, func.count(), func.count().filter(moving)).where(where).group_by(table.status)
    )
    return Progress(Counter({status: count for status, count, _ in rows}), sum(count for _, _, count in rows))


def _stalled(db: Db, ledger: Ledger[Any]) -> ColumnElement[bool]:
    """The test for a row whose lane is held for more than a moment."""
    return or_(false(), *(lane.test() for lane in ledger.lanes() if _lasting_hold(db, lane)))


def _lasting_hold(db: Db, lane: Lane) -> Hold | None:
    """If every service of the lane is held for more than a moment, the hold that ends first."""
    found = holds.in_force(db, lane.scopes).values()
    lasting = [hold for hold in found if hold.strikes > 1 or hold.misconfigured or hold.until > db.now + SHORT_WAIT]
    return min(lasting, key=lambda hold: hold.until, default=None) if len(lasting) == len(lane.scopes) else None


def waiting_for(db: Db, beat: Beat) -> Hold | None:
    """The hold behind which some of this beat's work is waiting."""
    for ledger in beat.ledgers:
        for lane in ledger.lanes():
            owed = exists().where(ledger.table.settled_at.is_(None), lane.test())
            if (hold := _lasting_hold(db, lane)) and db.one(select(owed)):
                return hold
    return None


def written(db: Db, ledger: Ledger[Any], run_id: int) -> list[dict[str, Any]]:
    """The first of a run's rows, each with its outcome and its message."""
    return attempts(db, ledger, ledger.table.run_id == run_id, ledger.table.id.asc(), LISTED)


def attempts(
    db: Db, ledger: Ledger[Any], where: ColumnElement[bool], order: ColumnElement[Any], limit: int
) -> list[dict[str, Any]]:
    """Rows of a ledger. One that led to a message stands as that message does."""
    work: type[Owed] = ledger.table
    link = ledger.message_link
    its_message = (Message.run_id == work.run_id) & (Message.chat == work.chat) if link is None else link == work.id
    rows = select(work.chat, work.created_at, work.status, work.detail, work.model).add_columns(
        Message.id, Message.status, Message.detail, Message.text
    )
    rows = rows.outerjoin(Message, its_message).where(where).order_by(order).limit(limit)
    return [
        {
            "chat": chat,
            "at": at,
            "text": text,
            "model": model,
            "message_id": message_id,
            "status": sent if message_id and status in (Status.PENDING, Status.DRAFTED) else status,
            "detail": message_detail if message_id else detail,
        }
        for chat, at, status, detail, model, message_id, sent, message_detail, text in db.tuples(rows)
    ]
