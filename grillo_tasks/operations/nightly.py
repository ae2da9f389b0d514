"""The nightly pass on demand, for the API and the page: its state, starting it and cancelling it."""

from typing import Any

from sqlalchemy.exc import DBAPIError

from grillo_tasks import queues
from grillo_tasks.compaction import diary, passes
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


def preview(db: Db) -> dict[str, int] | None:
    """None when the archive cannot be read, which is just when a pass's summary has most to say."""
    try:
        with db.connection.begin_nested():
            db.run("SET LOCAL lock_timeout = '2s'")
            return diary.preview(db)
    except DBAPIError as error:
        if error.connection_invalidated:
            raise
        return None
