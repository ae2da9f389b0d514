"""A pass's summary, while it runs and after."""

from collections import Counter
from typing import Any

from grillo_tasks.beats.runs import Summary
from grillo_tasks.store.db import Db, Row

MAX_RESULTS = 5_000
"""A summary counts every day, and lists this many."""

_NOTHING = "no day is waiting: there is none, or each is covered, restored, too young or in no cluster"

ERRORS = ("write_failed", "model_unavailable")
UNCHANGED = ("kept_raw", "anchors_failed", "no_compression", "unparseable", "declined")


def report(db: Db, run: Row) -> Summary:
    """The counters. Those of a finished pass are stored with it."""
    if run.finished_at:
        return dict(run.summary)
    rows = db.rows(
        """
        SELECT status, count(*) AS days, count(*) FILTER (WHERE cycle + 1 < :cycles AND attempt > 0) AS early,
               sum(model_calls) AS calls
        FROM grillo.days WHERE run_id = :id GROUP BY status
        """,
        id=run.id,
        cycles=run.summary.get("cycles", 1),
    )
    outcomes = Counter({row.status: row.days for row in rows})
    return {
        "started": True,
        "run_id": run.id,
        "dry_run": run.dry_run,
        "planned": outcomes.total(),
        "considered": outcomes.total() - outcomes["pending"] - outcomes["cancelled"],
        "persisted": outcomes["persisted"],
        "left_unchanged": sum(outcomes[name] for name in UNCHANGED),
        "errors": sum(outcomes[name] for name in ERRORS),
        "skipped_covered": run.summary.get("skipped_covered", 0),
        "skipped_failed": sum(row.early for row in rows if row.status in (*ERRORS, *UNCHANGED)),
        "covered_total": 0,
        "model_calls": sum(row.calls for row in rows),
        "archive_unreadable": run.summary.get("archive_unreadable", False),
        "outcomes": dict(outcomes),
        "error": run.error,
        "note": None if outcomes or run.error else _NOTHING,
    }


def results(db: Db, run: Row, *, with_text: bool) -> list[dict[str, Any]]:
    """Each settled day. `with_text` adds what can quote the diary, which must stay out of task results."""
    text = f", detail {', memory_content' * run.dry_run}" if with_text else ""
    rows = db.rows(
        f"""
        SELECT day::text, last_day::text, nullif(chat, '') AS chat, status, source_chars, summary_chars {text}
        FROM grillo.days WHERE run_id = :id AND status NOT IN ('pending', 'cancelled') ORDER BY id LIMIT {MAX_RESULTS}
        """,
        id=run.id,
    )
    return [row._asdict() for row in rows]
