"""Running a beat on the workers, and following it."""

import time
from collections import Counter
from typing import Any

from celery import states

from grillo_tasks.app import app
from grillo_tasks.beats.runs import Summary
from grillo_tasks.jobs import holds, locks
from grillo_tasks.jobs.owed import DRAFTS, OUTBOX, REPLIES, Ledger
from grillo_tasks.settings import GrilloError
from grillo_tasks.store.db import Db

POLL = 0.02
PATIENCE = 600
"""Seconds to wait for an entry task, which Redis may have lost."""
LISTED = 100

_BEING_MARKED = """
    NOT marked AND coalesce(settled_at, (SELECT settled_at FROM grillo.outbox WHERE reply_id = replies.id)) IS NOT NULL
"""


class NoWorker(GrilloError):
    pass


def require_workers(*queues: str) -> None:
    for queue in queues:
        if not locks.workers(queue):
            raise NoWorker(f"no worker serves the queue {queue}; start `grillo up`, or a worker with -Q {queue}")


def call(task: str, *queues: str, **arguments: object) -> Summary:
    """Call an entry task whose work goes to `queues`. Gives its result, or for a pass that has opened, its `run_id`."""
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


def progress(db: Db, ledger: Ledger, where: str, **values: object) -> tuple[Counter[str], int]:
    """The statuses of a ledger's matching rows, and how many are moving: not settled, nor in a long wait."""
    hold = holds.current(db, [holds.CORTEX])
    stalled = ledger is not OUTBOX and bool(hold and (hold.strikes > 1 or hold.wait > 3))
    rows = db.rows(
        f"""
        SELECT status, count(*) AS count, count(*) FILTER (
            WHERE settled_at IS NULL AND (running OR due_at < now() + interval '3 s' AND NOT :stalled)
            OR {_BEING_MARKED if ledger is REPLIES else "false"}
        ) AS moving
        FROM grillo.{ledger.name} WHERE {where} GROUP BY status
        """,
        stalled=stalled,
        **values,
    )
    return Counter({status: count for status, count, _ in rows}), sum(row.moving for row in rows)


def written(db: Db, ledger: Ledger, run_id: int) -> list[dict[str, Any]]:
    """The first of a run's drafts or owed replies, each with its outcome and its message."""
    link = "draft_id" if ledger is DRAFTS else "reply_id"
    rows = db.rows(
        f"""
        SELECT work.chat, message.text, message.id AS message_id,
               CASE WHEN work.status IN ('pending', 'drafted') THEN coalesce(message.status, work.status)
                    ELSE work.status END AS status,
               CASE WHEN message.id IS NULL THEN work.detail ELSE message.detail END AS detail
        FROM grillo.{ledger.name} AS work LEFT JOIN grillo.outbox AS message ON message.{link} = work.id
        WHERE work.run_id = :run_id ORDER BY work.id LIMIT {LISTED}
        """,
        run_id=run_id,
    )
    return [row._asdict() for row in rows]
