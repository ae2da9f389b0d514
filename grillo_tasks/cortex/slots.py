"""The limit on calls in flight. Each queue has its own slots, so a compaction backlog never delays a reply.

A slot is held for the call alone. The work before and after it is done while other calls are in flight.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from enum import Enum, auto

from grillo_tasks.jobs import locks
from grillo_tasks.settings import settings

FRESH_SECONDS = 1
"""Gates that were checked at most so long before a call are not checked again."""


class _Stage(Enum):
    GATES_JUST_CHECKED = auto()
    SLOT_IN_HAND = auto()


class _Waited(Exception):
    def __init__(self, slot: ExitStack) -> None:
        self.slot = slot


_stage: ContextVar[_Stage | None] = ContextVar("stage", default=None)


@contextmanager
def for_a_call(queue: str, *, urgent: bool) -> Iterator[None]:
    with ExitStack() as held:
        if _stage.get() is not _Stage.SLOT_IN_HAND:
            asked_at = time.monotonic()
            held.enter_context(locks.slot(queue, settings().cortex_concurrency, urgent=urgent))
            if _stage.get() is _Stage.GATES_JUST_CHECKED and time.monotonic() - asked_at > FRESH_SECONDS:
                raise _Waited(held.pop_all())
            _stage.set(None)
        yield


def with_fresh_gates(work: Callable[[], None]) -> None:
    """`work` checks its gates, and then calls. If it has to wait long for its first slot, it begins again with that."""
    try:
        _stage.set(_Stage.GATES_JUST_CHECKED)
        work()
    except _Waited as waited:
        with waited.slot:
            _stage.set(_Stage.SLOT_IN_HAND)
            work()
    finally:
        _stage.set(None)
