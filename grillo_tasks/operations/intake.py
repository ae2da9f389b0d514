"""Taking in lines and diary rows. Taking the same ones again adds nothing, even after they were archived."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from hashlib import blake2b
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic_core import to_json
from sqlalchemy import DateTime, Text, bindparam, column, exists, func, select
from sqlalchemy.exc import IntegrityError

from grillo_tasks.beats.compaction import diary
from grillo_tasks.beats.recovery import apologies
from grillo_tasks.chats import records
from grillo_tasks.chats.forget import OWN_DIARY
from grillo_tasks.chats.history import CLOCK_SKEW, TICK
from grillo_tasks.chats.paths import chat_key, paths_of
from grillo_tasks.operations.inputs import NewDiary, NewLine
from grillo_tasks.settings import GrilloError
from grillo_tasks.store import bulk, host
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import DiaryEntry, HistoryLine
from grillo_tasks.store.tables import Chat, LineMark, Receipt

Slot = tuple[str, datetime]
"""A path and a time, which no two lines share."""
Words = tuple[str | None, str]
"""A line's sender and text."""

_TRIES = 5
_SLOT = (HistoryLine.interface_path, HistoryLine.created_at)
_LINE = (*_SLOT, HistoryLine.sender_id, HistoryLine.message_text)
_LONGEST_QUEUE = timedelta(seconds=10)
"""Lines of one time are stored a microsecond apart. This is room for ten million of them."""
_SPANS = (
    func.json_to_recordset(bindparam("spans"))
    .table_valued(column("path", Text), column("first", DateTime(True)), column("last", DateTime(True)))
    .render_derived("spans", with_types=True)
)
_WITH_LINES_IN_SPAN = select(_SPANS.c.path).where(
    select(HistoryLine.id)
    .where(HistoryLine.interface_path == _SPANS.c.path, HistoryLine.created_at.between(_SPANS.c.first, _SPANS.c.last))
    .limit(1)
    .scalar_subquery()
    .is_not(None)
)


def counts(read: int, added: int) -> dict[str, int]:
    return {"read": read, "added": added, "skipped": read - added}


def add_lines(db: Db, lines: Sequence[NewLine]) -> int:
    """Gives how many were new."""
    paths = {line.interface_path for line in lines}
    rows = records.lock_all(db, map(chat_key, paths))
    chats = {path: rows[chat_key(path)] for path in paths}
    lines = [line for line in lines if not is_forgotten(chats[line.interface_path], line.created_at)]
    if not (new := _not_received(db, chats, lines)):
        return 0
    line_ids = _insert(db, [line for line, _ in new])
    stored = [(line, digest, line_id) for (line, digest), line_id in zip(new, line_ids, strict=True) if line_id]
    if receipts := [(digest, line_id) for _, digest, line_id in stored if digest]:
        db.run(bulk.insert([Receipt.digest, Receipt.line_id], receipts))
    _mark(db, [(line, line_id) for line, _, line_id in stored])
    return len(stored)


def receipt_of(chat: Chat, path: str, posted_id: str) -> UUID:
    """The digest of a line's id. A bot may count its ids from 1 again once a chat is forgotten."""
    since = f"\0{chat.forgotten_at.timestamp()}" if chat.forgotten_at else ""
    return _digest(f"id\0{path}\0{posted_id}{since}")


def find_receipt(db: Db, chat: Chat, path: str, posted_id: str) -> Receipt | None:
    """Of the line that was posted with this id, under this path or another of its chat's."""
    digests = [receipt_of(chat, each, posted_id) for each in (path, *paths_of(db, chat.chat))]
    found = db.rows(select(Receipt).where(bulk.among(Receipt.digest, digests)))
    return min(found, key=lambda receipt: digests.index(receipt.digest), default=None)


def _not_received(db: Db, chats: dict[str, Chat], lines: Sequence[NewLine]) -> list[tuple[NewLine, UUID | None]]:
    """The first line of each id that is new, and every line that has no id. `chats` holds the locked rows, by path."""
    digests = [
        receipt_of(chats[line.interface_path], line.interface_path, line.id) if line.id else None for line in lines
    ]
    new = dict.fromkeys(filter(None, digests), True)
    if new:
        new |= dict.fromkeys(db.column(select(Receipt.digest).where(bulk.among(Receipt.digest, new))), False)
    return [(line, digest) for line, digest in zip(lines, digests, strict=True) if not digest or new.pop(digest, False)]


def _digest(identity: str) -> UUID:
    return UUID(bytes=blake2b(identity.encode(), digest_size=16).digest())


def _insert(db: Db, lines: Sequence[NewLine]) -> list[int | None]:
    """Gives each line's id in the history, or None for one that was there already."""
    for _ in range(_TRIES - 1):  # The host writes without the chat's lock, and can take a slot at any moment.
        with suppress(IntegrityError), db.connection.begin_nested():
            return _insert_in_free_slots(db, lines)
    return _insert_in_free_slots(db, lines)


def _insert_in_free_slots(db: Db, lines: Sequence[NewLine]) -> list[int | None]:
    times = _place(db, lines)
    rows = [
        (line.interface_path, at, line.sender_id, line.stored_text, _name(line))
        for line, at in zip(lines, times, strict=True)
        if at
    ]
    ids = iter(db.column(bulk.insert([*_LINE, HistoryLine.sender_name], rows).returning(HistoryLine.id)))
    return [next(ids) if at else None for at in times]


def _words(line: NewLine) -> Words:
    return line.sender_id, line.stored_text


def _name(line: NewLine) -> str | None:
    return "self" if line.sender_id == "self" else line.sender_name


