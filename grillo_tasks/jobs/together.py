"""Work that many threads ask for at about the same time, and that one run can do for them all."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import wraps


@dataclass
class _Runs:
    lock: threading.Lock = field(default_factory=threading.Lock)
    begun: int = 0


def together(work: Callable[..., None]) -> Callable[..., None]:
    """A caller returns once a run with its arguments, which began after its call, has ended."""
    by_arguments: dict[Hashable, _Runs] = {}

    @wraps(work)
    def join(*arguments: Hashable) -> None:
        runs = by_arguments.setdefault(arguments, _Runs())
        begun = runs.begun
        with runs.lock:
            if runs.begun == begun:
                runs.begun += 1
                work(*arguments)

    return join
