"""Ctrl-C, SIGTERM and a closed terminal, as one exception that can be held back."""

import signal
from collections.abc import Callable, Iterator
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


def interrupt_once() -> None:
    """From now on the first stop signal raises KeyboardInterrupt, and later ones leave the clean-up alone."""

    def interrupt(*_: object) -> None:
        handle(lambda *_: None)
        raise KeyboardInterrupt

    def handle(handler: Callable[..., None]) -> None:
        for number in SIGNALS:
            # `nohup` means it. A script's `&` also leaves SIGINT ignored, yet its `kill -INT` means stop.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, handler)

    handle(interrupt)
