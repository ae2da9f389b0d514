"""When a note's date takes effect: the time at which a plan's follow-up is due, and at which a wait ends."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, exists

from grillo_tasks.chats import hours
from grillo_tasks.store.ledgers import Message
from grillo_tasks.store.notes import Note
from grillo_tasks.store.statuses import Cause, NoteKind, Status

DAY = timedelta(days=1)
FARTHEST = timedelta(days=366)
"""How far after its line a plan may lie."""
OVERDUE = timedelta(days=7)
"""So long after its day, a plan is no longer asked about."""
SHORTEST_WAIT = timedelta(hours=10)
"""A night's sleep. "Goodnight" at 23:50 or at 01:00 names a date that is minutes away, or has begun."""
QUICK_TRIES = 3
"""A follow-up that was tried so often without being sent is tried once a day."""

_FARTHEST_WEST = 14
_SAID_OR_REFUSED = (
    Message.said_at.is_not(None) | (Message.cause == Cause.OPERATOR) | (Message.status == Status.CANCELLED)
)
ASKED: ColumnElement[bool] = exists().where(Message.id == Note.message_id, _SAID_OR_REFUSED)
"""The test for a plan whose follow-up may have reached the chat, or that the operator rejected or cancelled."""
STANDS: ColumnElement[bool] = Note.ended_at.is_(None) & ~ASKED
"""The test for a note that only time can have ended."""


class FollowUp(NamedTuple):
    due_at: datetime
    dropped_at: datetime
    plan: Note


def follow_ups(
    notes: Iterable[Note], zone: ZoneInfo, learnt_hours: bytes, now: datetime, sending: int
) -> list[FollowUp]:
    """For the plans among these notes, the earliest first. Give the chat's hours if the zone may not be its own."""
    found = []
    for plan in (note for note in notes if note.kind is NoteKind.PLAN):
        due = _bedtime(_midnight(_day(plan) + DAY, zone), learnt_hours)
        if plan.tried_at and plan.tries >= QUICK_TRIES and plan.message_id != sending:
            due = max(due, plan.tried_at + DAY)
        if (dropped := dropped_at(plan, zone)) > max(due, now):
            found.append(FollowUp(due, dropped, plan))
    return sorted(found, key=lambda each: (each.due_at, each.plan.id))


def dropped_at(plan: Note, zone: ZoneInfo) -> datetime:
    return _midnight(_day(plan) + DAY, zone) + OVERDUE


def wait_ends_at(wait: Note, zone: ZoneInfo) -> datetime:
    ends = _midnight(_day(wait), zone)
    return ends if wait.line_id is None else max(ends, wait.said_at + SHORTEST_WAIT)


def _bedtime(midnight: datetime, learnt_hours: bytes) -> datetime:
    """A person to the west is still up after Grillo's midnight. Their day is over at their quietest hour."""
    if not (heights := hours.chart(learnt_hours)):
        return midnight
    later = min(range(hours.DAY), key=lambda ahead: heights[(midnight.hour + ahead) % hours.DAY])
    return midnight + timedelta(hours=later if later <= _FARTHEST_WEST else 0)


def _day(note: Note) -> date:
    assert note.date, "every plan and every wait has a date"
    return note.date


def _midnight(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)
