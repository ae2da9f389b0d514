"""The Celery edge. A task takes ids, calls plain functions and returns counts: Flower shows all of it.

The beats' tasks, and those of their ledgers, are made here from what each beat declares.
"""

import gc
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from celery import current_task, signals, states
from celery.exceptions import Ignore
from sqlalchemy import select

from grillo_tasks.app import app
from grillo_tasks.beats import results, upkeep
from grillo_tasks.beats.declaration import Beat, Call, Summary
from grillo_tasks.beats.registry import BEATS, LEDGERS, OUTBOX, on_queue
from grillo_tasks.beats.runs import NotStarted
from grillo_tasks.cortex import prompts
from grillo_tasks.delivery.gates import meaning
from grillo_tasks.jobs import bare_calls, faults, holds, locks, owed, queues
from grillo_tasks.jobs.owed import Ledger
from grillo_tasks.jobs.together import together
from grillo_tasks.logs import describe
from grillo_tasks.settings import GrilloError
from grillo_tasks.store import migrate
from grillo_tasks.store.db import transaction
from grillo_tasks.store.tables import Run

_presence = ExitStack()


def route(name: str, *_: object, **__: object) -> dict[str, str] | None:
    """Celery's router. A ledger's task goes to that ledger's queue, and any other to the default one."""
    return next(({"queue": ledger.queue} for ledger in LEDGERS if ledger.task == name), None)


def _register(name: str, function: Callable[..., Summary], **options: object) -> None:
    """A refused run is a result, and a failure is raised without what it carried."""

    def run(*args: object, **kwargs: object) -> Summary:
        try:
            return function(*args, **kwargs)
        except NotStarted as refusal:
            return {"started": False, "reason": str(refusal)}
        except Ignore:
            raise
        except Exception as error:
            failure = describe(error)
        raise GrilloError(failure)

    app.task(name=name, shared=False, **options)(run)


def _scan(
    beat: Beat,
    scan: Callable[..., int],
    dry_run: bool = False,
    *args: object,
    scheduled: bool = False,
    **kwargs: object,
) -> Summary:
    if not isinstance(dry_run, bool):
        raise GrilloError("dry_run must be true or false")
    ledgers = [ledger for ledger in LEDGERS if any(ledger.queue == own.queue for own in beat.ledgers)]
    call = Call(beat, scheduled, dry_run, current_task.request.id, partial(queues.queue_due, [*ledgers, OUTBOX]))
    with faults.watched(f"the {beat.name} scan", unless=NotStarted):
        run_id = scan(call, *args, **kwargs)
    with transaction() as db:
        # The lock keeps a hand-over from storing the result before this task has said that it started.
        run = db.row(select(Run).where(Run.id == run_id).with_for_update())
        assert run
        result = beat.result(db, run) if run.finished_at else None
        if result is None:
            current_task.update_state(state=states.STARTED, meta={"run_id": run_id})
    call.start_work()
    if result is not None:
        return result
    beat.tidy()
    results.hand_over()
    raise Ignore  # The run goes on in other tasks, and the last of them stores this one's result.


def _work(ledger: Ledger[Any], row_id: int) -> Summary:
    job = owed.work(ledger, row_id)
    _move_on(ledger, upkeep.to_tidy_after(ledger, job), bool(job and job.outcome == owed.WAITING))
    return {"outcome": job.outcome if job else "skipped"}


@together
def _move_on(ledger: Ledger[Any], to_tidy: tuple[str, ...], waiting: bool) -> None:
    """What follows a row: the next ones start, and its beat finishes what is left."""
    sends = any(beat.messages and ledger in beat.ledgers for beat in BEATS.values())
    queued = queues.queue_due([*on_queue(ledger.queue), *([OUTBOX] if sends else [])])
    if any(BEATS[name].tidy() for name in to_tidy):
        queues.queue_due(LEDGERS)
    if waiting:
        queues.wake_when_due(LEDGERS)
    if not queued and ledger is not OUTBOX:
        results.hand_over()


def _sweep(scheduled: bool = False, waking: bool = False) -> Summary:
    """Bring back what is due or lapsed. With `waking`, a short wait has ended, and the schedule is left alone."""
    if scheduled and not locks.first("sweep", 1):
        return {"queued": 0}  # Ticks pile up while no worker runs.
    with faults.watched("the sweep"):
        upkeep.close_overdue()
        upkeep.tidy_all()
        queued = queues.queue_due(queues.moving(LEDGERS))
        queues.wake_when_due(LEDGERS)
    upkeep.chore("the handing over of results", results.hand_over)
    if not waking:
        upkeep.chore("the sweep's look at the schedule", _start_missed_beats)
        upkeep.chore("the sweep's record keeping", upkeep.keep_records)
    return {"queued": queued}


def _start_missed_beats() -> None:
    for beat in upkeep.missed_beats():
        app.send_task(beat.task, kwargs={"scheduled": True})


def _register_all() -> None:
    for beat in BEATS.values():
        for name, scan in {beat.task: beat.scan, **beat.other_tasks}.items():
            _register(name, partial(_scan, beat, scan))
    for ledger in LEDGERS:
        _register(ledger.task, partial(_work, ledger), ignore_result=True)
    _register("grillo.sweep", _sweep, ignore_result=True, send_events=False)
    _register("grillo.housekeep", faults.watched("housekeeping")(upkeep.housekeep))


_register_all()


@signals.celeryd_after_setup.connect  # type: ignore[untyped-decorator]
def _check_at_start(**_: object) -> None:
    try:
        prompts.check()
        locks.check_redis()
        migrate.check_store()
        locks.refuse_another_grillo(migrate.identity())
        if {"grillo.chat", OUTBOX.queue} & app.amqp.queues.consume_from.keys():
            meaning.load()
        join_the_fleet()
        if "celery" in app.amqp.queues.consume_from:
            bare_calls.start_fetching()
    except GrilloError as error:
        _presence.close()
        raise SystemExit(str(error)) from None
    gc.freeze()  # Each full collection would walk all that was imported, which takes a tenth of a second.


def join_the_fleet() -> None:
    store = migrate.identity()
    for queue in app.amqp.queues.consume_from:
        _presence.enter_context(locks.serving(queue, store))
    locks.refuse_another_grillo(store)  # Asked again, since two may have started together.
    with transaction() as db:
        holds.lift_misconfigured(db)


@signals.worker_shutdown.connect  # type: ignore[untyped-decorator]
def leave_the_fleet(**_: object) -> None:
    _presence.close()
