"""Redis, the workers and beat."""

import math
from collections.abc import Iterator

from grillo_tasks.jobs import locks
from grillo_tasks.operations.doctor.finding import Finding
from grillo_tasks.operations.status import OVERDUE_INTERVALS, status
from grillo_tasks.settings import QUEUES, REDIS_PREFIX, SWEEP_INTERVAL
from grillo_tasks.store import state
from grillo_tasks.store.db import transaction
from grillo_tasks.store.migrate import identity
from grillo_tasks.store.state import Key

BEAT_LOCK = f"{REDIS_PREFIX}redbeat::lock"


def redis() -> Iterator[Finding]:
    locks.check_redis()
    yield Finding("redis", "ok", "it answers")


def workers() -> Iterator[Finding]:
    counts = {queue: len(locks.workers(queue)) for queue in QUEUES}
    for queue in (queue for queue, count in counts.items() if not count):
        yield Finding("workers", "fault", f"none serves {queue}; start `grillo up`, or `celery worker -Q {queue}`")
    if all(counts.values()):
        yield Finding("workers", "ok", ", ".join(f"{count} for {queue}" for queue, count in counts.items()))


def neighbours() -> Iterator[Finding]:
    locks.refuse_another_grillo(identity())
    yield Finding("neighbours", "ok", "no Grillo with another store uses this Redis database")


def beat() -> Iterator[Finding]:
    if locks.client().exists(BEAT_LOCK):
        yield Finding("beat", "ok", "one holds the lock")
    else:
        yield Finding("beat", "fault", "none holds the lock; start `grillo up`, or `celery beat`")


def schedule() -> Iterator[Finding]:
    found = status()
    with transaction() as db:
        # Beat's first sweep comes one interval after it starts.
        last = found["swept_at"] or state.get_time(db, Key.SCHEDULED_SINCE)
    age = (found["now"] - last).total_seconds() if last else math.inf
    said = f"the sweep last ran {age:.0f} s ago" if found["swept_at"] else "the sweep has not run yet"
    if age > 4 * SWEEP_INTERVAL:
        yield Finding("schedule", "fault", f"{said}; it needs beat, and a worker of the celery queue")
    else:
        yield Finding("schedule", "ok" if found["swept_at"] else "note", f"{said}; it comes every {SWEEP_INTERVAL} s")
    for name in (name for name, beat in found["beats"].items() if beat["overdue"]):
        late = f"no {name} run has succeeded for {OVERDUE_INTERVALS} intervals"
        yield Finding("schedule", "fault", f"{late}; see its last run in `grillo status`, and the workers' logs")
    if found["paused"]:
        yield Finding("schedule", "note", "scheduled runs are paused; `grillo resume` starts them")
