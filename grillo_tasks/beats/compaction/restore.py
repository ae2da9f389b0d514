"""Undoing compaction: the rows go back whole, and their memory goes."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from datetime import date

from sqlalchemy import ColumnElement, delete, exists, select, true, update

from grillo_tasks.beats.compaction import diary, sources
from grillo_tasks.chats import records
from grillo_tasks.settings import GrilloError
from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import ArchivedEntry, DiaryEntry, IndexEntry, StoredMemory
from grillo_tasks.store.tables import Compaction, Source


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
    """Gives each memory that was undone. All are, or none."""
    standing = Compaction.restored_at.is_(None) & which
    # A chat that is being forgotten is gone after this, or waits.
    records.lock_all(db, set(db.column(select(Compaction.chat).where(standing))) - {diary.SHARED})
    undone = db.rows(update(Compaction).where(standing).values({Compaction.restored_at: db.now}).returning(Compaction))
    their_rows = bulk.among(Source.compaction_id, (compaction.id for compaction in undone))
    for source in db.rows(select(Source).where(their_rows)):
        if source.archive_id is not None:
            _put_back(db, source, source.archive_id)
    db.run(update(Source).where(their_rows).values({Source.restored: True, Source.archive_id: None, Source.extra: {}}))
    memories = bulk.among(StoredMemory.id, (compaction.memory_id for compaction in undone))
    db.run(delete(StoredMemory).where(memories, StoredMemory.source == "compaction"))
    db.run(delete(IndexEntry).where(bulk.among(IndexEntry.id, (compaction.index_id for compaction in undone))))
    return sorted(undone, key=lambda compaction: (compaction.day, compaction.chat))


def _put_back(db: Db, source: Source, archive_id: int) -> None:
    copies = sources.read(db, ArchivedEntry, [archive_id], lock=True)
    if not copies:
        raise GrilloError(f"{source.day}: its row {archive_id} is gone from the archive. Nothing was restored")
    if not sources.add(db, DiaryEntry, copies[0] | source.extra | {"id": source.diary_id}):
        raise GrilloError(f"{source.day}: the diary has another row {source.diary_id} by now. Nothing was restored")
    db.run(delete(ArchivedEntry).where(ArchivedEntry.id == archive_id))
