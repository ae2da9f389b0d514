"""Importing JSON Lines files. A file is checked whole, and then added in one transaction."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from grillo_tasks.beats.compaction.fold import fold
from grillo_tasks.operations import intake
from grillo_tasks.operations.inputs import Input, NewDiary, NewLine, fault
from grillo_tasks.settings import GrilloError
from grillo_tasks.store.db import transaction

MAX_LINE_BYTES = 8_000_000

T = TypeVar("T", bound=Input)


def import_diary(file: Path) -> dict[str, int]:
    entries = []
    for number, entry in _read(file, NewDiary):
        if not (entry.date or entry.created_at):
            raise _bad_line(file, number, "date: Field required")
        entries.append(entry)
    with transaction() as db:
        starts = range(0, len(entries), intake.BATCH)
        added = sum(intake.add_diary(db, entries[start : start + intake.BATCH]) for start in starts)
    return intake.counts(len(entries), added)


def import_chat(file: Path) -> dict[str, int]:
    lines = []
    for number, line in _read(file, NewLine):
        if not (line.id or line.created_at):  # Only its place tells it from the same words said again.
            line.id = f"line {number} of an import: {line.sender_id}: {line.text}"
        lines.append(line)
    with transaction() as db:
        db.run("SET LOCAL idle_in_transaction_session_timeout = '10min'")  # Millions of lines take a while to place.
        added = intake.add_lines(db, lines)
    fold(list({line.interface_path for line in lines}))
    return intake.counts(len(lines), added)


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
