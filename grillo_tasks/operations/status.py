"""How the fleet is doing."""

from datetime import UTC, datetime, timedelta
from typing import Any

from redis import RedisError

from grillo_tasks.beats import schedule
from grillo_tasks.beats.schedule import BEATS, Beat
from grillo_tasks.chats.facts import moment
from grillo_tasks.jobs import holds, locks
from grillo_tasks.jobs.owed import LEDGERS
from grillo_tasks.settings import QUEUES, SWEEP_INTERVAL, GrilloError
from grillo_tasks.store import host
from grillo_tasks.store.db import Db, transaction

OVERDUE_INTERVALS = 3
RUN_COLUMNS = (
    "id, beat, slot IS NOT NULL AS scheduled, dry_run, started_at, finished_at, error, summary - 'chats' AS summary"
)


def paused() -> bool:
    with transaction() as db:
        return schedule.paused(db)


def set_paused(value: bool) -> None:
    with transaction() as db:
        schedule.set_paused(db, value)


def status() -> dict[str, Any]:
    queues = _queues()
    with transaction() as db:
        hold = holds.current(db, [holds.CORTEX])
        state: dict[str, Any] = {
            "now": db.now,
            "timezone": host.of(db).zone.key,
            "store": "grillo" if host.of(db).own else "synth",
            "paused": schedule.paused(db),
            "beats": {beat: _beat(db, beat) for beat in BEATS},
            "last_run_ts": db.state(schedule.OBSERVER_CURSOR),
            "swept_at": moment(db.state("swept_at") or 0),
            "backlog": {
                ledger.name: db.value(f"SELECT count(*) FROM grillo.{ledger.name} WHERE settled_at IS NULL")
                for ledger in LEDGERS
            },
            "proposed": db.value("SELECT count(*) FROM grillo.outbox WHERE settled_at IS NULL AND status = 'proposed'"),
            "cortex_hold": hold and {"until": hold.until, "reason": hold.reason},
            "queues": queues,
        }
    return state | {"problems": _problems(state)}


def _beat(db: Db, beat: Beat) -> dict[str, Any]:
    last = db.row(f"SELECT {RUN_COLUMNS} FROM grillo.runs WHERE beat = :beat ORDER BY id DESC LIMIT 1", beat=beat)
    succeeded = db.value(
        """
        SELECT finished_at FROM grillo.runs
        WHERE beat = :beat AND finished_at IS NOT NULL AND error IS NULL AND NOT dry_run ORDER BY id DESC LIMIT 1
        """,
        beat=beat,
    )
    running = schedule.enabled(beat) and not schedule.paused(db)
    since = datetime.fromtimestamp(db.state("scheduled_since") or db.state("created_at"), UTC)
    age = (db.now - (succeeded or since)).total_seconds()
    return {
        "enabled": schedule.enabled(beat),
        "last_run": last and last._asdict(),
        "last_success_at": succeeded,
        "success_age_seconds": age,
        "next_run_at": _next(db, beat) if running else None,
        "overdue": running and min(age, (db.now - since).total_seconds()) > OVERDUE_INTERVALS * schedule.interval(beat),
    }


def _next(db: Db, beat: Beat) -> datetime:
    if beat == "compaction":
        return db.now if schedule.due_slot(db, beat) else schedule.slot_at(beat, db.now, host.of(db).zone).end
    last = schedule.last_scheduled(db, beat) or schedule.scheduled_since(db)
    return max(db.now, last + timedelta(seconds=schedule.interval(beat)))


def _queues() -> dict[str, dict[str, int]] | None:
    """None when Redis does not answer."""
    try:
        return {queue: {"depth": locks.client().llen(queue), "workers": locks.workers(queue)} for queue in QUEUES}
    except (RedisError, GrilloError):
        return None


def _problems(state: dict[str, Any]) -> list[str]:
    problems = [
        f"{name} is overdue: no run has succeeded for {OVERDUE_INTERVALS} intervals"
        for name, beat in state["beats"].items()
        if beat["overdue"]
    ]
    if state["swept_at"] and state["now"] - state["swept_at"] > timedelta(seconds=4 * SWEEP_INTERVAL):
        problems.append("the sweep has stopped: check that beat and a worker of the celery queue are running")
    if state["queues"] is None:
        problems.append("Redis does not answer: check GRILLO_REDIS_URL")
    problems += [f"no worker serves {name}" for name, queue in (state["queues"] or {}).items() if not queue["workers"]]
    if state["cortex_hold"]:
        problems.append(f"the model's last call failed: {state['cortex_hold']['reason']}")
    return problems
