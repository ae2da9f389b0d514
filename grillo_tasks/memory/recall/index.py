"""Keeping an owner's index up with its shelves, when a search needs it and at the cost of what has changed.

A chat that is never searched has no index. New rows go into a small segment, and small segments are joined as they pile
up, so a row is read a few times in all, and a search meets few segments. Whoever writes them holds the owner's lock.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from itertools import batched
from typing import NamedTuple

from sqlalchemy import bindparam, delete, func, insert, literal, select, union_all, update

from grillo_tasks.chats import records
from grillo_tasks.chats.catch_up import settled_id
from grillo_tasks.memory.recall.documents import Holder, Item, Statement
from grillo_tasks.memory.recall.packing import MAX_PASSAGES, pack
from grillo_tasks.memory.recall.passages import passages
from grillo_tasks.memory.recall.shelves import OWNER, SHARED, TABLES, VERSION, Rack, Shelf
from grillo_tasks.memory.recall.terms import RECIPE
from grillo_tasks.store import bulk
from grillo_tasks.store.host_tables import HistoryLine
from grillo_tasks.store.recall import Segment
from grillo_tasks.store.state import Key
from grillo_tasks.store.tables import Chat, StateEntry

BATCH_BYTES = 400_000
"""Of the rows that are indexed together. One change to any of them has them all read again."""
LOOSE_BYTES = 4_000
"""Up to so much of a chat's newest lines stays out of the index, and is read for each search."""
_ROW_BYTES = 40
"""What a row counts for, beyond its text."""

_BATCHES = select(Segment.shelf, Segment.recipe, Segment.last_id, Segment.checksum, Segment.size, Segment.since).where(
    Segment.chat == OWNER
)
_CAUGHT_UP_ID = select(StateEntry.value).where(StateEntry.key == Key.HISTORY_READ_ID).scalar_subquery()
_MARKS = select(Chat.unindexed_at, Chat.indexed_id, _CAUGHT_UP_ID).where(Chat.chat == OWNER)
# The time lets the history's index on path and time find a few lines of a long chat.
_LATER = (HistoryLine.created_at >= bindparam("since")) & (HistoryLine.id > bindparam("after_id"))
_INDEXED = _LATER & (HistoryLine.id <= bindparam("last_id"))
_LOOSE = _LATER | (HistoryLine.id > bindparam("unread_id"))


class Batch(NamedTuple):
    """The segments of one shelf that have one `last_id`."""

    last_id: int
    checksum: int
    size: int
    since: datetime


def keep_up(holder: Holder, shelves: Iterable[Shelf], in_view: Collection[int | None]) -> list[int]:
    """Bring these shelves' index up to date. Gives the ids of the lines that are too few to be indexed yet.

    The lines `in_view` are not searched, so they do not count among those.
    """
    shelves = tuple(filter(holder.rack.has, shelves))
    batches = _batches(holder)
    for shelf, checksum in holder.read(_checksums(holder.rack, shelves)):
        if (checksum or 0) != sum(batch.checksum for batch in batches[shelf]):
            _follow_rewritten_rows(holder, Shelf(shelf))
    return _follow_new_lines(holder, batches[Shelf.LINE], in_view) if Shelf.LINE in shelves else []


def lines_changed(holder: Holder, line_ids: Iterable[int]) -> None:
    """Index again the segments that hold these lines, which were edited or deleted. The caller holds the lock."""
    batches = _batches(holder)[Shelf.LINE]
    last_ids = [batch.last_id for batch in batches]
    for at in {bisect_left(last_ids, line_id) for line_id in line_ids} - {len(batches)}:
        after_id = last_ids[at - 1] if at else 0
        items = _lines_of(holder, batches[at : at + 1], after_id)
        _replace(holder, Shelf.LINE, batches[at : at + 1], items)


def _batches(holder: Holder) -> defaultdict[str, list[Batch]]:
    """By shelf, and then by id. An index that another release made is thrown away."""
    rows = holder.db.tuples(_BATCHES, owner=holder.owner)
    found: defaultdict[str, list[Batch]] = defaultdict(list)
    if any(row.recipe != RECIPE for row in rows):
        _lock(holder)
        holder.db.run(delete(Segment).where(Segment.chat == holder.owner))
        return found
    for row in sorted(set(rows)):
        found[row.shelf].append(Batch._make(row[2:]))
    return found


@cache
def _checksums(rack: Rack, shelves: tuple[Shelf, ...]) -> Statement:
    sums = (
        select(literal(shelf.value), func.sum(VERSION)).select_from(TABLES[shelf]).where(rack.holds(shelf))
        for shelf in shelves
        if shelf is not Shelf.LINE
    )
    return select(union_all(*sums).subquery())


