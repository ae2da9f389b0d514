"""A beat's runs: opening one, or naming the reason why not, and finishing it."""

from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert

from grillo_tasks.beats import schedule
from grillo_tasks.beats.declaration import Call, Summary
from grillo_tasks.beats.timing import Slot
from grillo_tasks.store.db import Db, Values
from grillo_tasks.store.tables import Run


class NotStarted(Exception):
    """No run was opened: `disabled`, `paused`, `not_due` or `already_running`."""


def admit(db: Db, call: Call) -> Slot | None:
    """Raise NotStarted unless this beat may run now. Gives the slot that a scheduled run would fill."""
    if not call.beat.enabled():
        raise NotStarted("disabled")
    if not call.scheduled:
        return None
    if schedule.paused(db):
        raise NotStarted("paused")
    if not (slot := schedule.due_slot(db, call.beat)):
        raise NotStarted("not_due")
    return slot


def start(db: Db, call: Call, values: Values = {}) -> int:
    slot = admit(db, call)
    run = {Run.beat: call.beat.name, Run.slot: slot and slot.name, Run.dry_run: call.dry_run, Run.started_at: db.now}
    run_id = db.value(insert(Run).values({**run, **values}).on_conflict_do_nothing().returning(Run.id))
    if run_id is None:
        raise NotStarted("already_running")
    return run_id


def find(db: Db, run_id: int) -> Run | None:
    return db.row(select(Run).where(Run.id == run_id))


def change(db: Db, run_id: int, values: Values) -> None:
    db.run(update(Run).where(Run.id == run_id).values(dict(values)))


def finish(db: Db, run_id: int, summary: Summary) -> int:
    """Gives the run's id, for its scan to return."""
    change(db, run_id, {Run.finished_at: db.now, Run.summary: {"started": True, "run_id": run_id, **summary}})
    return run_id
