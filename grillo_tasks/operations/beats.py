"""Running a beat on the workers, and following it."""

import time
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from celery import states
from sqlalchemy import ColumnElement, false, func, select

from grillo_tasks.app import app
from grillo_tasks.beats.declaration import Beat, Summary
from grillo_tasks.beats.registry import OUTBOX
from grillo_tasks.jobs import holds, locks
from grillo_tasks.jobs.owed import Ledger
from grillo_tasks.settings import GrilloError
from grillo_tasks.store.db import Db
from grillo_tasks.store.ledgers import Message, Owed
from grillo_tasks.store.migrate import identity
from grillo_tasks.store.statuses import Status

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
    stalled: ColumnElement[bool] = false()
    for lane in ledger.lanes():
        found = holds.in_force(db, lane.scopes).values()
        lasting = [hold for hold in found if hold.strikes > 1 or hold.misconfigured or hold.until > db.now + SHORT_WAIT]
        if lane.scopes and len(lasting) == len(lane.scopes):
            stalled |= lane.test()
    return stalled


def written(db: Db, ledger: Ledger[Any], run_id: int) -> list[dict[str, Any]]:
    """The first of a run's rows, each with its outcome and its message."""
    work: type[Owed] = ledger.table
    link = ledger.message_link
    its_message = (Message.run_id == work.run_id) & (Message.chat == work.chat) if link is None else link == work.id
    rows = select(
        work.chat, work.status, work.detail, work.model, Message.id, Message.status, Message.detail, Message.text
    )
    rows = rows.outerjoin(Message, its_message).where(work.run_id == run_id).order_by(work.id).limit(LISTED)
    return [
        {
            "chat": chat,
            "text": text,
            "model": model,
            "message_id": message_id,
            "status": sent if message_id and status in (Status.PENDING, Status.DRAFTED) else status,
            "detail": message_detail if message_id else detail,
        }
        for chat, status, detail, model, message_id, sent, message_detail, text in db.tuples(rows)
    ]
