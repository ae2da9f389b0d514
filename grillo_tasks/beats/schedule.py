"""When each beat is due. A slot is an interval's number, or for compaction a local date."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from grillo_tasks.settings import SWEEP_INTERVAL, settings
from grillo_tasks.store import host
from grillo_tasks.store.db import Db

Beat = Literal["observer", "recovery", "compaction"]
BEATS: dict[Beat, str] = {
    "recovery": "grillo.recover",
    "observer": "grillo.observe",
    "compaction": "grillo.compact_nightly",
}
"""Each beat's scheduled task."""

OBSERVER_CURSOR = "observer_last_run_ts"
"""The key in grillo.state of the last real observer run's time."""


@dataclass(frozen=True)
class Slot:
    name: str
    start: datetime
    end: datetime


def enabled(beat: Beat) -> bool:
    s = settings()
    return {"observer": s.observer_enabled, "recovery": s.failure_recovery_enabled, "compaction": s.compact_enabled}[
        beat
    ]


def interval(beat: Beat) -> int:
    """Seconds between runs."""
    s = settings()
    return {"observer": s.observer_interval, "recovery": s.failure_recovery_interval, "compaction": 86400}[beat]


def slot_at(beat: Beat, now: datetime, zone: ZoneInfo) -> Slot:
    if beat != "compaction":
        length = interval(beat)
        number = int(now.timestamp() // length)
        start = datetime.fromtimestamp(number * length, UTC)
        return Slot(f"{number}x{length}", start, start + timedelta(seconds=length))
    # Compared in UTC: a local time can be skipped, or come twice, when the clocks change.
    days = [now.astimezone(zone).date() + timedelta(days=step) for step in (-2, -1, 0, 1)]
    starts = [datetime.combine(day, settings().compact_time, zone).astimezone(UTC) for day in days]
    index = max(index for index, start in enumerate(starts) if start <= now)
    return Slot(days[index].isoformat(), starts[index], starts[index + 1])


def paused(db: Db) -> bool:
    return bool(db.state("paused"))


def set_paused(db: Db, value: bool) -> None:
    if paused(db) and not value:
        db.set_state("scheduled_since", db.now.timestamp())
    db.set_state("paused", value)


def note_running(db: Db) -> None:
    """Beat's word, or the sweep's, that the schedule runs."""
    if db.state("scheduled_since") is None:
        db.set_state("scheduled_since", db.now.timestamp())


def scheduled_since(db: Db) -> datetime:
    """When the schedule first ran or was last resumed. A night before that was not missed."""
    since = db.state("scheduled_since")
    return db.now if since is None else datetime.fromtimestamp(since, UTC)


def due_slot(db: Db, beat: Beat) -> Slot | None:
    """The current slot, unless it has had its run."""
    slot = slot_at(beat, db.now, host.of(db).zone)
    if beat == "compaction" and slot.start < scheduled_since(db):
        return None
    ran = db.value("SELECT true FROM grillo.runs WHERE beat = :beat AND slot = :slot", beat=beat, slot=slot.name)
    return None if ran else slot


def last_scheduled(db: Db, beat: Beat) -> datetime | None:
    sql = "SELECT started_at FROM grillo.runs WHERE beat = :beat AND slot IS NOT NULL ORDER BY id DESC LIMIT 1"
    started: datetime | None = db.value(sql, beat=beat)
    return started


def missed(db: Db, beat: Beat) -> bool:
    """Whether the sweep should start this beat, because its tick was lost or never came."""
    if not enabled(beat) or paused(db) or not (slot := due_slot(db, beat)):
        return False
    if beat == "compaction":
        expected = slot.start
    else:
        expected = (last_scheduled(db, beat) or scheduled_since(db)) + timedelta(seconds=interval(beat))
    busy = db.value("SELECT true FROM grillo.runs WHERE beat = :beat AND finished_at IS NULL", beat=beat)
    return not busy and db.now > expected + timedelta(seconds=SWEEP_INTERVAL / 3)
