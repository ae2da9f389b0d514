"""The variables that `grillo env` puts in a shell, and how a later `grillo up` in that shell takes them out again.

Left in, they would point it at servers that are gone, and hide every later edit of `.env`.
"""

import json
import os
from contextlib import suppress
from zlib import crc32

from grillo_tasks.embedded.running import Running
from grillo_tasks.settings import adopt

UNDO = "GRILLO_ENV_UNDO"
"""For each variable: a checksum of what was exported, and what the shell had before."""


def exports(running: Running) -> dict[str, str]:
    """What this shell needs, with the record that undoes it."""
    forget_exports()
    undo = {
        key: (_checksum(value), os.environ.get(key))
        for key, value in running["variables"].items()
        # The home, and what the user chose in the other shell, stay chosen in this one.
        if key != "GRILLO_HOME" and os.environ.get(key, value if key in running["inherited"] else None) != value
    }
    return running["variables"] | {UNDO: json.dumps(undo, separators=(",", ":"))}


def forget_exports() -> None:
    """Put back what the shell had before `grillo env`, but for variables that the user has changed since."""
    with suppress(ValueError, TypeError, AttributeError):
        for key, (checksum, before) in json.loads(os.environ.pop(UNDO, "{}")).items():
            if key in os.environ and _checksum(os.environ[key]) == checksum:
                del os.environ[key]
                if before is not None:
                    os.environ[key] = before
    adopt({})


def _checksum(value: str) -> int:
    return crc32(os.fsencode(value))
