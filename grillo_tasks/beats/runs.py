"""A beat's runs: opening one, or naming the reason why not."""

import json
from typing import Any

from grillo_tasks.beats import schedule
from grillo_tasks.beats.schedule import Beat
from grillo_tasks.store.db import Db

Summary = dict[str, Any]


class NotStarted(Exception):
    """No run was opened: `disabled`, `paused`, `not_due` or `already_running`."""


def admit(db: Db, beat: Beat, *, scheduled: bool) -> schedule.Slot | None:
    """Raise NotStarted unless this beat may run now. Gives the slot that a scheduled run would fill."""
    if not schedule.enabled(beat):
        raise NotStarted("disabled")
    if not scheduled:
        return None
    if schedule.paused(db):
        raise NotStarted("paused")
    if not (slot := schedule.due_slot(db, beat)):
        raise NotStarted("not_due")
    return slot


def start(db: Db, beat: Beat, *, scheduled: bool, dry_run: bool, task_id: str | None = None) -> int:
    slot = admit(db, beat, scheduled=scheduled)
    run = {"beat": beat, "slot": slot and slot.name, "dry_run": dry_run, "task_id": task_id}
    run_id: int | None = db.insert("grillo.runs", run, unless_taken=True)
    if run_id is None:
        raise NotStarted("already_running")
    return run_id


def finish(db: Db, run_id: int, summary: Summary, error: str | None = None) -> Summary:
    summary = {"started": True, "run_id": run_id, **summary}
    db.run(
        "UPDATE grillo.runs SET finished_at = clock_timestamp(), summary = :summary, error = :error WHERE id = :id",
        id=run_id,
        summary=json.dumps(summary),
        error=error,
    )
    return summary
