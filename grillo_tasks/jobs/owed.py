"""Owed work: the one mechanism behind drafts, owed replies, days and messages.

A row is written before its task is queued. Queuing leases it. Its task starts it by compare-and-set, renews the lease
while it works, and fences every write on the attempt it started. A row whose lease lapses is queued again.
"""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from redis import RedisError
from sqlalchemy import ColumnElement, Update, bindparam, case, func, select, true, update
from sqlalchemy.sql.dml import ReturningUpdate

from grillo_tasks.jobs import faults, locks
from grillo_tasks.logs import describe
from grillo_tasks.store.db import OUTAGES, Column, Db, Values, by_name, persistently, transaction
from grillo_tasks.store.ledgers import Owed
from grillo_tasks.store.statuses import Outcome, Status

log = logging.getLogger(__name__)

MAX_CRASHES = 5
"""A row is set aside when this many of its tries raised or died."""
LEASE_END = func.now() + timedelta(seconds=locks.LEASE)

WAITING, HANDED_ON = "waiting", "handed_on"


@dataclass(frozen=True)
class Lane:
    """Rows of a ledger that wait on the same outside service. A lane that is stuck holds up no other."""

    limit: int
    """How many of its rows can be worked on at once."""
    scopes: tuple[str, ...] = ()
    """The services that can do its work. The lane waits while all of them are held."""
    column: Column | None = None
    """With none, the lane is the whole ledger. With one, the rows in which it has this `value`."""
    value: str = ""

    def test(self) -> ColumnElement[bool]:
        return true() if self.column is None else self.column == self.value


@dataclass(frozen=True, eq=False)
class Ledger[R: Owed]:
    """A kind of owed work. Its task, its route and its place in the totals follow from this."""

    table: type[R]
    label: str
    """What the page calls its rows."""
    task: str
    queue: str
    """Of two ledgers on one queue, the one that is listed first goes first."""
    handle: Callable[[Job[R]], None]
    """Settles the job's row, or defers it."""
    lanes: Callable[[], Sequence[Lane]]
    longest_wait: float = 60
    """Seconds between the tries of a row that keeps failing."""
    message_link: Column | None = None
    """The outbox's column that names the row for which a message was written."""

    @property
    def name(self) -> str:
        return self.table.table().name


class Fenced(Exception):
    """The row is no longer this task's: another try took it over, or it was settled or deleted."""


class Job[R: Owed]:
    """A row that this task has started. Each write raises Fenced, and so undoes its transaction, once that is over."""

    def __init__(self, ledger: Ledger[R], row: R) -> None:
        self.ledger = ledger
        self.table = ledger.table
        self.row = row
        self.outcome: str = WAITING
        """Its outcome once it is settled. Until then it is WAITING for a time, or HANDED_ON to something else."""
        self.failures = row.failures
        self.model = row.model
        self.spent: Counter[Column] = Counter()
        """The calls and tokens of all its tries. Every write stores them."""
        for column in self.table.model_calls, self.table.prompt_tokens, self.table.completion_tokens:
            self.spent[column] = getattr(row, column.key)

    def update(self, db: Db, values: Values) -> None:
        self._write(db, values, renewing=True)

    def settle(self, db: Db, outcome: Outcome, detail: str | None = None, values: Values = {}) -> None:
        self._write(db, {**_ending(self.table, db.now, outcome, detail), **values})
        self.outcome = outcome

    def defer(self, db: Db, seconds: float | None, detail: str | None = None, values: Values = {}) -> None:
        """Let go of the row until `seconds` from now. With None it waits until something else settles it."""
        due_at = None if seconds is None else db.now + timedelta(seconds=seconds)
        self._write(db, {**_letting_go(self.table, detail), self.table.due_at: due_at, **values})
        self.outcome = HANDED_ON if seconds is None else WAITING

    def back_off(self, db: Db, detail: str, values: Values = {}) -> None:
        """Count a failure, and defer for 1, 2, 4... seconds."""
        self.failures = self.failures + 1
        self.defer(db, min(2 ** min(self.failures - 1, 20), self.ledger.longest_wait), detail, values)

    def wait(self, seconds: float, detail: str) -> None:
        """Defer, in a transaction of its own."""
        persistently(lambda db: self.defer(db, seconds, detail))

    def end(self, outcome: Outcome, detail: str | None = None, values: Values = {}) -> None:
        """Settle, in a transaction of its own."""
        persistently(lambda db: self.settle(db, outcome, detail, values))

    def renew(self) -> None:
        # A row that is locked is being written by its own task, and the heartbeat has others to serve.
        unlocked = select(self.table.id).where(_fence(self.table)).with_for_update(skip_locked=True).correlate(None)
        with transaction() as db:
            db.run(
                update(self.table).where(self.table.id.in_(unlocked)).values({self.table.lease_until: LEASE_END}),
                row_id=self.row.id,
                row_attempt=self.row.attempt,
            )

    def _write(self, db: Db, values: Values, *, renewing: bool = False) -> None:
        kept: Values = {**self.spent, self.table.failures: self.failures, self.table.model: self.model}
        fence = {"row_id": self.row.id, "row_attempt": self.row.attempt}
        if not db.run(_writing(self.table, renewing), **fence, **by_name({**values, **kept})):
            raise Fenced


