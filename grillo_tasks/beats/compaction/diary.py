"""The diary as compaction sees it: whose day each row is, and whether a memory covers it."""

import re
from collections import defaultdict
from datetime import date
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, case, exists, func, literal, select

from grillo_tasks.chats.forget import OWN_DIARY
from grillo_tasks.memory.recall.shelves import SHARED as SHARED
from grillo_tasks.settings import settings
from grillo_tasks.store import bulk, host
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import DiaryEntry, IndexEntry
from grillo_tasks.store.recall import HiddenSpan
from grillo_tasks.store.tables import Chat, Compaction, Source

_ID_LIST = re.compile(r'\s*\[[0-9",\s]*\]\s*')


class DiaryRow(NamedTuple):
    id: int
    chat: str
    day: date
    age: int
    """In its owner's local days. Today's is 0."""
    covered: bool
    restored: bool

    @property
    def ripe(self) -> bool:
        return self.age >= settings().compaction_age_days


def zone_of(db: Db, chat: str) -> ZoneInfo:
    """The zone in which this owner's days begin and end."""
    return zone_named(db, db.value(select(Chat.timezone).where(Chat.chat == chat)) if chat else None)


def zone_named(db: Db, name: str | None) -> ZoneInfo:
    return ZoneInfo(name) if name else host.of(db).diary_zone


def rows(db: Db, chat: str | None = None) -> list[DiaryRow]:
    """Every diary row, or one owner's. Days are cut here, since Postgres may lack a zone that Python knows."""
    owner = _owner(db)
    entries = (
        select(DiaryEntry.id, owner, DiaryEntry.created_at, Chat.timezone, Source.restored)
        .outerjoin(Source, Source.diary_id == DiaryEntry.id)
        .outerjoin(Chat, Chat.chat == owner)
    )
    listed, found = _listed_by_the_host(db), []
    # A day whose memory was deleted counts as covered, so that it gets no other.
    deleted = {(whose, day) for whose, day in db.tuples(select(HiddenSpan.chat, HiddenSpan.day))}
    zones: dict[str | None, tuple[ZoneInfo, date]] = {}
    for row_id, whose, at, zone_name, restored in db.tuples(entries if chat is None else entries.where(owner == chat)):
        if zone_name not in zones:
            zones[zone_name] = (zone := zone_named(db, zone_name)), db.now.astimezone(zone).date()
        zone, today = zones[zone_name]
        day = at.astimezone(zone).date()
        covered = row_id in listed or restored is False or (whose, day) in deleted
        found.append(DiaryRow(row_id, whose, day, (today - day).days, covered, bool(restored)))
    return found


def by_day(diary: list[DiaryRow]) -> dict[tuple[str, date], list[DiaryRow]]:
    days = defaultdict(list)
    for row in diary:
        days[row.chat, row.day].append(row)
    return days


def covered_total(db: Db) -> int:
    """How many rows, in the diary or the archive, have a memory."""
    listed = _listed_by_the_host(db)
    ours = select(func.count()).where(~Source.restored, ~bulk.among(Source.diary_id, listed))
    return len(listed) + db.one(ours)


def preview(diary: list[DiaryRow]) -> dict[str, int]:
    """What a pass would find, with no model call. A restored day is neither covered nor remaining."""
    days = by_day(diary).values()
    ripe = [day for day in days if day[0].ripe]
    return {
        "days": len(ripe),
        "covered": sum(all(row.covered for row in day) for day in ripe),
        "remaining": sum(any(not (row.covered or row.restored) for row in day) for day in ripe),
        "stored_days": len(days),
        "age_days": settings().compaction_age_days,
    }


def _owner(db: Db) -> ColumnElement[str]:
    """SyntH shares every row among all chats, whatever its columns say."""
    if not host.of(db).own:
        return literal(SHARED)
    return case((DiaryEntry.interface == OWN_DIARY, func.coalesce(DiaryEntry.chat_id, SHARED)), else_=SHARED)


def _listed_by_the_host(db: Db) -> set[int]:
    """The diary ids in the index rows that Grillo did not write. A hand-made row can hold any text."""
    ours = exists().where(Compaction.index_id == IndexEntry.id)
    lists = db.column(select(IndexEntry.source_ids).where(func.coalesce(IndexEntry.compaction_level, 1) == 1, ~ours))
    return {
        int(digits) for ids in lists if ids and _ID_LIST.fullmatch(ids) for digits in re.findall(r"\b\d{1,18}\b", ids)
    }
