"""Lists, a page at a time. A page ends with the key at which the next one starts."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, func, select, true

from grillo_tasks.beats.compaction.report import settled_days
from grillo_tasks.chats import records
from grillo_tasks.chats.paths import chat_key, paths_of
from grillo_tasks.store.db import Column, Db
from grillo_tasks.store.host_tables import HistoryLine
from grillo_tasks.store.ledgers import Day
from grillo_tasks.store.statuses import Status
from grillo_tasks.store.tables import Compaction, Run, Source

Item = dict[str, Any]


class Page(NamedTuple):
    items: list[Item]
    next: int | str | None
    """None on the last page."""


def lines(
    db: Db,
    path: str,
    after: int | datetime,
    limit: int,
    *,
    before: int | datetime | None = None,
    newest_first: bool = False,
) -> Page:
    """A chat's lines in the order they were stored, or its reverse, between history ids or times."""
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
    if before:
        found = found.where(place < before if isinstance(before, int) else HistoryLine.created_at < before)
    found = found.order_by(place.desc() if newest_first else place)
    return paged(map(_line, db.rows(found.limit(limit + 1))), limit)


def runs(db: Db, beat: str | None, before: int | None, limit: int) -> Page:
    found = newest(select(Run), Run.id, before, limit).where(_equal(Run.beat, beat))
    return paged(map(shown_run, db.rows(found)), limit)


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


def days(db: Db, run_id: int, start: int, limit: int) -> Page:
    """The days that a pass has settled: those that were not compacted, then the others, each the newest first.

    Only a dry run's have `memory_content`, and only a real one's a `memory`.
    """
    of_the_day = (Compaction.run_id == Day.run_id) & (Compaction.chat == Day.chat)
    its_first_row = (Source.compaction_id == Compaction.id) & (Source.diary_id == Day.source_ids[1])
    memory = select(Compaction.id).where(of_the_day, its_first_row).scalar_subquery().label("memory")
    found = settled_days(run_id).order_by(None).order_by(Day.status == Status.PERSISTED, Day.day.desc(), Day.id)
    rows = [row._asdict() for row in db.tuples(found.add_columns(memory).offset(start).limit(limit + 1))]
    return Page(rows[:limit], start + limit if len(rows) > limit else None)


def _line(line: HistoryLine) -> Item:
    return {
        "id": line.id,
        "interface_path": line.interface_path,
        "sender_id": line.sender_id,
        "sender_name": line.sender_name,
        "text": line.message_text,
        "created_at": line.created_at,
    }


def newest[*Ts](rows: Select[*Ts], key: Column, before: int | None, limit: int) -> Select[*Ts]:
    return rows.where(true() if before is None else key < before).order_by(key.desc()).limit(limit + 1)


def _equal(column: Column, value: object) -> ColumnElement[bool]:
    """None is any value."""
    return true() if value is None else column == value


def paged(found: Iterable[Item], limit: int) -> Page:
    """`found` holds one item more than the limit, if there is another page."""
    items = list(found)
    return Page(items[:limit], items[limit - 1]["id"] if len(items) > limit else None)
