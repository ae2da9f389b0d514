"""Folders and files that hold secrets."""

import os
import tempfile
from pathlib import Path

from grillo_tasks.settings import GrilloError


def private_folder(folder: Path) -> Path:
    """Make a folder for this user alone. One that another user made is refused, as they could swap its files."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise GrilloError(f"GRILLO_HOME: cannot make {folder}: {error.strerror}") from None
    if folder.stat().st_uid not in (os.geteuid(), 0):
        raise GrilloError(f"GRILLO_HOME: {folder} belongs to another user; choose a folder of your own")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise GrilloError(f"GRILLO_HOME: cannot write in {folder}; choose a folder of your own")
    return folder


def write_private(path: Path, text: str) -> None:
    """Replace a file with one of mode 600. A reader, or a crash, sees all of the old text or all of the new."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)


def kept(path: Path, first: str) -> str:
    """The value kept in a private file, which is `first` if there is no file yet."""
    if not path.exists():
        write_private(path, first)
    return path.read_text(encoding="utf-8").strip()
