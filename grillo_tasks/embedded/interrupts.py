"""Ctrl-C, SIGTERM and a closed terminal, as one exception that can be held back."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def noting_signals() -> Iterator[list[int]]:
    """Collect the stop signals that arrive, in place of acting on them."""
    noted: list[int] = []
    mine = SIGNALS if current_thread() is main_thread() else ()
    before = {
        number: signal.signal(number, lambda number, _: noted.append(number))
        for number in mine
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield noted
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put a stop signal off until the block ends."""
    noted: list[int] = []
    try:
        with noting_signals() as noted:
            yield
    finally:
        if noted:
            signal.raise_signal(noted[0])
