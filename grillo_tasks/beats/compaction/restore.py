"""Undoing compaction: the rows go back whole, and their memory goes."""

from datetime import date

from grillo_tasks.beats.compaction import sources
from grillo_tasks.chats import records as chats
from grillo_tasks.settings import GrilloError
from grillo_tasks.store import host
from grillo_tasks.store.db import Db, Row

_OF_DAY = """
    (:chat IS NULL OR chat = :chat) AND :day BETWEEN day AND last_day
    AND EXISTS (SELECT FROM grillo.sources WHERE compaction_id = compactions.id AND sources.day = :day)
"""


def restore_day(db: Db, day: date, chat: str | None) -> list[Row]:
    """Restore the day, with the whole of any cluster that holds a row of it. With no `chat`, every owner's."""
    return _restore(db, _OF_DAY, day=day, chat=chat)


def restore_run(db: Db, run_id: int) -> list[Row]:
    return _restore(db, "run_id = :run_id", run_id=run_id)


def reopen(db: Db, day: date, chat: str | None) -> None:
    """Make a day raw, and free to be compacted again."""
    restore_day(db, day, chat)
    db.run(f"DELETE FROM grillo.compactions WHERE restored_at IS NOT NULL AND {_OF_DAY}", day=day, chat=chat)


def _restore(db: Db, where: str, **values: object) -> list[Row]:
    """Gives the `chat`, `day` and `last_day` of each memory that was undone. All are, or none."""
    chats.hold_off_forgetting(db)
    undone = db.rows(
        f"UPDATE grillo.compactions SET restored_at = now() WHERE restored_at IS NULL AND {where} RETURNING *", **values
    )
    ids = [compaction.id for compaction in undone]
    for source in db.rows(
        "SELECT * FROM grillo.sources WHERE compaction_id = ANY(:ids) AND archive_id IS NOT NULL", ids=ids
    ):
        _put_back(db, source)
    db.run(
        """
        UPDATE grillo.sources SET restored = true, archive_id = NULL, extra = '{}' WHERE compaction_id = ANY(:ids);
        DELETE FROM memories WHERE id = ANY(:memories) AND source = 'compaction';
        DELETE FROM archived_memories WHERE id = ANY(:indexes)
        """,
        ids=ids,
        memories=[compaction.memory_id for compaction in undone],
        indexes=[compaction.index_id for compaction in undone],
    )
    return sorted(undone, key=lambda compaction: (compaction.day, compaction.chat))


def _put_back(db: Db, source: Row) -> None:
    copies = sources.read(db, "ai_diary_archive", [source.archive_id], lock=True)
    if not copies:
        raise GrilloError(f"{source.day}: its row {source.archive_id} is gone from the archive. Nothing was restored")
    row = host.of(db).fit("ai_diary", copies[0] | source.extra | {"id": source.diary_id})
    if db.insert("ai_diary", row, unless_taken=True) is None:
        raise GrilloError(f"{source.day}: the diary has another row {source.diary_id} by now. Nothing was restored")
    db.run("DELETE FROM ai_diary_archive WHERE id = :id", id=source.archive_id)
