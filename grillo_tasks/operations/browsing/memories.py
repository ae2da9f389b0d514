"""The memories that Grillo wrote, in the order of their days, each beside its source."""

import re
from dataclasses import dataclass
from datetime import date

from sqlalchemy import ColumnElement, and_, exists, func, or_, select, true

from grillo_tasks.beats.compaction.diary import SHARED
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.operations.browsing import people
from grillo_tasks.operations.listings import Item, Page
from grillo_tasks.store.db import Column, Db
from grillo_tasks.store.host_tables import ArchivedEntry, DiaryEntry, StoredMemory
from grillo_tasks.store.tables import Compaction, Source

_DATE = re.compile(r"\d{4}(-\d\d){0,2}")
_WITH_TEXT = select(Compaction, StoredMemory.content).outerjoin(StoredMemory, StoredMemory.id == Compaction.memory_id)


@dataclass(frozen=True)
class Wanted:
    """What is empty matches every memory."""

    search: str = ""
    """Each word is the start of a date, or a part of the owner's name or path, of the memory or of its source."""
    path: str = ""
    shared: bool = False
    run: int | None = None
    month: str = ""
    """As in 2026-03."""
    restored: bool = False


def listed(db: Db, wanted: Wanted, start: int, limit: int, *, chars: int) -> tuple[Page, dict[date, int]]:
    """A page of those that match, the newest day first, and how many would match in each month."""
    test, month = _test(wanted), func.to_char(Compaction.day, "YYYY-MM")
    counts = db.tuples(_WITH_TEXT.with_only_columns(month, func.count()).where(test).group_by(month))
    found = _WITH_TEXT.with_only_columns(Compaction.id).where(test, month == wanted.month if wanted.month else true())
    ids = db.column(found.order_by(Compaction.day.desc(), Compaction.id.desc()).offset(start).limit(limit + 1))
    items = [item for compaction_id in ids[:limit] if (item := find(db, compaction_id, chars=chars))]
    months = {date.fromisoformat(f"{name}-01"): count for name, count in sorted(counts, reverse=True)}
    return Page(items, start + limit if len(ids) > limit else None), months


def find(db: Db, compaction_id: int, *, chars: int) -> Item | None:
    """With the first `chars` characters of its day."""
    for row in db.tuples(_WITH_TEXT.where(Compaction.id == compaction_id)):
        return row._asdict() | _source(db, compaction_id, chars)
    return None


def count(db: Db) -> int:
    """Those that stand: neither restored nor deleted."""
    return db.one(_WITH_TEXT.with_only_columns(func.count(StoredMemory.id)).where(Compaction.restored_at.is_(None)))


def _test(wanted: Wanted) -> ColumnElement[bool]:
    tests = [_word_test(word) for word in wanted.search.split()[: people.MAX_WORDS]]
    if wanted.path or wanted.shared:
        tests.append(Compaction.chat == (chat_key(wanted.path) or SHARED))
    if wanted.run:
        tests.append(Compaction.run_id == wanted.run)
    if wanted.restored:
        tests.append(Compaction.restored_at.is_not(None))
    return and_(true(), *tests)


def _word_test(word: str) -> ColumnElement[bool]:
    def holds(*columns: Column) -> ColumnElement[bool]:
        return or_(*(column.icontains(word, autoescape=True) for column in columns))

    its_row = Source.compaction_id == Compaction.id
    on_that_date = exists().where(its_row, func.to_char(Source.day, "YYYY-MM-DD").startswith(word, autoescape=True))
    if _DATE.fullmatch(word) and "-" in word:
        return on_that_date
    in_the_archive = exists().where(
        its_row, ArchivedEntry.id == Source.archive_id, holds(ArchivedEntry.content, ArchivedEntry.personal_thought)
    )
    found = Compaction.chat.in_(people.matching(word)) | holds(StoredMemory.content) | in_the_archive
    return found | on_that_date if _DATE.fullmatch(word) else found


def _source(db: Db, compaction_id: int, chars: int) -> Item:
    """The day's rows are in the archive, or for a day that was kept raw, in the diary."""
    sources = db.rows(select(Source).where(Source.compaction_id == compaction_id))
    places = {
        ArchivedEntry: [source.archive_id for source in sources if source.archive_id is not None],
        DiaryEntry: [source.diary_id for source in sources if source.archive_id is None],
    }
    rows = sorted(
        (at, "\n---\n".join(filter(None, (content, thought))))
        for table, ids in places.items()
        for at, content, thought in db.tuples(
            select(table.created_at, table.content, table.personal_thought).where(table.id.in_(ids))
        )
    )
    return {
        "kept_raw": not places[ArchivedEntry],
        "missing": len(sources) - len(rows),
        "source_chars": sum(len(text) for _, text in rows),
        "source": "\n---\n".join(text for _, text in rows)[:chars],
    }
