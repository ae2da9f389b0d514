"""Lists, a page at a time. A page ends with the key at which the next one starts, so none costs more than the first."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, func, select, true

from grillo_tasks.beats.compaction.report import settled_days
from grillo_tasks.chats import records
from grillo_tasks.chats.paths import chat_key, paths_of
from grillo_tasks.operations import messages
from grillo_tasks.store.db import Column, Db, Ts
from grillo_tasks.store.host_tables import ArchivedEntry, DiaryEntry, HistoryLine, StoredMemory
from grillo_tasks.store.ledgers import Day, Message
from grillo_tasks.store.tables import Compaction, Run, Source

Item = dict[str, Any]


class Page(NamedTuple):
    items: list[Item]
    next: int | str | None
    """None on the last page."""


def lines(db: Db, path: str, after: int | datetime, limit: int) -> Page:
    """A chat's lines in the order they were stored, after a history id or a time."""
    chat = chat_key(path)
    # Whoever adds a line holds this lock. Without it, a reader could pass an id that is not committed yet.
    if records.find(db, chat):
        records.lock(db, chat)
    # Adding 0 keeps the planner from walking the whole primary key in search of this chat.
    place = HistoryLine.id + 0
    found = select(HistoryLine).where(
        HistoryLine.interface_path.in_(paths_of(db, chat)),
        place > after if isinstance(after, int) else HistoryLine.created_at > after,
    )
    return _page(map(_line, db.rows(found.order_by(place).limit(limit + 1))), limit)


def runs(db: Db, beat: str | None, before: int | None, limit: int) -> Page:
    found = _newest(select(Run), Run.id, before, limit).where(_equal(Run.beat, beat))
    return _page(map(shown_run, db.rows(found)), limit)


def shown_run(run: Run) -> Item:
    return {
        "id": run.id,
        "beat": run.beat,
        "scheduled": run.slot is not None,
        "dry_run": run.dry_run,
        "started_at": run.started_at,
        "finished_at": run.finished_at,
        "ending": run.ending,
        "error": run.error,
        "summary": {key: value for key, value in run.summary.items() if key != "chats"},
    }


def run_counts(db: Db, since: datetime) -> Counter[tuple[str, bool]]:
    """How many real runs have finished since then, by their beat and whether they failed."""
    failed = Run.error.is_not(None)
    counts = (
        select(Run.beat, failed, func.count()).where(Run.finished_at > since, ~Run.dry_run).group_by(Run.beat, failed)
    )
    return Counter({(beat, bad): count for beat, bad, count in db.tuples(counts)})


def outbox(db: Db, status: str | None, path: str | None, before: int | None, limit: int) -> Page:
    found = _newest(select(Message), Message.id, before, limit)
    found = found.where(_equal(Message.status, status), _equal(Message.chat, path and chat_key(path)))
    return _page(map(messages.shown, db.rows(found)), limit)


def days(db: Db, run_id: int, after: int, limit: int) -> Page:
    """The days that a pass has settled. Only a dry run's have `memory_content`."""
    return _page(
        (row._asdict() for row in db.tuples(settled_days(run_id).where(Day.id > after).limit(limit + 1))), limit
    )


def memories(
    db: Db, before: int | None, limit: int, *, chars: int, chat: str | None = None, id: int | None = None
) -> Page:
    """The memories that Grillo wrote, each with the first `chars` characters of its day."""
    written = select(Compaction, StoredMemory.content).outerjoin(StoredMemory, StoredMemory.id == Compaction.memory_id)
    written = written.where(Compaction.restored_at.is_(None), Compaction.memory_id.is_not(None))
    written = written.where(_equal(Compaction.chat, chat), _equal(Compaction.id, id))
    page = _page((row._asdict() for row in db.tuples(_newest(written, Compaction.id, before, limit))), limit)
    return Page([item | _source(db, item["id"], chars) for item in page.items], page.next)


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


def _line(line: HistoryLine) -> Item:
    return {
        "id": line.id,
        "interface_path": line.interface_path,
        "sender_id": line.sender_id,
        "sender_name": line.sender_name,
        "text": line.message_text,
        "created_at": line.created_at,
    }


def _newest(rows: Select[*Ts], key: Column, before: int | None, limit: int) -> Select[*Ts]:
    return rows.where(true() if before is None else key < before).order_by(key.desc()).limit(limit + 1)


def _equal(column: Column, value: object) -> ColumnElement[bool]:
    """None is any value."""
    return true() if value is None else column == value


def _page(found: Iterable[Item], limit: int) -> Page:
    """`found` holds one item more than the limit, if there is another page."""
    items = list(found)
    return Page(items[:limit], items[limit - 1]["id"] if len(items) > limit else None)
