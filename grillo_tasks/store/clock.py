"""The one clock. Every rule and every due time takes `now` from here, most of them as `Db.now`.

It follows Postgres's time, which the whole fleet shares. Tests and replays move it. Leases do not read it.
"""

from datetime import UTC, datetime, timedelta

_offset = timedelta()


def now(real: datetime | None = None) -> datetime:
    """The time on this clock when the real time is `real`, or this machine's time."""
    return (real or datetime.now(UTC)).astimezone(UTC) + _offset


def advance(span: timedelta) -> None:
    """Move this process's clock. It goes on ticking from there."""
    global _offset
    _offset += span


def move_to(moment: datetime) -> None:
    advance(moment - now())


def reset() -> None:
    advance(-_offset)
