"""Housekeeping: Grillo's own old records. It never touches the host's tables, or what a restore needs."""

from datetime import timedelta

from grillo_tasks.jobs import tallies
from grillo_tasks.jobs.owed import DAYS, DRAFTS, OUTBOX, REPLIES
from grillo_tasks.settings import settings
from grillo_tasks.store.db import transaction

KEEP = timedelta(days=30)
BATCH = 10_000


def prune() -> int:
    """Gives the number of rows deleted."""
    s = settings()
    # The gates count on sent messages for as long as any of their windows reaches back.
    keep = timedelta(days=1) + max(
        KEEP,
        timedelta(days=s.observer_activity_window_days),
        timedelta(hours=s.outreach_group_gap_hours),
        timedelta(minutes=s.failure_recovery_window_min),
        timedelta(seconds=s.observer_self_window),
    )
    old = "settled_at < now() - :keep"
    newest_runs = "SELECT max(id) FROM grillo.runs GROUP BY beat, slot IS NULL"
    rules = {
        DRAFTS.name: old,
        OUTBOX.name: old,
        DAYS.name: old,
        REPLIES.name: f"{old} AND marked",
        "runs": f"finished_at < now() - :keep AND task_id IS NULL AND id NOT IN ({newest_runs})",
        "holds": "until < now() - interval '1 day'",
    }
    with transaction() as db:
        tallies.roll_up(db)
    deleted = 0
    for table, where in rules.items():
        count = BATCH
        while count == BATCH:
            with transaction() as db:
                some = f"SELECT ctid FROM grillo.{table} WHERE {where} LIMIT {BATCH} FOR UPDATE SKIP LOCKED"
                count = db.run(f"DELETE FROM grillo.{table} WHERE ctid = ANY(ARRAY({some}))", keep=keep).rowcount
            deleted += count
    return deleted
