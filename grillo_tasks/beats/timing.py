"""How often a beat runs. Time is cut into slots, and each slot gets one scheduled run."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo


@dataclass(frozen=True)
class Slot:
    name: str
    start: datetime
    end: datetime


@dataclass(frozen=True)
class Every:
    seconds: int

    def slot_at(self, now: datetime, zone: ZoneInfo) -> Slot:
        number = int(now.timestamp() // self.seconds)
        start = datetime.fromtimestamp(number * self.seconds, UTC)
        return Slot(f"{number}x{self.seconds}", start, start + timedelta(seconds=self.seconds))


@dataclass(frozen=True)
class Nightly:
    at: time
    seconds = 86400

    def slot_at(self, now: datetime, zone: ZoneInfo) -> Slot:
        # Compared in UTC: a local time can be skipped, or come twice, when the clocks change.
        days = [now.astimezone(zone).date() + timedelta(days=step) for step in (-2, -1, 0, 1)]
        starts = [datetime.combine(day, self.at, zone).astimezone(UTC) for day in days]
        index = max(index for index, start in enumerate(starts) if start <= now)
        return Slot(days[index].isoformat(), starts[index], starts[index + 1])


Timing = Every | Nightly
