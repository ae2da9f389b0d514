"""Which days, or clusters, a pass takes, and in what order."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from sqlalchemy import func, select

from grillo_tasks.beats.compaction import clusters, diary, unfinished
from grillo_tasks.beats.compaction.diary import DiaryRow
from grillo_tasks.chats.facts import NEVER
from grillo_tasks.settings import settings
from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import DiaryEntry
from grillo_tasks.store.ledgers import Day
from grillo_tasks.store.tables import Compaction, Source


@dataclass(frozen=True)
class Wanted:
    """What a pass was asked for."""

    cycles: int
    nightly: bool = False
    """A night's pass leaves out the days that are waiting after several failures. A manual one tries them."""
    day: date | None = None
    """Only this day, whatever its age, even if it was restored or set aside."""
    chat: str | None = None


class Unit(NamedTuple):
    chat: str
    day: date
    last_day: date
    tag: str | None
    source_ids: list[int]


class Planned(NamedTuple):
    unit: Unit
    cycle: int


def plan(db: Db, rows: list[DiaryRow], wanted: Wanted) -> list[Planned]:
    """Up to `cycles` batches of each owner's days."""
    s, tried = settings(), unfinished.by_day(db)
    raw = [row for row in rows if not row.covered and (row.age > 0 if wanted.day else row.ripe and not row.restored)]
    units = _days(raw) if s.compact_day_units else _clusters(db, raw)
    if wanted.day:
        units = [unit for unit in units if unit.day <= wanted.day <= unit.last_day]
    else:
        units = [
            unit
            for unit in units
            if not unfinished.rests(tried.get((unit.chat, unit.day)), unit.source_ids, nightly=wanted.nightly)
        ]

    # An owner's days that were never tried go first. Owners take turns, the longest wait first.
    units.sort(key=lambda unit: (last.tried_at if (last := tried.get((unit.chat, unit.day))) else NEVER, unit.day))
    theirs = bulk.among(Compaction.chat, {unit.chat for unit in units})
    newest = select(Compaction.chat, func.max(Compaction.created_at)).where(theirs).group_by(Compaction.chat)
    served = dict(db.tuples(newest))
    places: Counter[str] = Counter()
    turns = []
    for unit in units:
        if (place := places[unit.chat]) < wanted.cycles * s.compact_batch_size:
            turns.append((place, served.get(unit.chat, NEVER), unit.day, unit))
        places[unit.chat] += 1
    return [Planned(unit, place // s.compact_batch_size) for place, _, _, unit in sorted(turns)]


def owe(db: Db, run_id: int, days: list[Planned], *, replacing: bool) -> None:
    """With `replacing`, each day names the compactions that hold its rows now."""
    holders: dict[int, int] = {}
    if replacing:
        taken = bulk.among(Source.diary_id, (row for unit, _ in days for row in unit.source_ids))
        holders = dict(db.tuples(select(Source.diary_id, Source.compaction_id).where(taken)))
    columns = [Day.chat, Day.day, Day.last_day, Day.tag, Day.source_ids, Day.cycle, Day.replaces]
    owed = [(*unit, cycle, sorted({holders[row] for row in unit.source_ids if row in holders})) for unit, cycle in days]
    db.run(bulk.insert(columns, owed, {Day.run_id: run_id, Day.created_at: db.now, Day.due_at: db.now}))


def _days(rows: list[DiaryRow]) -> list[Unit]:
    return [Unit(chat, day, day, None, sorted(r.id for r in some)) for (chat, day), some in diary.by_day(rows).items()]


def _clusters(db: Db, rows: list[DiaryRow]) -> list[Unit]:
    s = settings()
    tags = dict(db.tuples(select(DiaryEntry.id, DiaryEntry.context_tags)))
    tagged = [clusters.Tagged(row.id, row.chat, row.day, clusters.read_tags(tags.get(row.id))) for row in rows]
    found = clusters.cluster(
        tagged, window_days=s.compact_window_days, min_size=s.compact_min_cluster_size, max_size=s.compact_batch_size
    )
    return [Unit(c.rows[0].chat, c.rows[0].day, c.rows[-1].day, c.tag, [row.id for row in c.rows]) for c in found]
