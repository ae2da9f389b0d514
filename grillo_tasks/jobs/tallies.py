"""Outcomes and tokens by the hour. They outlast the ledgers' rows, so totals never fall."""

from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Float, Select, Subquery, cast, func, literal, select, true, union_all
from sqlalchemy.dialects.postgresql import insert

from grillo_tasks.jobs.dispatch import Ledgers
from grillo_tasks.store import state
from grillo_tasks.store.db import Db
from grillo_tasks.store.state import Key
from grillo_tasks.store.tables import StateEntry, Tally

_LAG = timedelta(minutes=5)
"""Longer than any transaction that settles a row, so none commits behind the mark."""
_KEYS = (Tally.hour, Tally.ledger, Tally.outcome)
_SUMS = (Tally.count, Tally.model_calls, Tally.prompt_tokens, Tally.completion_tokens)


class Total(NamedTuple):
    hour: datetime
    """Its first hour."""
    ledger: str
    outcome: str
    rows: int
    model_calls: int
    prompt_tokens: int
    completion_tokens: int


def roll_up(db: Db, ledgers: Ledgers) -> None:
    db.lock("tallies")
    until = (db.now - _LAG).replace(microsecond=0)
    fresh = union_all(*_untallied(ledgers, until)).subquery()
    added = insert(Tally).from_select([*_KEYS, *_SUMS], _summed(fresh, hourly=True))
    db.run(added.on_conflict_do_update(index_elements=_KEYS, set_={c: c + added.excluded[c.name] for c in _SUMS}))
    state.put_time(db, Key.TALLIED_UNTIL, max(until, state.get_time(db, Key.TALLIED_UNTIL) or until))


def totals(db: Db, ledgers: Ledgers, since: datetime | None = None, *, hourly: bool = False) -> list[Total]:
    """By ledger and outcome, up to this moment."""
    rows = union_all(select(*_KEYS, *_SUMS), *_untallied(ledgers, None)).subquery()
    summed = _summed(rows, hourly=hourly).where(rows.c.hour >= (since or datetime.fromtimestamp(0, UTC)))
    return sorted(Total(*row) for row in db.tuples(summed))


def _summed(rows: Subquery, *, hourly: bool) -> Select[*tuple[Any, ...]]:
    sums = (cast(func.sum(rows.c[column.name]), BigInteger) for column in _SUMS)
    grouped = select(func.min(rows.c.hour), rows.c.ledger, rows.c.outcome, *sums).group_by(
        rows.c.ledger, rows.c.outcome
    )
    return grouped.group_by(rows.c.hour) if hourly else grouped


def _untallied(ledgers: Ledgers, until: datetime | None) -> list[Select[*tuple[Any, ...]]]:
    """The rows that settled after the mark. It is read in the same statement, so that no row counts twice."""
    seconds = select(cast(StateEntry.value, Float)).where(StateEntry.key == Key.TALLIED_UNTIL).scalar_subquery()
    mark: ColumnElement[datetime] = func.to_timestamp(func.coalesce(seconds, 0))
    return [
        select(
            func.date_trunc("hour", ledger.table.settled_at).label("hour"),
            literal(ledger.name).label("ledger"),
            ledger.table.counted_as().label("outcome"),
            literal(1).label("count"),
            ledger.table.model_calls,
            ledger.table.prompt_tokens,
            ledger.table.completion_tokens,
        ).where(ledger.table.settled_at > mark, ledger.table.settled_at <= until if until else true())
        for ledger in ledgers
    ]
