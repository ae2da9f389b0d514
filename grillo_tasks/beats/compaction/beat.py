"""Compaction's declaration."""

from collections.abc import Iterator

from grillo_tasks.beats.compaction import passes, unfinished
from grillo_tasks.beats.compaction.day import compact_day
from grillo_tasks.beats.compaction.fold import fold
from grillo_tasks.beats.compaction.report import report, results
from grillo_tasks.beats.declaration import Beat, Summary
from grillo_tasks.beats.timing import Nightly
from grillo_tasks.cortex import fleet, models
from grillo_tasks.jobs.owed import Ledger
from grillo_tasks.settings import settings
from grillo_tasks.store.db import Db
from grillo_tasks.store.ledgers import Day
from grillo_tasks.text.counting import some

DAYS = Ledger(
    Day,
    label="Days",
    task="grillo.compact_day",
    queue="grillo.memory",
    handle=compact_day,
    lanes=lambda: fleet.lanes(models.memory()),
)


def _gist(run: Summary) -> str:
    return f"{run['persisted']:,} of {some(run['planned'], 'day')} {'would be ' if run['dry_run'] else ''}compacted"


def _problems(db: Db) -> Iterator[str]:
    yield from passes.problems(db)
    yield from unfinished.problems(db)


BEAT = Beat(
    name=passes.BEAT_NAME,
    task="grillo.compact_nightly",
    enabled=lambda: settings().compact_enabled,
    timing=lambda: Nightly(settings().compact_time),
    scan=passes.compact_nightly,
    other_tasks={"grillo.compact_now": passes.compact_now},
    gist=_gist,
    ledgers=[DAYS],
    tidy=passes.tidy,
    housekeep=lambda: {"folded": fold()},
    result=lambda db, run: report(db, run) | {"results": results(db, run, with_text=False)},
    problems=_problems,
)
