"""Compaction, for an operator: starting a pass, its state, cancelling it and undoing it."""

from datetime import date
from typing import Any

from sqlalchemy import ColumnElement, select

from grillo_tasks.beats import results
from grillo_tasks.beats.compaction import diary, passes, report, restore
from grillo_tasks.beats.compaction.beat import BEAT, DAYS
from grillo_tasks.beats.declaration import Summary
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.operations import beats, patience
from grillo_tasks.settings import GrilloError, settings
from grillo_tasks.store.db import Db
from grillo_tasks.store.tables import Compaction, Run

_DISABLED = "compaction is disabled: GRILLO_COMPACT_ENABLED is false"


def require_service() -> None:
    """Raise a GrilloError unless a pass could run."""
    if not BEAT.enabled():
        raise GrilloError(_DISABLED)
    beats.require_workers("celery", DAYS.queue)


def open_pass(dry_run: bool, cycles: int | None = None, **only: object) -> Summary:
    """By default, as large a pass as the night's. It answers as soon as the pass has opened, or was refused."""
    return beats.call(
        "grillo.compact_now", [DAYS.queue], dry_run=dry_run, cycles=cycles or settings().compact_cycles, **only
    )


def start(*, dry_run: bool) -> dict[str, Any]:
    """For the API and the page. Gives `started`, with the `run_id` or the `reason`."""
    require_service()
    opened = open_pass(dry_run)
    if opened.get("reason") == "disabled":
        raise GrilloError(f"{_DISABLED} on the workers")
    return {key: opened[key] for key in ("started", "run_id", "reason") if key in opened}


def cancel() -> bool:
    """False if no pass is open."""
    cancelled = passes.cancel()
    results.hand_over()
    return cancelled


def preview(db: Db, within_ms: int = 0) -> dict[str, int] | None:
    """None when the archive cannot be read, or when reading takes longer than a `within_ms` that is given."""
    return patience.within(db, within_ms, lambda db: diary.preview(diary.rows(db)))


def find_pass(db: Db, run_id: int | None = None) -> Run | None:
    """That pass, or the newest."""
    newest = select(Run).where(Run.beat == BEAT.name).order_by(Run.id.desc()).limit(1)
    return db.row(newest if run_id is None else newest.where(Run.id == run_id))


def summary(db: Db, run: Run) -> Summary:
    """The counters and each day's result, with the text that a task's result leaves out."""
    return report.report(db, run) | {"results": report.results(db, run, with_text=True)}


def restore_day(db: Db, day: date, path: str | None) -> dict[str, Any]:
    """With no `path`, the shared diary's day."""
    if done := _restore(db, restore.of_day(day, [chat_key(path) if path else diary.SHARED])):
        return done
    owners = select(Compaction.chat).where(restore.of_day(day, None), Compaction.restored_at.is_(None))
    other = None if path else db.value(owners.limit(1))
    hint = f"; for a chat's own day, add --chat, as in --chat {other}" if other else ""
    raise GrilloError(f"Grillo holds no memory of {day} for {path or 'the shared diary'}{hint}")


def restore_memory(db: Db, compaction_id: int) -> bool:
    """That memory alone, though its day may have others. False if it no longer stands."""
    return _restore(db, Compaction.id == compaction_id) is not None


def restore_run(db: Db, run_id: int) -> dict[str, Any]:
    if (run := find_pass(db, run_id)) and not run.finished_at:
        raise GrilloError(f"run {run_id} is still going; wait for it, or use `grillo compact --cancel`")
    if done := _restore(db, Compaction.run_id == run_id):
        return done
    raise GrilloError(f"Grillo holds no memory that run {run_id} wrote")


def _restore(db: Db, which: ColumnElement[bool]) -> dict[str, Any] | None:
    """None if there is no such memory."""
    moved, undone = restore.moved_rows(db, which), restore.restore(db, which)
    if moved and not undone:
        raise GrilloError(f"{'; '.join(moved)}. Nothing was restored, and the memory stays")
    days = [{"day": row.day, "last_day": row.last_day, "chat": row.chat or None} for row in undone]
    return {"restored": len(days), "days": days, "moved_rows": moved} if undone else None