def _mark(db: Db, stored: list[tuple[NewLine, int]]) -> None:
    marks = [
        (line_id, chat_key(line.interface_path), line.is_bot, line.is_fallback)
        for line, line_id in stored
        if line.is_bot or line.is_fallback
    ]
    if marks:
        db.run(bulk.insert([LineMark.line_id, LineMark.chat, LineMark.is_bot, LineMark.is_fallback], marks))
    lately = db.now - CLOCK_SKEW
    spoke = {
        line.interface_path for line, _ in stored if line.sender_id == "self" and (line.created_at or db.now) > lately
    }
    if spoke:
        apologies.mark_late_ones(db, map(chat_key, spoke))


def _place(db: Db, lines: Sequence[NewLine]) -> list[datetime | None]:
    """Give each line the first free time from its own on. A timed line with no id gets None if it is stored already."""
    asked = [(line.interface_path, line.created_at or db.now) for line in lines]
    reach = len(lines) * TICK  # How far they can push each other.
    near = paths_with_lines_near(db, asked, reach)
    if not near and len(set(asked)) == len(asked):
        return [at for _, at in asked]
    taken = _lines_from(db, {slot for slot in asked if slot[0] in near}, reach) if near else {}
    passed: defaultdict[Slot, set[Words]] = defaultdict(set)
    free: dict[Slot, datetime] = {}
    times: list[datetime | None] = []
    for slot, line in zip(asked, lines, strict=True):
        path, at = slot[0], free.get(slot, slot[1])
        while words := taken.get((path, at)):
            passed[slot].add(words)
            at += TICK
        free[slot] = at
        if is_new := line.id or not line.created_at or _words(line) not in passed.get(slot, ()):
            taken[path, at] = _words(line)
        times.append(at if is_new else None)
    return times


def paths_with_lines_near(db: Db, slots: Iterable[Slot], margin: timedelta = timedelta()) -> set[str]:
    """Most lines come after, or before, all that is stored. One look for each path then spares one for each line."""
    times = defaultdict(list)
    for path, at in slots:
        times[path].append(at)
    spans = [{"path": path, "first": min(some) - margin, "last": max(some) + margin} for path, some in times.items()]
    return set(db.column(_WITH_LINES_IN_SPAN, spans=to_json(spans).decode()))


def _lines_from(db: Db, slots: Iterable[Slot], reach: timedelta) -> dict[Slot, Words]:
    """The stored lines that lie within `reach` behind these slots, and those that follow close behind them."""
    given = bulk.table_of(_SLOT, slots)
    in_reach = (HistoryLine.interface_path == given.c.interface_path) & HistoryLine.created_at.between(
        given.c.created_at, given.c.created_at + reach
    )
    taken = select(given).where(exists().where(in_reach)).subquery()
    behind = (HistoryLine.interface_path == taken.c.interface_path) & HistoryLine.created_at.between(
        taken.c.created_at, taken.c.created_at + _LONGEST_QUEUE
    )
    rows = db.tuples(select(*_LINE).join_from(taken, HistoryLine, behind).distinct())
    return {(path, at): (sender_id, text) for path, at, sender_id, text in rows}


def add_diary(db: Db, entries: Sequence[NewDiary]) -> int:
    """Gives how many were new."""
    owners = [chat_key(entry.interface_path or diary.SHARED) for entry in entries]
    check_diary_owners(db, owners)
    chats = records.lock_all(db, filter(None, owners))
    rows = []
    for owner, entry in zip(owners, entries, strict=True):
        at = _written_at(entry, diary.zone_named(db, chats[owner].timezone if owner else None))
        if not (owner and is_forgotten(chats[owner], at)):
            rows.append((owner, at, entry))
    # A date stands as it was given, so that a change of zone does not make an old import new.
    identities = [
        f"diary\0{owner}\0{at.timestamp() if entry.created_at else entry.date}\0{entry.text}" if at else None
        for owner, at, entry in rows
    ]
    new = [
        (OWN_DIARY if owner else None, owner or None, at or db.now, entry.text)
        for (owner, at, entry), first in zip(rows, _receive(db, identities), strict=True)
        if first
    ]
    return db.run(
        bulk.insert([DiaryEntry.interface, DiaryEntry.chat_id, DiaryEntry.created_at, DiaryEntry.content], new)
    )


def check_diary_owners(db: Db, owners: Iterable[str]) -> None:
    if any(owners) and not host.of(db).own:
        raise GrilloError(
            "interface_path: a chat cannot own diary rows in SyntH's store, where any chat would recall them"
        )


def _written_at(entry: NewDiary, zone: ZoneInfo) -> datetime | None:
    if entry.created_at or not entry.date:
        return entry.created_at
    at = entry.date if isinstance(entry.date, datetime) else datetime.combine(entry.date, time(12))
    return (at if at.tzinfo else at.replace(tzinfo=zone)).astimezone(UTC)


def _receive(db: Db, identities: list[str | None]) -> list[bool]:
    """Whether each is seen for the first time. What has no identity is always new."""
    digests = [_digest(text) if text else None for text in identities]
    # Sorted, two batches that overlap cannot deadlock.
    receipts = bulk.insert([Receipt.digest], ([digest] for digest in sorted(filter(None, digests))))
    new = dict.fromkeys(db.column(receipts.on_conflict_do_nothing().returning(Receipt.digest)), True)
    return [not digest or new.pop(digest, False) for digest in digests]


def is_forgotten(chat: Chat, at: datetime | None) -> bool:
    return bool((forgotten_at := chat.forgotten_at) and at and at <= forgotten_at)
