"""Connections and transactions."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache, cached_property, lru_cache
from typing import Any, TypeVar

import psycopg2
import sqlalchemy
from sqlalchemy import Connection, CursorResult, Engine
from sqlalchemy.exc import InterfaceError, InvalidatePoolError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from grillo_tasks.settings import GrilloError, settings

Row = sqlalchemy.Row[*tuple[Any, ...]]

OUTAGES = (OperationalError, InterfaceError, PoolTimeout)
"""Errors that say nothing about the work: the server is away or busy."""
PATIENCE = 30
"""Seconds."""
T = TypeVar("T")

_SESSION = """
    -- A worker that is paused inside a transaction must lose its row locks before its lease lapses.
    SET idle_in_transaction_session_timeout = '20s';
    -- The scans of all chats and all days group in memory, and are over before compiling them would pay.
    SET work_mem = '64MB';
    SET jit = off;
    SET TIME ZONE 'UTC';
    SET search_path = public
"""

_statement = lru_cache(maxsize=512)(sqlalchemy.text)


class Db:
    """One open transaction. Statements are SQL with `:name` parameters."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def run(self, sql: str, /, **values: object) -> CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(_statement(sql), values)

    def rows(self, sql: str, /, **values: object) -> Sequence[Row]:
        return self.run(sql, **values).all()

    def row(self, sql: str, /, **values: object) -> Row | None:
        return self.run(sql, **values).first()

    def value(self, sql: str, /, **values: object) -> Any:
        return self.run(sql, **values).scalar()

    def column(self, sql: str, /, **values: object) -> list[Any]:
        return list(self.run(sql, **values).scalars())

    def insert(self, table: str, values: Mapping[str, object], *, unless_taken: bool = False) -> Any:
        """Add a row and give its id, or None if it clashed and `unless_taken`. Names come from code or the catalog."""
        names = ", ".join(map(quoted, values))
        bound = {f"v{index}": value for index, value in enumerate(values.values())}
        clash = "ON CONFLICT DO NOTHING" if unless_taken else ""
        return self.value(f"INSERT INTO {table} ({names}) VALUES (:{', :'.join(bound)}) {clash} RETURNING id", **bound)

    def lock(self, name: str, *, shared: bool = False) -> None:
        """Wait for a fleet-wide lock, and keep it until the transaction ends."""
        locking = f"pg_advisory_xact_lock{'_shared' * shared}(hashtextextended(:name, 0))"
        # Whoever takes a lock goes on to ask the time, and this saves the round trip.
        vars(self).setdefault("now", self.value(f"SELECT clock_timestamp() FROM {locking}", name=f"grillo:{name}"))

    @cached_property
    def now(self) -> datetime:
        """Postgres's clock, read once a transaction."""
        now: datetime = self.value("SELECT clock_timestamp()")
        return now

    def state(self, key: str) -> Any:
        return self.value("SELECT value FROM grillo.state WHERE key = :key", key=key)

    def set_state(self, key: str, value: object) -> None:
        self.run(
            "INSERT INTO grillo.state VALUES (:key, :value) ON CONFLICT (key) DO UPDATE SET value = excluded.value",
            key=key,
            value=json.dumps(value),
        )


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""').replace(":", r"\:") + '"'


@contextmanager
def transaction() -> Iterator[Db]:
    """Commits when the block ends. Never nest two, and never keep one open across a model call or a send."""
    with engine().begin() as connection:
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


@cache
def engine() -> Engine:
    # libpq reads the URL itself, so every spelling that psql takes works here.
    address = settings().required_url("database_url").partition("://")[2]
    try:
        given = psycopg2.extensions.parse_dsn(f"postgresql://{address}")
    except psycopg2.ProgrammingError:
        raise GrilloError(
            "GRILLO_DATABASE_URL: libpq cannot read it; check its ?options, and percent-encode the password"
        ) from None
    made = sqlalchemy.create_engine(
        "postgresql+psycopg2://",
        connect_args={
            "connect_timeout": 5,
            "tcp_user_timeout": 30_000,
            "keepalives_idle": 30,
            "client_encoding": "utf8",
            "fallback_application_name": "grillo",
            **given,
        },
        pool_size=10,
        max_overflow=0,
        pool_use_lifo=True,
        hide_parameters=True,
        use_native_hstore=False,
    )

    @sqlalchemy.event.listens_for(made, "connect")
    def prepare(connection: Any, _: object) -> None:
        connection.cursor().execute(_SESSION)
        connection.commit()

    # `pool_pre_ping` would add a round trip to every transaction. A connection that was just used needs none.
    @sqlalchemy.event.listens_for(made, "checkout")
    def ping_if_rested(connection: Any, record: Any, _: object) -> None:
        last_used, record.info["used"] = record.info.get("used"), time.monotonic()
        if last_used and time.monotonic() - last_used > 0.5:
            try:
                made.dialect.do_ping(connection)
            except psycopg2.Error:
                raise InvalidatePoolError from None

    return made
