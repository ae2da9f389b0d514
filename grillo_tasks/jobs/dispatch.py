"""Which owed work to start next. Postgres alone decides, and only a window of each lane is ever queued."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Integer, any_, bindparam, case, cast, func, literal, select, true, update
from sqlalchemy.sql.dml import ReturningUpdate

from grillo_tasks.jobs import holds
from grillo_tasks.jobs.owed import LEASE_END, Lane, Ledger
from grillo_tasks.store.db import Db
from grillo_tasks.store.ledgers import Owed
from grillo_tasks.store.tables import Hold

Ledgers = Sequence[Ledger[Any]]
Taken = list[tuple[Ledger[Any], int]]


def window(lane: Lane) -> int:
    """How many rows may be queued or running. A few more than the limit, so that a freed slot is taken at once."""
    return lane.limit + max(2, lane.limit // 4)


def take(db: Db, ledgers: Ledgers) -> tuple[Taken, bool]:
    """Lease the rows that should start now. Also gives whether a hold kept any lane waiting.

    A ledger that is listed behind others of its queue gets only the slots that they leave idle.
    """
    lanes = [(ledger, lane) for ledger in ledgers for lane in ledger.lanes()]
    held = holds.in_force(db, [scope for _, lane in lanes for scope in lane.scopes])
    taken: Taken = []
    waiting: defaultdict[str, list[tuple[Ledger[Any], Lane]]] = defaultdict(list)
    for ledger, lane in lanes:
        if lane.scopes and all(scope in held for scope in lane.scopes):
            for scope in lane.scopes:
                waiting[scope].append((ledger, lane))
            continue
        ahead = tuple(other for other in ledgers[: ledgers.index(ledger)] if other.queue == ledger.queue)
        statement = _leasing(ledger, lane, ahead)
        row_ids = db.column(statement, now=db.now)
        taken += [(ledger, row_id) for row_id in sorted(row_ids)]
    for scope, candidates in waiting.items():
        if held[scope].until <= db.now:
            taken += _probe(db, candidates)
    return taken, bool(waiting)


def next_due(db: Db, ledgers: Ledgers, within: timedelta) -> datetime | None:
    """When the next wait ends, if one does so soon."""
    soon = (db.now, db.now + within)
    ends = [
        select(func.min(ledger.table.due_at)).where(
            ledger.table.settled_at.is_(None), ledger.table.due_at.between(*soon)
        )
        for ledger in ledgers
    ]
    ends.append(select(func.min(Hold.until)).where(Hold.until.between(*soon)))
    due: datetime | None = db.value(select(func.least(*(end.scalar_subquery() for end in ends))))
    return due


def _probe(db: Db, candidates: list[tuple[Ledger[Any], Lane]]) -> Taken:
    """One row tries a held service: the one that has failed least, so that a bad row cannot take every probe."""
    firsts = []
    for place, (ledger, lane) in enumerate(candidates):
        table = ledger.table
        rows = select(table.failures, table.id).where(_free(table, db.now), lane.test())
        best = rows.order_by(table.failures, table.due_at, table.id).limit(1).with_for_update(skip_locked=True)
        room = _in_flight(table, lane.test()) < window(lane)
        firsts += [(failures, place, row_id) for failures, row_id in db.tuples(best.where(room))]
    if not firsts:
        return []
    _, place, row_id = min(firsts)
    ledger = candidates[place][0]
    db.run(_lease(ledger.table, ledger.table.id == row_id))
    return [(ledger, row_id)]


@cache
def _leasing(ledger: Ledger[Any], lane: Lane, ahead: tuple[Ledger[Any], ...]) -> ReturningUpdate[int]:
    """Lease a lane's longest-waiting rows, as far as there is room. It is built once, as every task runs it."""
    table = ledger.table
    before_it = sum((_in_flight(other.table, true()) for other in ahead), literal(0))
    room = case((before_it == 0, window(lane)), else_=lane.limit - before_it) - _in_flight(table, lane.test())
    oldest = select(table.id).where(_free(table, bindparam("now")), lane.test()).order_by(table.due_at, table.id)
    chosen = oldest.limit(func.greatest(0, room)).with_for_update(skip_locked=True).correlate(None)
    # As an array the choice is made once. The planner may run the subquery of an IN again, and so pass the limit.
    return _lease(table, table.id == any_(func.array(chosen.scalar_subquery())))


def _lease(table: type[Owed], where: ColumnElement[bool]) -> ReturningUpdate[int]:
    """A row that was running when its lease lapsed has lost its worker."""
    crashes = table.crashes + cast(table.running, Integer)
    leased = {table.lease_until: LEASE_END, table.crashes: crashes, table.running: False}
    return update(table).where(where).values(leased).returning(table.id)


def _free(table: type[Owed], now: object) -> ColumnElement[bool]:
    return table.settled_at.is_(None) & (table.due_at <= now) & (table.lease_until > func.now()).is_not(True)


def _in_flight(table: type[Owed], where: ColumnElement[bool]) -> ColumnElement[int]:
    leased = select(func.count()).select_from(table).where(table.lease_until > func.now(), where)
    return leased.correlate(None).scalar_subquery()
