"""When a note's date takes effect: the time at which a plan's follow-up is due, and at which a wait ends."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, exists

from grillo_tasks.store.ledgers import Message
from grillo_tasks.store.notes import Note
from grillo_tasks.store.statuses import Cause

DAY = timedelta(days=1)
OVERDUE = timedelta(days=7)
"""So long after its day, a plan is no longer asked about."""
SHORTEST_WAIT = timedelta(hours=10)
"""A night's sleep. "Goodnight" at 23:50 or at 01:00 names a date that is minutes away, or has begun."""
QUICK_TRIES = 3
"""A follow-up that was tried so often without being sent is tried once a day."""

_SAID_OR_REFUSED = Message.said_at.is_not(None) | (Message.cause == Cause.OPERATOR)
ASKED: ColumnElement[bool] = exists().where(Message.id == Note.message_id, _SAID_OR_REFUSED)
"""The test for a plan whose follow-up may have reached the chat, or was turned down by the operator."""
STANDS: ColumnElement[bool] = Note.ended_at.is_(None) & ~ASKED
"""The test for a note that only time can have ended."""


def over_at(plan: Note, zone: ZoneInfo) -> datetime:
    """When its day has ended."""
    return _midnight(_day(plan) + DAY, zone)


def due_at(plan: Note, zone: ZoneInfo) -> datetime:
    resting = plan.tried_at + DAY if plan.tried_at and plan.tries >= QUICK_TRIES else None
    return max(filter(None, (over_at(plan, zone), resting)))


def dropped_at(plan: Note, zone: ZoneInfo) -> datetime:
    return over_at(plan, zone) + OVERDUE


def wait_ends_at(wait: Note, zone: ZoneInfo) -> datetime:
    ends = _midnight(_day(wait), zone)
    return ends if wait.line_id is None else max(ends, wait.said_at + SHORTEST_WAIT)


def _day(note: Note) -> date:
    assert note.date, "every plan and every wait has a date"
    return note.date


def _midnight(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)
