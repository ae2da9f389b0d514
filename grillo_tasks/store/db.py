"""Transactions, and running statements in them."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import cache
from typing import Any, cast

import sqlalchemy
from sqlalchemy import Connection, CursorResult, Engine, Executable, Table, Update, bindparam, text, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.orm import QueryableAttribute
from sqlalchemy.sql.dml import ReturningInsert
from sqlalchemy.sql.selectable import TypedReturnsRows

from grillo_tasks.store import clock
from grillo_tasks.store.declared import Row
from grillo_tasks.store.pool import engine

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
    """One open transaction.

    Building a statement costs several times more than running it. So one that every task runs is built once, with
    `bindparam`, and is given its `values` here.
    """

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.now: datetime = clock.now(connection.exec_driver_sql(_BEGIN).scalar_one())
        """When the transaction began."""

    def run(self, statement: Executable, /, **values: object) -> int:
        """Gives the number of rows that it changed."""
        return self.connection.execute(statement, values).rowcount

    def rows[R: Row](self, statement: TypedReturnsRows[R], /, **values: object) -> Sequence[R]:
        """The whole rows of one table, as in `select(Chat)`."""
        return cast(Sequence[R], self.connection.execute(statement, values).all())

    def row[R: Row](self, statement: TypedReturnsRows[R], /, **values: object) -> R | None:
        return cast(R | None, self.connection.execute(statement, values).first())

    def tuples[*Ts](self, statement: TypedReturnsRows[*Ts], /, **values: object) -> Sequence[sqlalchemy.Row[*Ts]]:
        return self.connection.execute(statement, values).all()

    def column[T](self, statement: TypedReturnsRows[T], /, **values: object) -> Sequence[T]:
        return self.connection.execute(statement, values).scalars().all()

    def value[T](self, statement: TypedReturnsRows[T], /, **values: object) -> T | None:
        """The first row's value, or None if there is no row."""
        return self.connection.execute(statement, values).scalar()

    def one[T](self, statement: TypedReturnsRows[T], /, **values: object) -> T:
        """The value of a statement that gives exactly one row."""
        return self.connection.execute(statement, values).scalar_one()

    def add(self, table: type[Row], values: Values) -> int:
        """Add one row, and give its id."""
        return int(self.connection.execute(_adding(table.table(), unless_taken=False), by_name(values)).scalar_one())

    def add_unless_taken(self, table: type[Row], values: Values) -> int | None:
        """As `add`. None if a unique index has such a row already."""
        return self.connection.execute(_adding(table.table(), unless_taken=True), by_name(values)).scalar()

    def change(self, table: type[Row], key: object, values: Values) -> int:
        """Set plain values in the row that has this primary key. Gives 1, or 0 if there is no such row."""
        return self.run(_changing(table.table()), the_key=key, **by_name(values))

    def sql(self, statement: str, /, **values: object) -> CursorResult[*tuple[Any, ...]]:
        """For what no declared table can say: the catalog, settings, a tuned scan. Parameters are `:name`."""
        return self.connection.execute(text(statement), values)

    def lock(self, name: str) -> None:
        """Wait for a fleet-wide lock, and keep it until the transaction ends."""
        self.sql("SELECT pg_advisory_xact_lock(hashtextextended(:name, 0))", name=f"grillo:{name}")


def by_name(values: Values) -> dict[str, object]:
    """As the parameters of an INSERT or an UPDATE that was built with no values of its own."""
    return {column.expression.name: value for column, value in values.items()}


@cache
def _adding(table: Table, *, unless_taken: bool) -> ReturningInsert[Any]:
    return (insert(table).on_conflict_do_nothing() if unless_taken else insert(table)).returning(table.c.id)


@cache
def _changing(table: Table) -> Update:
    (key,) = table.primary_key
    return update(table).where(key == bindparam("the_key"))


@contextmanager
def transaction(*, one_snapshot: bool = False) -> Iterator[Db]:
    """Commits when the block ends. Never nest two, and never keep one open across a model call or a send."""
    source = engine().execution_options(isolation_level="REPEATABLE READ") if one_snapshot else engine()
    try:
        db = _begin(source)
    except DBAPIError as error:
        if not error.connection_invalidated:
            raise
        db = _begin(source)  # Postgres had closed the pooled connection. A ping would cost every transaction a trip.
    with db.connection:
        yield db
        db.connection.commit()


def _begin(source: Engine) -> Db:
    with ExitStack() as opened:
        db = Db(opened.enter_context(source.connect()))
        opened.pop_all()
    return db


def persistently[T](write: Callable[[Db], T]) -> T:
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
