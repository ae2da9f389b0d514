"""Named points in the package at which a run kills a worker, and named guards that it can take out.

The run's workers load this module as their Celery app. The package itself knows nothing of it.
"""

import os
import pkgutil
import signal
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

FAULT_POINTS = {
    "a message is written, and not yet committed": ("after", "grillo_tasks.delivery.outbox.add"),
    "a message is marked as sending, and not yet sent": ("before", "grillo_tasks.delivery.deliver._Delivery._send"),
    "a message is sent, and not yet recorded": ("before", "grillo_tasks.delivery.deliver._Delivery._answered"),
    "a day is half archived": ("after", "grillo_tasks.beats.compaction.write._archive"),
}
LAST_WORDS = "Dying at a fault point"


def _nothing(*_):
    return None


GUARDS = {
    # Telegram is sent a message again after an unknown result.
    "resend": {"grillo_tasks.delivery.transports.telegram.Telegram.resend_window": 600},
    # Each try has an idempotency key of its own.
    "key": {"grillo_tasks.delivery.deliver.key_of_part": lambda row, part: f"{row.key.hex}-{row.attempt}-{part}"},
    # A day is archived as the model read it, though the host wrote to it during the call.
    "reread": {"grillo_tasks.beats.compaction.write.check_unchanged": _nothing},
    # A message is sent without a last look at the chat.
    "gates": {"grillo_tasks.delivery.gates.sending.check": _nothing},
}


def arm(folder, point):
    """The next worker to reach this point dies there."""
    (Path(folder) / point).touch()


def _trapped(function, when, armed):
    def spring(now):
        if now == when:
            with suppress(FileNotFoundError):
                armed.unlink()
                os.write(2, f"{LAST_WORDS}: {armed.name}\n".encode())
                os.kill(os.getpid(), signal.SIGKILL)

    def trapped(*args, **kwargs):
        spring("before")
        result = function(*args, **kwargs)
        spring("after")
        return result

    return trapped


if folder := os.environ.get("CHAOS_ARMED"):
    from grillo_tasks.app import app  # noqa: F401

    for point, (when, name) in FAULT_POINTS.items():
        patch(name, _trapped(pkgutil.resolve_name(name), when, Path(folder) / point)).start()
    for name, stand_in in GUARDS.get(os.environ.get("CHAOS_BREAK"), {}).items():
        patch(name, stand_in).start()
