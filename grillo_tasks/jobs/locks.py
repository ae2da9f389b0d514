"""Redis claims: locks with owner tokens, and slots that bound calls in flight. Both are renewed while held.

A claim only saves work. Postgres keeps "once" true when Redis loses one.
"""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from typing import cast

import redis
from redis.commands.core import Script

from grillo_tasks.logs import describe
from grillo_tasks.settings import QUEUES, REDIS_PREFIX, GrilloError, settings

log = logging.getLogger(__name__)

LEASE = 30
"""Seconds that a claim or a row's lease outlives its holder. With the sweep, a dead worker's work resumes in 45 s."""

_TAKE_SLOT = """
local holders, urgent_waiters, token, urgent = KEYS[1], KEYS[2], ARGV[1], ARGV[4] == '1'
local now = redis.call('TIME')[1]
redis.call('ZREMRANGEBYSCORE', holders, '-inf', now)
redis.call('ZREMRANGEBYSCORE', urgent_waiters, '-inf', now)
local taken = redis.call('ZCARD', holders) + (urgent and 0 or redis.call('ZCARD', urgent_waiters))
if not redis.call('ZSCORE', holders, token) and taken >= tonumber(ARGV[2]) then
    if urgent then redis.call('ZADD', urgent_waiters, now + 3, token) end
    return 0
end
redis.call('ZREM', urgent_waiters, token)
redis.call('ZADD', holders, now + ARGV[3], token)
return 1
"""
_FREE_SLOT = """
redis.call('ZREM', KEYS[1], ARGV[1])
for bell = 2, #KEYS do
    redis.call('LPUSH', KEYS[bell], 1)
    redis.call('LTRIM', KEYS[bell], 0, 0)
end
"""

_renewals: dict[AbstractContextManager[bool], Callable[[], object]] = {}
_alone = threading.Event()


@contextmanager
def alone() -> Iterator[None]:
    """In this block, this process is the whole fleet: every claim and slot is free, and Redis is not asked."""
    _alone.set()
    try:
        yield
    finally:
        _alone.clear()


def is_alone() -> bool:
    return _alone.is_set()


@cache
def client() -> redis.Redis:
    return redis.Redis.from_url(settings().required_url("redis_url"), socket_timeout=10, socket_connect_timeout=5)


def check_redis() -> None:
    try:
        client().ping()
    except redis.AuthenticationError:
        raise GrilloError("GRILLO_REDIS_URL: Redis refused the password") from None
    except redis.RedisError:
        raise GrilloError("GRILLO_REDIS_URL: Redis does not answer there") from None


@contextmanager
def renewed(renew: Callable[[], object]) -> Iterator[None]:
    """Call `renew` three times a lease until the block ends."""
    _start_heartbeat()
    _renewals[guard := threading.Lock()] = renew
    try:
        yield
    finally:
        with guard:  # A renewal that came after the block would take a freed slot again, for nobody.
            del _renewals[guard]


@cache
def _start_heartbeat() -> None:
    threading.Thread(target=_beat, name="grillo-heartbeat", daemon=True).start()


def _beat() -> None:
    while True:
        time.sleep(LEASE / 3)
        renew_all()


def renew_all() -> None:
    for guard, renew in _renewals.copy().items():
        try:
            with guard:
                if guard in _renewals:
                    renew()
        except Exception as error:
            log.warning("A claim was not renewed: %s", describe(error))


@contextmanager
def claim(name: str) -> Iterator[bool]:
    """Claim a chat, a day or a run across the fleet, without waiting. Yields whether it was free."""
    if is_alone():
        yield True
        return
    lock = client().lock(f"{REDIS_PREFIX}claim:{name}", timeout=LEASE, blocking=False, thread_local=False)
    if not lock.acquire():
        yield False
        return
    try:
        with renewed(lock.reacquire):
            yield True
    finally:
        with suppress(redis.RedisError):  # It lapsed or Redis restarted: there is nothing of ours to release.
            lock.release()


@contextmanager
def slot(name: str, limit: int, *, urgent: bool = False, wait: bool = True, label: str = "") -> Iterator[None]:
    """Hold one of `limit` fleet-wide slots. An `urgent` caller gets the next free one, however long others have waited.

    Without `wait`, one that cannot be had now is taken at a renewal.
    """
    if is_alone():
        yield
        return
    holders, urgent_waiters, *bells = (
        f"{REDIS_PREFIX}{kind}:{name}" for kind in ("slots", "urgent", "freed", "freed-for-urgent")
    )
    token = f"{label} {uuid.uuid4()}"

    def take() -> bool:
        return bool(_script(_TAKE_SLOT)([holders, urgent_waiters], [token, limit, LEASE, int(urgent)], client()))

    with nullcontext() if wait else suppress(redis.RedisError):
        while not take() and wait:
            client().blpop([bells[urgent]], timeout=1)  # A holder that dies frees nothing, so look again each second.
    try:
        with renewed(take):
            yield
    finally:
        with suppress(redis.RedisError):
            _script(_FREE_SLOT)([holders, *bells], [token], client())


def serving(queue: str, store: str) -> AbstractContextManager[None]:
    """Count as a worker of this queue for this store, also if Redis is restarting just now."""
    return slot(f"workers:{queue}", 10**6, wait=False, label=store)


def workers(queue: str) -> list[str]:
    """The store of each worker that serves a queue. One that was killed counts for up to a lease."""
    holders = client().zrangebyscore(f"{REDIS_PREFIX}slots:workers:{queue}", f"({client().time()[0]}", "+inf")
    return [cast(bytes, holder).decode().partition(" ")[0] for holder in holders]


def refuse_another_grillo(store: str) -> None:
    """Two fleets on one Redis database would take each other's tasks."""
    if any(served != store for queue in QUEUES for served in workers(queue)):
        raise GrilloError(
            "GRILLO_REDIS_URL: a Grillo with another store uses this Redis database, or did in the last "
            f"{LEASE} s. Give each a database number of its own, as in redis://HOST:6379/1"
        )


def first(name: str, seconds: int) -> bool:
    """Whether nobody in the fleet has asked about `name` in the last `seconds`."""
    return bool(client().set(f"{REDIS_PREFIX}first:{name}", 1, nx=True, ex=seconds))


@cache
def _script(source: str) -> Script:
    return client().register_script(source)
