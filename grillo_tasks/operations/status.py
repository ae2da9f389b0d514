"""How the fleet is doing."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from redis import RedisError
from sqlalchemy import ColumnElement, func, select

from grillo_tasks.beats import schedule
from grillo_tasks.beats.declaration import Beat
from grillo_tasks.beats.observer import responses
from grillo_tasks.beats.registry import BEATS, LEDGERS
from grillo_tasks.cortex import models
from grillo_tasks.jobs import faults, holds, locks, queues
from grillo_tasks.operations import listings, problems
from grillo_tasks.settings import QUEUES, SWEEP_INTERVAL, GrilloError
from grillo_tasks.store import host, state
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.store.ledgers import Message, Owed
from grillo_tasks.store.state import Key
from grillo_tasks.store.statuses import Status
from grillo_tasks.store.tables import Run

OVERDUE_INTERVALS = 3


def paused() -> bool:
    with transaction() as db:
        return schedule.paused(db)


def set_paused(value: bool) -> None:
    with transaction() as db:
        schedule.set_paused(db, value)


class Broker(NamedTuple):
    """What Redis knows."""

    queues: dict[str, dict[str, int]] | None
    """None while it does not answer."""
    crashes: Sequence[str]


def status() -> dict[str, Any]:
    broker = ask_the_broker()
    with transaction() as db:
        return read(db, broker) | {"outreach": responses.figures(db)}


def ask_the_broker() -> Broker:
    try:
        served = {queue: {"depth": queues.depth(queue), "workers": len(locks.workers(queue))} for queue in QUEUES}
        return Broker(served, faults.current())
    except RedisError, GrilloError:
        return Broker(None, [])


def read(db: Db, broker: Broker) -> dict[str, Any]:
    hold = holds.in_force(db, [scope := models.main().hold]).get(scope)
    found: dict[str, Any] = {
        "now": db.now,
        "timezone": host.of(db).zone.key,
        "store": "grillo" if host.of(db).own else "synth",
        "paused": schedule.paused(db),
        "beats": {name: _beat(db, beat) for name, beat in BEATS.items()},
        "last_run_ts": state.get(db, Key.OBSERVER_LAST_RUN_TS),
        "swept_at": state.get_time(db, Key.SWEPT_AT),
        "backlog": {ledger.name: _open(db, ledger.table) for ledger in LEDGERS},
        "proposed": _open(db, Message, Message.status == Status.PROPOSED),
        "cortex_hold": hold and {"until": hold.until, "reason": hold.reason},
        "queues": broker.queues,
    }
    return found | {"problems": [*_problems_of_the_fleet(found), *broker.crashes, *problems.in_the_store(db)]}


def gist(run: dict[str, Any]) -> str:
    """A run, as `listings.shown_run` gives it, in a few words."""
    if not run["finished_at"]:
        return "running"
    beat, summary = BEATS[run["beat"]], run["summary"]
    if run["error"] and summary.get("planned"):  # It had begun its work.
        return f"{beat.gist(summary)}, then {run['error']}"
    return str(run["error"] or summary.get("note") or beat.gist(summary))


def _open(db: Db, table: type[Owed], *tests: ColumnElement[bool]) -> int:
    return db.one(select(func.count()).select_from(table).where(table.settled_at.is_(None), *tests))


def _beat(db: Db, beat: Beat) -> dict[str, Any]:
    newest = select(Run).where(Run.beat == beat.name).order_by(Run.id.desc()).limit(1)
    last, success = (
        db.row(newest),
        db.row(newest.where(Run.finished_at.is_not(None), Run.error.is_(None), ~Run.dry_run)),
    )
    succeeded = success.finished_at if success else None
    running = beat.enabled() and not schedule.paused(db)
    since = state.get_time(db, Key.SCHEDULED_SINCE) or state.get_time(db, Key.CREATED_AT) or db.now
    age = (db.now - (succeeded or since)).total_seconds()
    return {
        "enabled": beat.enabled(),
        "last_run": last and listings.shown_run(last),
        "last_success_at": succeeded,
        "success_age_seconds": age,
        "next_run_at": max(db.now, schedule.expected_at(db, beat)) if running else None,
        "overdue": running and min(age, (db.now - since).total_seconds()) > OVERDUE_INTERVALS * beat.timing().seconds,
    }


def _problems_of_the_fleet(found: dict[str, Any]) -> Iterator[str]:
    for name, beat in found["beats"].items():
        if beat["overdue"]:
            yield f"{name} is overdue: no run has succeeded for {OVERDUE_INTERVALS} intervals. Run `grillo doctor`"
    if found["swept_at"] and found["now"] - found["swept_at"] > timedelta(seconds=4 * SWEEP_INTERVAL):
        yield "the sweep has stopped: check that beat and a worker of the celery queue are running"
    if found["queues"] is None:
        yield "Redis does not answer: check GRILLO_REDIS_URL"
    for name, queue in (found["queues"] or {}).items():
        if not queue["workers"]:
            yield f"no worker serves {name}: start `grillo up`, or `celery worker -Q {name}`"
