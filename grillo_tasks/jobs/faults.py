"""Crashes that the operator must hear of. They are kept in Redis, since a full or absent Postgres is one of them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

from psycopg2.errors import DiskFull, InsufficientPrivilege, ReadOnlySqlTransaction
from redis import RedisError

from grillo_tasks.jobs import locks
from grillo_tasks.logs import describe
from grillo_tasks.settings import REDIS_PREFIX, GrilloError
from grillo_tasks.store.db import OUTAGES

KEPT_SECONDS = 3600
"""A crash is shown until the same work succeeds, or for this long."""

_KEY = f"{REDIS_PREFIX}faults"
_REMEDIES: dict[type[BaseException], str] = {
    DiskFull: "Postgres's disk is full, so free some space there",
    ReadOnlySqlTransaction: "Postgres is read-only, so point GRILLO_DATABASE_URL at the primary server",
    InsufficientPrivilege: "Grillo's role lacks a right, and `grillo doctor` gives the GRANT",
}


@contextmanager
def watched(name: str, unless: type[Exception] | tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Show a crash of this block as a problem. A GrilloError is no crash: it tells its own caller what to mend."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, GrilloError) and not isinstance(error, unless):
            _note(name, f"{name} crashed ({describe(error)}): {_remedy(error)}")
        raise
    _note(name, None)


def current() -> list[str]:
    """A sentence for each piece of work whose last try crashed."""
    client = locks.client()
    now, _ = client.time()
    entries = (cast(bytes, entry).decode().partition(" ") for entry in client.hvals(_KEY))
    return sorted(sentence for at, _, sentence in entries if int(at) > now - KEPT_SECONDS)


def _note(name: str, sentence: str | None) -> None:
    if locks.is_alone():
        return
    with suppress(RedisError):
        if sentence:
            locks.client().hset(_KEY, name, f"{locks.client().time()[0]} {sentence}")
        else:
            locks.client().hdel(_KEY, name)


def _remedy(error: Exception) -> str:
    if remedy := _REMEDIES.get(type(getattr(error, "orig", error))):
        return remedy
    if isinstance(error, OUTAGES):
        return "check that Postgres is up, and has connections to spare"
    return "run `grillo doctor`, and if it finds no fault, report this with the workers' logs"
