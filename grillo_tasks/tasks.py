"""The Celery edge. A task takes ids, calls plain functions and returns counts: Flower shows all of it."""

import gc
import logging
from collections.abc import Callable
from contextlib import ExitStack
from datetime import date
from functools import wraps
from typing import Any, ParamSpec

from celery import current_task, signals, states
from celery.exceptions import Ignore

from grillo_tasks import queues
from grillo_tasks.app import ROUTES, app
from grillo_tasks.beats import schedule
from grillo_tasks.beats.compaction import day, passes
from grillo_tasks.beats.compaction.fold import fold
from grillo_tasks.beats.observer import reach_out as outreach
from grillo_tasks.beats.observer import scan as observer
from grillo_tasks.beats.recovery import marks, reply
from grillo_tasks.beats.recovery import scan as recovery
from grillo_tasks.beats.runs import NotStarted, Summary
from grillo_tasks.delivery import deliver as delivery
from grillo_tasks.delivery.gates import meaning
from grillo_tasks.jobs import locks, owed, tallies
from grillo_tasks.jobs.owed import DAYS, DRAFTS, LEDGERS, OUTBOX, REPLIES, Job
from grillo_tasks.jobs.prune import prune
from grillo_tasks.logs import describe
from grillo_tasks.settings import GrilloError, settings
from grillo_tasks.store.db import transaction
from grillo_tasks.store.migrate import check_store

log = logging.getLogger(__name__)
P = ParamSpec("P")

MAX_CYCLES = 100_000

_presence = ExitStack()


def task(**options: object) -> Callable[[Callable[P, Summary]], Any]:
    """Register `grillo.NAME`. A refused run is a result, and a failure is raised without what it carried."""

    def register(function: Callable[P, Summary]) -> Any:
        @wraps(function)
        def run(*args: P.args, **kwargs: P.kwargs) -> Summary:
            try:
                return function(*args, **kwargs)
            except NotStarted as refusal:
                return {"started": False, "reason": str(refusal)}
            except Ignore:
                raise
            except Exception as error:
                failure = describe(error)
            raise GrilloError(failure)

        return app.task(name=f"grillo.{function.__name__}", shared=False, **options)(run)

    return register


@task()
def observe(dry_run: bool = False, scheduled: bool = False) -> Summary:
    summary = observer.observe(scheduled=scheduled, dry_run=_flag(dry_run))
    queues.pump(DRAFTS)
    return summary


@task()
def recover(dry_run: bool = False, scheduled: bool = False) -> Summary:
    return recovery.recover(lambda: queues.pump(REPLIES), scheduled=scheduled, dry_run=_flag(dry_run))


@task()
def compact_nightly(scheduled: bool = False) -> Summary:
    return _compact(cycles=settings().compact_cycles, scheduled=scheduled, dry_run=False)


@task()
def compact_now(dry_run: bool = False, cycles: int = 1, day: str | None = None, chat: str | None = None) -> Summary:
    if type(cycles) is not int or not 1 <= cycles <= MAX_CYCLES:
        raise GrilloError(f"cycles must be a whole number from 1 to {MAX_CYCLES}")
    try:
        again = None if day is None else date.fromisoformat(day)
    except (TypeError, ValueError):
        raise GrilloError("day must be a date, as YYYY-MM-DD") from None
    return _compact(cycles=cycles, scheduled=False, dry_run=_flag(dry_run), day=again, chat=chat)


def _compact(**options: Any) -> Summary:
    run_id = passes.start(current_task.request.id, **options)
    current_task.update_state(state=states.STARTED, meta={"run_id": run_id})
    _move_pass_on()
    raise Ignore  # The pass goes on in other tasks, and the last of them stores this one's result.


@task(ignore_result=True)
def reach_out(draft_id: int) -> Summary:
    job = owed.work(DRAFTS, draft_id, outreach.reach_out)
    queues.pump(OUTBOX, DRAFTS)
    return _outcome(job)


@task(ignore_result=True)
def recover_chat(reply_id: int) -> Summary:
    job = owed.work(REPLIES, reply_id, reply.recover_chat)
    queues.pump(OUTBOX, REPLIES, DRAFTS)
    if job and job.settled:
        marks.wrap_up()
    return _outcome(job)


@task(ignore_result=True)
def compact_day(day_id: int) -> Summary:
    job = owed.work(DAYS, day_id, day.compact_day)
    _move_pass_on()
    return _outcome(job)


@task(ignore_result=True)
def deliver(message_id: int) -> Summary:
    job = owed.work(OUTBOX, message_id, delivery.deliver)
    queues.pump(OUTBOX)
    if job and job.settled and job.row.reply_id:
        marks.wrap_up()
    return _outcome(job)


@task(ignore_result=True, send_events=False)
def sweep(scheduled: bool = False, waking: bool = False) -> Summary:
    """Bring back what is due or lapsed. With `waking`, a short wait has ended, and the schedule is left alone."""
    if scheduled and not locks.first("sweep", 1):
        return {"queued": 0}  # Ticks pile up while no worker runs.
    with transaction() as db:
        for ledger in LEDGERS:
            ledger.close_overdue(db)
    queued = queues.pump(*queues.served(*LEDGERS))
    chores = [
        queues.wake_when_due,
        marks.wrap_up,
        passes.stop_if_model_is_down,
        passes.close_if_done,
        queues.hand_over_passes,
    ]
    for chore in chores if waking else [*chores, _keep_schedule]:
        try:
            chore()
        except Exception as error:  # One that always fails must not starve the others.
            log.error("The sweep's %s failed: %s", chore.__name__, describe(error))
    return {"queued": queued}


@task()
def housekeep() -> Summary:
    return {"pruned": prune(), "folded": fold()}


def _keep_schedule() -> None:
    with transaction() as db:
        schedule.note_running(db)
        db.set_state("swept_at", db.now.timestamp())
        missed = [name for beat, name in schedule.BEATS.items() if schedule.missed(db, beat)]
        tallies.roll_up(db)
    for name in missed:
        app.send_task(name, kwargs={"scheduled": True})


def _move_pass_on() -> None:
    if not queues.pump(DAYS) and passes.close_if_done():
        queues.hand_over_passes()


def _outcome(job: Job | None) -> Summary:
    if job and job.waiting:
        queues.wake_when_due()
    return {"outcome": job.outcome if job else "skipped"}


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise GrilloError("dry_run must be true or false")
    return value


@signals.celeryd_after_setup.connect  # type: ignore[untyped-decorator]
def _check_at_start(**_: object) -> None:
    try:
        locks.check_redis()
        check_store()
        if {ROUTES["grillo.reach_out"], ROUTES["grillo.deliver"]} & app.amqp.queues.consume_from.keys():
            meaning.load()
    except GrilloError as error:
        raise SystemExit(str(error)) from None
    # A scan makes several objects a chat and no cycles. At the usual threshold, collecting would double its time.
    gc.freeze()
    gc.set_threshold(50_000)


@signals.worker_ready.connect  # type: ignore[untyped-decorator]
def _announce(**_: object) -> None:
    for queue in app.amqp.queues.consume_from:
        _presence.enter_context(locks.serving(queue))


@signals.worker_shutdown.connect  # type: ignore[untyped-decorator]
def _leave(**_: object) -> None:
    _presence.close()
