"""Waits that the whole fleet keeps: after a 429, or while a model or a platform is down."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Integer, bindparam, case, cast, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from grillo_tasks.store.db import Db
from grillo_tasks.store.tables import Hold

MAX_BACKOFF = 12
"""Seconds between probes in a long outage."""
MAX_ASKED = 86400

_OF_SCOPE = select(Hold).where(Hold.scope == bindparam("scope"))
_IN_FORCE = select(Hold).where(Hold.scope.in_(bindparam("scopes")), Hold.suspect.is_(None))


def of_chat(chat: str) -> str:
    """The scope of one chat on its platform."""
    return f"chat:{chat}"


def strike(
    db: Db,
    scope: str,
    reason: str,
    *,
    asked: float | None = None,
    suspect: str | None = None,
    misconfigured: bool = False,
) -> None:
    """Hold a scope for 1, 2, 4... seconds, or as long as it `asked`. Calls that fail together are one strike.

    Name a `suspect` for a failure that may be the work's own. The scope is then held only once other work fails too.
    """
    wait = timedelta(seconds=min(asked or 0, MAX_ASKED))
    first = insert(Hold).values(
        {
            Hold.scope: scope,
            Hold.reason: reason,
            Hold.asked_until: db.now + wait,
            Hold.until: db.now + max(wait, timedelta(seconds=1)),
            Hold.struck_at: db.now,
            Hold.suspect: None if asked else suspect,
            Hold.misconfigured: misconfigured,
        }
    )
    new = first.excluded
    again = {
        Hold.reason: new.reason,
        Hold.asked_until: func.greatest(Hold.asked_until, new.asked_until),
        Hold.until: func.greatest(Hold.until, new.until),
        Hold.struck_at: new.struck_at,
        Hold.suspect: case((Hold.suspect == new.suspect, Hold.suspect)),
        Hold.misconfigured: new.misconfigured,
        Hold.strikes: Hold.strikes + cast(Hold.probing, Integer),
        Hold.probing: False,
    }
    db.run(first.on_conflict_do_update(index_elements=[Hold.scope], set_=again))


def find(db: Db, scope: str) -> Hold | None:
    """The scope's record of failures, also one that holds nothing yet. Whoever finds one lifts it on an answer."""
    return db.row(_OF_SCOPE, scope=scope)


def in_force(db: Db, scopes: Sequence[str]) -> dict[str, Hold]:
    """The holds on any of these scopes. One whose time is up stays in force until a probe gets an answer."""
    return {hold.scope: hold for hold in db.rows(_IN_FORCE, scopes=list(scopes))}


def lets_through(db: Db, hold: Hold | None) -> bool:
    """Whether this caller may try the scope. Of a hold whose time is up, one caller a round gets the probe."""
    if hold is None or hold.suspect is not None:
        return True
    next_round = db.now + timedelta(seconds=min(2 ** min(hold.strikes, 8), MAX_BACKOFF))
    due = update(Hold).where(Hold.scope == hold.scope, Hold.until <= db.now)
    return bool(db.run(due.values({Hold.until: next_round, Hold.probing: True})))


def lift(db: Db, scope: str) -> None:
    """The scope answered. A wait that it asked for still stands."""
    db.run(delete(Hold).where(Hold.scope == scope, Hold.asked_until <= db.now))


def lift_misconfigured(db: Db) -> None:
    """A worker that starts may have the mended setting. If it has not, its first call brings the hold back."""
    db.run(delete(Hold).where(Hold.misconfigured))
