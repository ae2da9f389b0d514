"""Compaction, for an operator: the state of a pass, and undoing one."""

from datetime import date
from typing import Any

from grillo_tasks.beats.compaction import diary, restore
from grillo_tasks.beats.compaction.report import report, results
from grillo_tasks.beats.runs import Summary
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.settings import GrilloError
from grillo_tasks.store.db import Db, Row


def find_pass(db: Db, run_id: int | None = None) -> Row | None:
    """That pass, or the newest."""
    sql = "SELECT * FROM grillo.runs WHERE beat = 'compaction' AND (:id IS NULL OR id = :id) ORDER BY id DESC LIMIT 1"
    return db.row(sql, id=run_id)


def summary(db: Db, run: Row) -> Summary:
    """The counters and each day's result, with the text that a task's result leaves out."""
    return report(db, run) | {"results": results(db, run, with_text=True)}


def restore_day(db: Db, day: date, path: str | None) -> dict[str, Any]:
    """With no `path`, the shared diary's day."""
    if undone := restore.restore_day(db, day, chat_key(path) if path else diary.SHARED):
        return _restored(undone)
    sql = (
        "SELECT chat FROM grillo.compactions WHERE :day BETWEEN day AND last_day AND restored_at IS NULL AND chat <> ''"
    )
    other = None if path else db.value(f"{sql} LIMIT 1", day=day)
    hint = f"; for a chat's own day, add --chat, as in --chat {other}" if other else ""
    raise GrilloError(f"Grillo holds no memory of {day} for {path or 'the shared diary'}{hint}")


def restore_run(db: Db, run_id: int) -> dict[str, Any]:
    if (run := find_pass(db, run_id)) and not run.finished_at:
        raise GrilloError(f"run {run_id} is still going; wait for it, or use `grillo compact --cancel`")
    if undone := restore.restore_run(db, run_id):
        return _restored(undone)
    raise GrilloError(f"Grillo holds no memory that run {run_id} wrote")


def _restored(undone: list[Row]) -> dict[str, Any]:
    days = [{"day": row.day, "last_day": row.last_day, "chat": row.chat or None} for row in undone]
    return {"restored": len(days), "days": days}
