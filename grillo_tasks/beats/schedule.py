"""When each beat is due, and whether the schedule is paused."""

from datetime import datetime, timedelta

from sqlalchemy import select

from grillo_tasks.beats.declaration import Beat
from grillo_tasks.beats.timing import Nightly, Slot
from grillo_tasks.settings import SWEEP_INTERVAL
from grillo_tasks.store import host, state
from grillo_tasks.store.db import Db
from grillo_tasks.store.state import Key
from grillo_tasks.store.tables import Run


def paused(db: Db) -> bool:
    return bool(state.get(db, Key.PAUSED))


def set_paused(db: Db, value: bool) -> None:
    if paused(db) and not value:
        state.put_time(db, Key.SCHEDULED_SINCE, db.now)
    state.put(db, Key.PAUSED, value)


def note_running(db: Db) -> None:
    """Record when the schedule first ran. Both the scheduler and the sweep call this."""
    if state.get(db, Key.SCHEDULED_SINCE) is None:
        state.put_time(db, Key.SCHEDULED_SINCE, db.now)


def scheduled_since(db: Db) -> datetime:
    """When the schedule first ran or was last resumed. A night before that was not missed."""
    return state.get_time(db, Key.SCHEDULED_SINCE) or db.now


def due_slot(db: Db, beat: Beat) -> Slot | None:
    """The current slot, unless it has had its run."""
    slot = beat.timing().slot_at(db.now, host.of(db).zone)
    if isinstance(beat.timing(), Nightly) and slot.start < scheduled_since(db):
        return None
    return None if db.value(select(Run.id).where(Run.beat == beat.name, Run.slot == slot.name)) else slot


def expected_at(db: Db, beat: Beat) -> datetime:
    """When the next scheduled run should start. That is in the past for one that is late."""
    timing = beat.timing()
    if isinstance(timing, Nightly):
        slot = due_slot(db, beat)
        return slot.start if slot else timing.slot_at(db.now, host.of(db).zone).end
    scheduled = select(Run.started_at).where(Run.beat == beat.name, Run.slot.is_not(None))
    last = db.value(scheduled.order_by(Run.id.desc()).limit(1)) or scheduled_since(db)
    return last + timedelta(seconds=timing.seconds)


def missed(db: Db, beat: Beat) -> bool:
    """Whether the sweep should start this beat, because its tick was lost or never came."""
    if not beat.enabled() or paused(db) or not due_slot(db, beat):
        return False
    busy = db.value(select(Run.id).where(Run.beat == beat.name, Run.finished_at.is_(None)).limit(1))
    return not busy and db.now > expected_at(db, beat) + timedelta(seconds=SWEEP_INTERVAL / 3)
