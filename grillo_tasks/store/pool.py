"""This process's connections to Postgres."""

import threading
import time
from functools import cache
from typing import cast

import psycopg2
from sqlalchemy import Engine, QueuePool, create_engine

from grillo_tasks.settings import GrilloError, settings

MAX_CONNECTIONS = 5
IDLE_SECONDS = 3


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
    made = create_engine(
        "postgresql+psycopg2://",
        connect_args={
            "connect_timeout": 5,
            "tcp_user_timeout": 30_000,
            "keepalives_idle": 30,
            "client_encoding": "utf8",
            "fallback_application_name": "grillo",
            **given,
        },
        pool_size=MAX_CONNECTIONS,
        max_overflow=0,
        pool_use_lifo=True,
        hide_parameters=True,
        use_native_hstore=False,
    )
    threading.Thread(target=_give_back_idle_connections, args=[made], name="grillo-pool", daemon=True).start()
    return made


def _give_back_idle_connections(made: Engine) -> None:
    """A role can be limited to a few connections, and what a burst opened would lock the operator's commands out."""
    while True:
        time.sleep(IDLE_SECONDS)
        pool = cast(QueuePool, made.pool)
        if pool.checkedin() > 1 and not pool.checkedout():
            made.dispose()
