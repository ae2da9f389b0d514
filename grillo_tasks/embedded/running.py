"""How other commands find the running `grillo up`: a private file in its home, locked for as long as it lives."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict

from grillo_tasks.embedded.files import write_private
from grillo_tasks.settings import Settings, settings

KEYS = tuple(f"GRILLO_{field.upper()}" for field in Settings.model_fields)


class Running(TypedDict):
    variables: dict[str, str]
    """What its workers run with, leaving out what nobody set."""
    inherited: list[str]
    """Those that came unchanged from the shell that started it."""


def environment() -> dict[str, str] | None:
    """The running `grillo up`'s settings, or None until one is ready.

    A setting that it left unset is blank, so that the `.env` of another folder cannot change it.
    """
    running = find()
    return dict.fromkeys(KEYS, "") | running["variables"] if running else None


def find() -> Running | None:
    try:
        file = _path().open(encoding="utf-8")
    except OSError:
        return None
    with file:
        if os.fstat(file.fileno()).st_uid != os.geteuid():
            return None  # Whoever planted it would choose the database that this user's commands write to.
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            running: Running = json.load(file)
            return running
    return None


@contextmanager
def announced(running: Running) -> Iterator[None]:
    """Be found. The system drops the lock with the process, so a file that SIGKILL left counts for nothing."""
    path = _path()
    write_private(path, json.dumps(running))
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
    finally:
        path.unlink(missing_ok=True)


def _path() -> Path:
    return settings().home / "running.json"
