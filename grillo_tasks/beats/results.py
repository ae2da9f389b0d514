"""Handing a run that outlived its scan to the task that asked for it."""

from celery import states
from sqlalchemy import select

from grillo_tasks.app import app
from grillo_tasks.beats import runs
from grillo_tasks.beats.registry import BEATS
from grillo_tasks.store.db import transaction
from grillo_tasks.store.tables import Run

_AWAITED = select(Run).where(Run.task_id.is_not(None), Run.finished_at.is_not(None)).with_for_update()


def hand_over() -> None:
    """Store each such run's summary as its task's result, once it has finished."""
    with transaction() as db:
        for run in db.rows(_AWAITED):
            app.backend.store_result(run.task_id, BEATS[run.beat].result(db, run), states.SUCCESS)
            with app.events.default_dispatcher() as events:  # Flower would show the task as started for ever.
                seconds = ((run.finished_at or db.now) - run.started_at).total_seconds()
                events.send("task-succeeded", uuid=run.task_id, result=repr(run.summary), runtime=seconds)
            runs.change(db, run.id, {Run.task_id: None})
