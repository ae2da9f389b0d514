"""GRILLO_DAILY_TOKENS: what the fleet has spent on all its models since midnight in Grillo's zone."""

from datetime import datetime, time, timedelta

from grillo_tasks.cortex.errors import Unavailable
from grillo_tasks.settings import settings
from grillo_tasks.store import host, state
from grillo_tasks.store.db import Db
from grillo_tasks.store.state import Key


class OverBudget(Unavailable):
    """No call was made, and none will be until `retry_after` has passed."""


def count(db: Db, tokens: int) -> None:
    db.lock("tokens")
    state.put(db, Key.TOKENS_TODAY, {"day": _now(db).date().isoformat(), "tokens": _spent(db) + tokens})


def used_up(db: Db) -> OverBudget | None:
    """The error that work other than an owed reply gets today, if any."""
    if not (allowed := settings().daily_tokens) or _spent(db) < allowed:
        return None
    midnight = datetime.combine(_now(db).date() + timedelta(days=1), time(), _now(db).tzinfo)
    reason = f"today's {allowed:,} tokens (GRILLO_DAILY_TOKENS) are spent, so all but owed replies wait for tomorrow"
    return OverBudget(reason, retry_after=(midnight - db.now).total_seconds())


def _spent(db: Db) -> int:
    kept = state.get(db, Key.TOKENS_TODAY)
    return int(kept["tokens"]) if kept and kept["day"] == _now(db).date().isoformat() else 0


def _now(db: Db) -> datetime:
    return db.now.astimezone(host.of(db).zone)
