"""Deleting Grillo's own old records. It never touches the host's tables, or what a restore needs."""

from datetime import timedelta

from sqlalchemy import any_, delete, func, literal_column, select

from grillo_tasks.settings import settings
from grillo_tasks.store.db import transaction
from grillo_tasks.store.declared import OwnRow, own_tables

KEEP = timedelta(days=30)
BATCH = 10_000


def prune() -> int:
    """Gives the number of rows deleted. Each table says which of its rows may go."""
    s = settings()
    # The gates count on sent messages for as long as any of their windows reaches back.
    keep = timedelta(days=1) + max(
        KEEP,
        timedelta(days=s.observer_activity_window_days),
        timedelta(hours=s.outreach_group_gap_hours),
        timedelta(minutes=s.failure_recovery_window_min),
        timedelta(seconds=s.observer_self_window),
    )
    return sum(_prune(table, keep) for table in own_tables())


def _prune(table: type[OwnRow], keep: timedelta) -> int:
    place = literal_column("ctid")  # type: ignore[var-annotated]
    deleted = 0
    while True:
        with transaction() as db:
            if (old := table.prunable(db.now - keep, db.now)) is None:
                return 0
            some = select(place).select_from(table).where(old).limit(BATCH).with_for_update(skip_locked=True)
            count = db.run(delete(table).where(place == any_(func.array(some.correlate(None).scalar_subquery()))))
        deleted += count
        if count < BATCH:
            return deleted
