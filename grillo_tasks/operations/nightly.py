"""The nightly pass on demand, for the API and the page: its state, starting it and cancelling it."""

from contextlib import closing
from typing import Any

from sqlalchemy.exc import DBAPIError

from grillo_tasks import queues
from grillo_tasks.beats.compaction import diary, passes
from grillo_tasks.operations import beats
from grillo_tasks.settings import GrilloError, settings
from grillo_tasks.store.db import Db

_DISABLED = "compaction is disabled: GRILLO_COMPACT_ENABLED is false"


def require_service() -> None:
    """Raise a GrilloError unless a pass could run."""
    if not settings().compact_enabled:
        raise GrilloError(_DISABLED)
    beats.require_workers("celery", "grillo.memory")


def start(*, dry_run: bool) -> dict[str, Any]:
    """Gives `started`, with the `run_id` or the `reason`, as soon as the pass has opened."""
    require_service()
    opened = beats.call("grillo.compact_now", "grillo.memory", dry_run=dry_run, cycles=settings().compact_cycles)
    if opened.get("reason") == "disabled":
        raise GrilloError(f"{_DISABLED} on the workers")
    return {key: opened[key] for key in ("started", "run_id", "reason") if key in opened}


def cancel() -> bool:
    """False if no pass is open."""
    cancelled = passes.cancel()
    queues.hand_over_passes()
    return cancelled


def preview(db: Db, within_ms: int = 0) -> dict[str, int] | None:
    """None when the archive cannot be read, or when counting takes longer than a `within_ms` that is given."""
    try:
        with closing(db.connection.begin_nested()):  # Rolled back, which ends both timeouts.
            db.run("SET LOCAL lock_timeout = '2s'; SET LOCAL statement_timeout = :ms", ms=within_ms)
            return diary.preview(db)
    except DBAPIError as error:
        if error.connection_invalidated:
            raise
        return None
