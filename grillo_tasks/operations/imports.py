"""Importing JSON Lines files. A file is checked whole, and then added."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from grillo_tasks.beats.compaction.fold import fold
from grillo_tasks.operations import intake
from grillo_tasks.operations.inputs import Input, NewDiary, NewLine, fault
from grillo_tasks.settings import GrilloError
from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db, transaction

MAX_LINE_BYTES = 8_000_000

T = TypeVar("T", bound=Input)


def import_diary(file: Path) -> dict[str, int]:
    entries = []
    for number, entry in _read(file, NewDiary):
        if not (entry.date or entry.created_at):
            raise _bad_line(file, number, "date: Field required")
        entries.append(entry)
    return _add(intake.add_diary, entries)


def import_chat(file: Path) -> dict[str, int]:
    lines = []
    for number, line in _read(file, NewLine):
        if not (line.id or line.created_at):  # Only its place tells it from the same words said again.
            line.id = f"line {number} of an import: {line.sender_id}: {line.text}"
        lines.append(line)
    counts = _add(intake.add_lines, lines)
    fold()
    return counts


def _add(add: Callable[[Db, Sequence[T]], int], rows: list[T]) -> dict[str, int]:
    """In short transactions, so that no chat stays locked. An import that is cut short can be run again."""
    added = 0
    for batch in bulk.batches(rows, intake.BATCH):
        with transaction() as db:
            added += add(db, batch)
    return intake.counts(len(rows), added)


def _read(file: Path, model: type[T]) -> Iterator[tuple[int, T]]:
    try:
        with file.open("rb") as lines:
            for number, line in enumerate(iter(lambda: lines.readline(MAX_LINE_BYTES), b""), 1):
                if len(line) == MAX_LINE_BYTES:
                    raise _bad_line(file, number, f"longer than {MAX_LINE_BYTES:,} bytes")
                if text := line.removeprefix(BOM_UTF8).decode().strip():
                    yield number, model.model_validate_json(text)
    except ValidationError as invalid:
        raise _bad_line(file, number, fault(invalid).replace(" at line 1 ", " at ")) from None
    except UnicodeDecodeError:
        raise _bad_line(file, number, "not UTF-8; save the file as UTF-8") from None
    except OSError as error:
        raise GrilloError(f"{file}: {error.strerror}") from None


def _bad_line(file: Path, number: int, cause: str) -> GrilloError:
    return GrilloError(f"{file}, line {number}: {cause}. Nothing was imported")