def work[R: Owed](ledger: Ledger[R], row_id: int) -> Job[R] | None:
    """Start a row and have its ledger handle it. None if the row was not this task's, or ceased to be."""
    if (row := persistently(lambda db: _start(db, ledger.table, row_id))) is None:
        return None
    job = Job(ledger, row)
    try:
        with locks.renewed(job.renew):
            _attempt(job)
    except Fenced:
        return None
    log.info("%s %d: %s", ledger.name, row_id, job.outcome, extra={"ledger": ledger.name, "outcome": job.outcome})
    return job


def settle_all(db: Db, table: type[Owed], where: ColumnElement[bool], outcome: object, detail: object) -> int:
    """Settle every open row that matches, with values or SQL expressions. Tasks that hold one are fenced off."""
    still_open = update(table).where(table.settled_at.is_(None), where)
    return db.run(still_open.values(dict(_ending(table, db.now, outcome, detail))))


def start_over(db: Db, table: type[Owed], where: ColumnElement[bool]) -> None:
    """Fence off the tasks that are at work on these rows, which are then due again."""
    db.run(update(table).where(table.running, where).values(dict(_letting_go(table, None))))


def close_overdue(db: Db, table: type[Owed], row_id: int | None = None) -> int:
    """End the rows that expired or kept crashing, unless a task is at work on them."""
    crashed = table.crashes >= MAX_CRASHES
    where = _overdue(table, db.now) & (table.running & (table.lease_until > func.now())).is_not(True)
    set_aside = func.concat(
        "set aside after ", table.crashes, " crashes: ", func.coalesce(table.detail, "its worker died")
    )
    return settle_all(
        db,
        table,
        where if row_id is None else where & (table.id == row_id),
        case((crashed, table.set_aside_as()), else_=Status.EXPIRED),
        case((crashed, set_aside), else_=func.concat_ws(": ", "it waited too long", table.detail)),
    )


def _start[R: Owed](db: Db, table: type[R], row_id: int) -> R | None:
    if (row := db.row(_starting(table), row_id=row_id, now=db.now)) is None:
        close_overdue(db, table, row_id)
    return row


@cache
def _starting[R: Owed](table: type[R]) -> ReturningUpdate[R]:
    now = bindparam("now", type_=table.due_at.type)
    return (
        update(table)
        .where(table.id == bindparam("row_id"), table.settled_at.is_(None), table.due_at <= now)
        .where(~table.running, ~_overdue(table, now))
        .values({table.attempt: table.attempt + 1, table.running: True, table.lease_until: LEASE_END})
        .returning(table)
    )


def _fence(table: type[Owed]) -> ColumnElement[bool]:
    return (table.id == bindparam("row_id")) & (table.attempt == bindparam("row_attempt")) & table.running


@cache
def _writing(table: type[Owed], renewing: bool) -> Update:
    fenced = update(table.table()).where(_fence(table))
    return fenced.values({table.table().c.lease_until: LEASE_END}) if renewing else fenced


def _attempt(job: Job[Any]) -> None:
    try:
        with faults.watched(job.ledger.task, unless=Fenced):
            return job.ledger.handle(job)
    except Fenced:
        raise
    except Exception as error:
        reason, crashes = describe(error), job.row.crashes + (not isinstance(error, (*OUTAGES, RedisError)))
        log.error("%s %d failed: %s", job.ledger.name, job.row.id, reason)

    def put_back(db: Db) -> None:
        job.back_off(db, reason, {job.table.crashes: crashes})
        close_overdue(db, job.table, job.row.id)

    persistently(put_back)


def _overdue(table: type[Owed], now: datetime | ColumnElement[Any]) -> ColumnElement[bool]:
    """A message that is being sent never expires here: only its task knows what has arrived."""
    expired = (table.expires_at <= now) & (table.status != Status.SENDING)
    return (table.crashes >= MAX_CRASHES) | expired.is_(True)


def _letting_go(table: type[Owed], detail: object) -> Values:
    return {table.lease_until: None, table.running: False, table.detail: detail}


def _ending(table: type[Owed], now: datetime, outcome: object, detail: object) -> Values:
    return {**_letting_go(table, detail), table.status: outcome, table.settled_at: now}
