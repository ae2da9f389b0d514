"""Transactions, and running statements in them."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar, TypeVarTuple, cast

import sqlalchemy
from sqlalchemy import Connection, CursorResult, Executable, text
from sqlalchemy.exc import InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.orm import QueryableAttribute
from sqlalchemy.sql.selectable import TypedReturnsRows

from grillo_tasks.store import clock
from grillo_tasks.store.declared import Row
from grillo_tasks.store.pool import engine

T = TypeVar("T")
R = TypeVar("R", bound=Row)
Ts = TypeVarTuple("Ts")

Column = QueryableAttribute[Any]
Values = Mapping[Any, object]
"""Values by their declared column, as in `{Chat.muted: True}`."""

OUTAGES = (OperationalError, InterfaceError, PoolTimeout)
"""Errors that say nothing about the work: the server is away, busy or full."""
PATIENCE = 30
"""Seconds."""

# Each setting ends with the transaction, so none reaches another client of a connection pooler.
_BEGIN = """
    -- A worker that is paused inside a transaction must lose its row locks before its lease lapses.
    SET LOCAL idle_in_transaction_session_timeout = '20s';
    -- The scans of all chats and all days group in memory, and are over before compiling them would pay.
    SET LOCAL work_mem = '64MB';
    SET LOCAL jit = off;
    SET LOCAL TIME ZONE 'UTC';
    SET LOCAL search_path = public;
    SELECT clock_timestamp()
"""


class Db:
    """One open transaction."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.now: datetime = clock.now(connection.exec_driver_sql(_BEGIN).scalar_one())
        """When the transaction began."""

    def run(self, statement: Executable, **values: object) -> int:
        """Gives the number of rows that it changed."""
        return self.connection.execute(statement, values).rowcount

    def rows(self, statement: TypedReturnsRows[R]) -> Sequence[R]:
        """The whole rows of one table, as in `select(Chat)`."""
        return cast(Sequence[R], self.connection.execute(statement).all())

    def row(self, statement: TypedReturnsRows[R], **values: object) -> R | None:
        return cast(R | None, self.connection.execute(statement, values).first())

    def tuples(self, statement: TypedReturnsRows[*Ts]) -> Sequence[sqlalchemy.Row[*Ts]]:
        return self.connection.execute(statement).all()

    def column(self, statement: TypedReturnsRows[T], **values: object) -> Sequence[T]:
        return self.connection.execute(statement, values).scalars().all()

    def value(self, statement: TypedReturnsRows[T]) -> T | None:
        """The first row's value, or None if there is no row."""
        return self.connection.execute(statement).scalar()

    def one(self, statement: TypedReturnsRows[T]) -> T:
        """The value of a statement that gives exactly one row."""
        return self.connection.execute(statement).scalar_one()

    def sql(self, statement: str, /, **values: object) -> CursorResult[*tuple[Any, ...]]:
        """For what no declared table can say: the catalog, settings, a tuned scan. Parameters are `:name`."""
        return self.connection.execute(text(statement), values)

    def lock(self, name: str) -> None:
        """Wait for a fleet-wide lock, and keep it until the transaction ends."""
        self.sql("SELECT pg_advisory_xact_lock(hashtextextended(:name, 0))", name=f"grillo:{name}")


@contextmanager
def transaction(*, one_snapshot: bool = False) -> Iterator[Db]:
    """Commits when the block ends. Never nest two, and never keep one open across a model call or a send."""
    source = engine().execution_options(isolation_level="REPEATABLE READ") if one_snapshot else engine()
    with source.begin() as connection:
        yield Db(connection)


def persistently(write: Callable[[Db], T]) -> T:
    """Run one transaction, sitting out a restart of Postgres. It may run twice, so its writes must be fenced."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            with transaction() as db:
                return write(db)
        except OUTAGES:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)