def _follow_rewritten_rows(holder: Holder, shelf: Shelf) -> None:
    """A host may add, change or delete any diary row or memory at any time."""
    _lock(holder)
    batches = _batches(holder)[shelf]
    last_ids = [batch.last_id for batch in batches]
    groups: list[list[Item]] = [[] for _ in range(len(batches) + 1)]
    for item in holder.items(shelf):
        groups[bisect_left(last_ids, item.id)].append(item)
    *known, new = groups
    kept = len(batches) - _to_join(batches, new)
    for batch, items in zip(batches[:kept], known, strict=False):
        if batch.checksum != sum(item.version for item in items):
            _replace(holder, shelf, [batch], items)
    if new:
        # The newest row stands alone, as a host goes on adding to today's.
        _replace(holder, shelf, batches[kept:], [item for items in groups[kept:] for item in items][:-1])
        _replace(holder, shelf, [], new[-1:])


def _follow_new_lines(holder: Holder, batches: list[Batch], in_view: Collection[int | None]) -> list[int]:
    """A host only adds to its history, though with any times, and not always in the order of their ids."""
    db = holder.db
    loose, marked_too_early = _loose_lines(holder, batches)
    if _size(item for item in loose if item.id not in in_view) > LOOSE_BYTES or marked_too_early:
        _lock(holder)
        final_id, batches = settled_id(db), _batches(holder)[Shelf.LINE]
        loose, _ = _loose_lines(holder, batches)
        if _size(new := [item for item in loose if item.id <= final_id]) > LOOSE_BYTES:
            kept = len(batches) - _to_join(batches, new)
            joined = _lines_of(holder, batches[kept:], batches[kept - 1].last_id if kept else 0)
            _replace(holder, Shelf.LINE, batches[kept:], joined + new)
            loose = loose[len(new) :]
        marks = {Chat.unindexed_at: min((item.at for item in loose), default=None), Chat.indexed_id: final_id}
        db.run(update(Chat).where(Chat.chat == holder.owner).values(marks))
    return [item.id for item in loose if item.id not in in_view]


def _loose_lines(holder: Holder, batches: list[Batch]) -> tuple[list[Item], bool]:
    """The lines in no segment, and whether the chat's mark has many others read to find them."""
    if not batches:
        return holder.items(Shelf.LINE), False
    marks = holder.db.tuples(_MARKS, owner=holder.owner)
    if not marks:  # The chat's row is only ever deleted with its index.
        return [], False
    unindexed_at, indexed_id, caught_up_id = marks[0]
    last_id = batches[-1].last_id
    unread_id = max(last_id, indexed_id, caught_up_id or 0)
    loose = holder.items(Shelf.LINE, _LOOSE, since=unindexed_at, after_id=last_id, unread_id=unread_id)
    return loose, unindexed_at is not None and all(item.at > unindexed_at for item in loose)


def _lines_of(holder: Holder, batches: Sequence[Batch], after_id: int) -> list[Item]:
    if not batches:
        return []
    since = min(batch.since for batch in batches)
    return holder.items(Shelf.LINE, _INDEXED, since=since, after_id=after_id, last_id=batches[-1].last_id)


def _to_join(batches: list[Batch], new: list[Item]) -> int:
    """How many of the newest batches are small enough to be made again together with the new rows."""
    size, count = _size(new), 0
    for batch in reversed(batches):
        if batch.size > 2 * size or batch.size + size > BATCH_BYTES:
            break
        size, count = size + batch.size, count + 1
    return count


def _replace(holder: Holder, shelf: Shelf, old: Sequence[Batch], items: list[Item]) -> None:
    db, ours = holder.db, {Segment.chat: holder.owner, Segment.shelf: shelf.value}
    if old:
        theirs = bulk.among(Segment.last_id, (batch.last_id for batch in old))
        db.run(delete(Segment).where(Segment.chat == holder.owner, Segment.shelf == shelf.value, theirs))
    for some in _in_batches(items):
        found = list(passages(holder.documents(shelf, (item.id for item in some), to_show=False)))
        covered = {
            Segment.recipe: RECIPE,
            Segment.last_id: some[-1].id,
            Segment.checksum: sum(item.version for item in some),
            Segment.size: _size(some),
            Segment.since: min(item.at for item in some),
            Segment.until: max(item.at for item in some),
        }
        for part in list(batched(found, MAX_PASSAGES)) or [()]:
            packed = {**pack(part)._asdict(), Segment.passages.key: len(part)}
            db.run(insert(Segment).values(ours | covered), **packed)


def _in_batches(items: list[Item]) -> Iterator[list[Item]]:
    start = size = 0
    for at, item in enumerate(items, 1):
        size += item.size + _ROW_BYTES
        if size >= BATCH_BYTES or at == len(items):
            yield items[start:at]
            start, size = at, 0


def _size(items: Iterable[Item]) -> int:
    return sum(item.size + _ROW_BYTES for item in items)


def _lock(holder: Holder) -> None:
    if holder.owner == SHARED:
        holder.db.lock("the shared diary's index")
    else:
        records.lock(holder.db, holder.owner)
