"""Undoing compaction: the rows go back whole, and their memory goes."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from datetime import date
from enum import Enum

from sqlalchemy import ColumnElement, delete, exists, select, true, update

from grillo_tasks.beats.compaction import activity_links, diary, sources
from grillo_tasks.chats import records
from grillo_tasks.settings import GrilloError
from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import ArchivedEntry, DiaryEntry, IndexEntry, StoredMemory
from grillo_tasks.store.tables import Compaction, Source


class Moved(Enum):
    """What the host has done with an archived row. Each value ends a sentence for the operator."""

    UNARCHIVED = "was already back in the diary"
    DELETED = "was deleted from the archive, and cannot come back"
    ID_TAKEN = "stays in the archive, as the diary has another row with its id"


def of_day(day: date, owners: Collection[str] | None) -> ColumnElement[bool]:
    """The memories that hold a row of this day, clusters included. With no `owners`, everyone's."""
    holds_it = exists().where(Source.compaction_id == Compaction.id, Source.day == day)
    whose = true() if owners is None else bulk.among(Compaction.chat, owners)
    return whose & (Compaction.day <= day) & (Compaction.last_day >= day) & holds_it


def reopen(db: Db, which: ColumnElement[bool]) -> None:
    """Make the rows of these compactions raw, and free to be compacted again."""
    restore(db, which)
    db.run(delete(Compaction).where(Compaction.restored_at.is_not(None), which))


@contextmanager
def as_if_reopened(db: Db, which: ColumnElement[bool]) -> Iterator[None]:
    """Inside the block, the diary reads as it would after `reopen`. It is rolled back, so nobody else sees it."""
    with closing(db.connection.begin_nested()):
        reopen(db, which)
        yield


def restore(db: Db, which: ColumnElement[bool]) -> list[Compaction]:
    """Gives each memory that was undone. One with no row that can come back is all that is left of them, and stays."""
    standing = Compaction.restored_at.is_(None) & which
    # A chat that is being forgotten is gone after this, or waits.
    records.lock_all(db, set(db.column(select(Compaction.chat).where(standing))) - {diary.SHARED})
    db.run(select(Compaction.id).where(standing).order_by(Compaction.id).with_for_update())
    rows = _rows(db, which)
    back = [(source, moved) for source, moved in rows if moved in (None, Moved.UNARCHIVED)]
    for source, moved in back:
        if source.archive_id is not None and not moved:
            _put_back(db, source, source.archive_id)
        if source.activity_ids:
            activity_links.set_again(db, source.activity_ids, source.diary_id)
    undoing = update(Compaction).where(bulk.among(Compaction.id, {source.compaction_id for source, _ in back}))
    undone = db.rows(undoing.values({Compaction.restored_at: db.now}).returning(Compaction))
    their_rows = bulk.among(Source.compaction_id, (compaction.id for compaction in undone))
    db.run(update(Source).where(their_rows).values({Source.restored: True, Source.archive_id: None, Source.extra: {}}))
    memories = bulk.among(StoredMemory.id, (compaction.memory_id for compaction in undone))
    db.run(delete(StoredMemory).where(memories, StoredMemory.source == "compaction"))
    db.run(delete(IndexEntry).where(bulk.among(IndexEntry.id, (compaction.index_id for compaction in undone))))
    return sorted(undone, key=lambda compaction: (compaction.day, compaction.chat))


def moved_rows(db: Db, which: ColumnElement[bool]) -> list[str]:
    """A sentence for each row that a restore of these memories would not find where compaction left it."""
    return [f"{source.day}: diary row {source.diary_id} {moved.value}" for source, moved in _rows(db, which) if moved]


def _rows(db: Db, which: ColumnElement[bool]) -> list[tuple[Source, Moved | None]]:
    standing = select(Compaction.id).where(Compaction.restored_at.is_(None), which)
    rows = db.rows(select(Source).where(Source.compaction_id.in_(standing)).order_by(Source.day, Source.diary_id))
    ids = [row_id for row in rows if row.archive_id is not None for row_id in (row.diary_id, row.archive_id)]
    in_archive = set(db.column(select(ArchivedEntry.id).where(bulk.among(ArchivedEntry.id, ids)).with_for_update()))
    in_diary = set(db.column(select(DiaryEntry.id).where(bulk.among(DiaryEntry.id, ids))))

    def moved(row: Source) -> Moved | None:
        if row.archive_id is None:
            return None
        if row.archive_id in in_archive:
            return Moved.ID_TAKEN if row.diary_id in in_diary else None
        return Moved.UNARCHIVED if in_diary & {row.diary_id, row.archive_id} else Moved.DELETED

    return [(row, moved(row)) for row in rows]


def _put_back(db: Db, source: Source, archive_id: int) -> None:
    [copy] = sources.read(db, ArchivedEntry, [archive_id])
    if not sources.add(db, DiaryEntry, copy | source.extra | {"id": source.diary_id}):
        raise GrilloError(
            f"{source.day}: a unique rule of the diary refuses row {source.diary_id}. Nothing was restored"
        )
    db.run(delete(ArchivedEntry).where(ArchivedEntry.id == archive_id))
