"""A pass's summary, while it runs and after."""

from collections import Counter
from typing import Any

from sqlalchemy import Select, func, select

from grillo_tasks.beats.declaration import Summary
from grillo_tasks.store.db import Db
from grillo_tasks.store.ledgers import Day
from grillo_tasks.store.statuses import Status
from grillo_tasks.store.tables import Run

MAX_RESULTS = 5_000
"""A summary counts every day, and lists this many."""

_NOTHING = "no day is waiting: there is none, or each is covered, restored, resting, too young or in no cluster"

ERRORS = (Status.WRITE_FAILED, Status.MODEL_UNAVAILABLE)
UNCHANGED = (Status.KEPT_RAW, Status.ANCHORS_FAILED, Status.NO_COMPRESSION, Status.UNPARSEABLE, Status.DECLINED)


def report(db: Db, run: Run) -> Summary:
    """The counters. Those of a finished pass are stored with it."""
    if run.finished_at:
        return dict(run.summary)
    before_the_last_cycle = (Day.cycle + 1 < run.summary.get("cycles", 1)) & (Day.attempt > 0)
    rows = db.tuples(
        select(Day.status, func.count(), func.count().filter(before_the_last_cycle), func.sum(Day.model_calls))
        .where(Day.run_id == run.id)
        .group_by(Day.status)
    )
    outcomes = Counter({str(status): days for status, days, _, _ in rows})
    return {
        "started": True,
        "run_id": run.id,
        "dry_run": run.dry_run,
        "planned": outcomes.total(),
        "considered": outcomes.total() - outcomes[Status.PENDING] - outcomes[Status.CANCELLED],
        "persisted": outcomes[Status.PERSISTED],
        "left_unchanged": sum(outcomes[name] for name in UNCHANGED),
        "errors": sum(outcomes[name] for name in ERRORS),
        "skipped_covered": run.summary.get("skipped_covered", 0),
        "skipped_failed": sum(early for status, _, early, _ in rows if status in (*ERRORS, *UNCHANGED)),
        "covered_total": 0,
        "model_calls": sum(calls for _, _, _, calls in rows),
        "moved_rows": run.summary.get("moved_rows", []),
        "archive_unreadable": run.summary.get("archive_unreadable", False),
        "outcomes": dict(outcomes),
        "error": run.error,
        "note": None if outcomes or run.error else _NOTHING,
    }


def settled_days(run_id: int) -> Select[Day]:
    return (
        select(Day).where(Day.run_id == run_id, Day.status.not_in([Status.PENDING, Status.CANCELLED])).order_by(Day.id)
    )


def results(db: Db, run: Run, *, with_text: bool) -> list[dict[str, Any]]:
    """Each settled day. `with_text` adds what can quote the diary, which must stay out of task results."""
    return [
        {
            "day": day.day.isoformat(),
            "last_day": day.last_day.isoformat(),
            "chat": day.chat or None,
            "status": day.status,
            "model": day.model,
            "source_chars": day.source_chars,
            "summary_chars": day.summary_chars,
            **({"detail": day.detail} if with_text else {}),
            **({"memory_content": day.memory_content} if with_text and run.dry_run else {}),
        }
        for day in db.rows(settled_days(run.id).limit(MAX_RESULTS))
    ]
