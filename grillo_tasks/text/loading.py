"""Tables that are loaded on first use, by one thread."""

import threading
from collections.abc import Callable
from functools import lru_cache, wraps


def loaded_once[**P, T](keep: int | None = None) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """`lru_cache` behind a lock. When a pass starts, all of a worker's threads would else load a copy each."""

    def decorate(load: Callable[P, T]) -> Callable[P, T]:
        cached: Callable[..., T] = lru_cache(keep)(load)
        lock = threading.Lock()

        @wraps(load)
        def get(*args: P.args, **kwargs: P.kwargs) -> T:
            with lock:
                return cached(*args, **kwargs)

        return get

    return decorate
