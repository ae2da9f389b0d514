"""Reading the files that people have, as a stream of checked lines or diary entries. Nothing here touches the store.

A fault can lie at a file's very end, so a caller that must refuse a bad file whole reads it to the end before acting.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from pydantic import ValidationError

from grillo_tasks.operations.inputs import EditedLine, NewDiary, NewLine, fault
from grillo_tasks.operations.readers import daily_notes, rows, sillytavern, telegram, telegram_export
from grillo_tasks.operations.readers.records import EDITED, Record, records
from grillo_tasks.operations.readers.source import DateOrder, Source, UnknownFormat, Unreadable
from grillo_tasks.settings import GrilloError

__all__ = ["DateOrder", "Source", "read_chat", "read_diary", "readable_twice"]

_CHAT_FORMATS = (
    "Telegram Desktop's JSON export, a SillyTavern chat, and JSON Lines, a JSON array or CSV "
    "with interface_path, sender_id, text and created_at"
)
_DIARY_FORMATS = "a folder of Markdown daily notes, and JSON Lines, a JSON array or CSV with date and text"


def read_chat(source: Source) -> Iterator[NewLine]:
    """The lines, in the file's order. Raises GrilloError, with the place and the cause, at the first fault."""
    with _reading(source, _CHAT_FORMATS):
        has_bot = False
        for record in _chat_records(source):
            line = (EditedLine if record.get(EDITED) else NewLine).model_validate(record)
            if not (line.id or line.created_at):  # Only its place tells it from the same words said again.
                line.id = f"{source.place} of an import: {line.sender_id}: {line.text}"
            has_bot = has_bot or line.sender_id == "self"
            yield line
        if source.bot and not has_bot:
            source.place = ""
            raise Unreadable("--bot: no line is from a sender with that name or id")
        if not has_bot:
            source.remark('No line is the bot\'s: none has the sender_id "self", and --bot was not given.')


def read_diary(source: Source) -> Iterator[NewDiary]:
    """The entries, in the file's order. Raises GrilloError, with the place and the cause, at the first fault."""
    with _reading(source, _DIARY_FORMATS):
        for record in daily_notes.entries(source) if daily_notes.recognises(source.path) else rows.entries(source):
            yield NewDiary.model_validate(record)


def _chat_records(source: Source) -> Iterator[Record]:
    if source.path.is_dir():  # Telegram Desktop exports a folder.
        source.path /= "result.json"
        if not source.path.is_file():
            raise UnknownFormat
    if source.head().startswith(b"{") and telegram_export.recognises(source):
        return telegram.lines(source)
    return sillytavern.lines(source) if sillytavern.recognises(next(records(source), {})) else rows.lines(source)


@contextmanager
def readable_twice(source: Source) -> Iterator[None]:
    """A pipe can be read only once, so inside this block a copy stands for it."""
    pipe = source.path
    if not pipe.is_fifo():
        yield
        return
    with NamedTemporaryFile() as copy, pipe.open("rb") as piped:
        shutil.copyfileobj(piped, copy)
        copy.flush()
        source.path, source.name = Path(copy.name), str(pipe)
        try:
            yield
        finally:
            source.path = pipe


@contextmanager
def _reading(source: Source, formats: str) -> Iterator[None]:
    name = source.name or source.path
    try:
        with readable_twice(source):
            yield
    except UnknownFormat:
        raise GrilloError(f"{name}: not a format that Grillo reads. It reads {formats}, in UTF-8") from None
    except (Unreadable, ValidationError) as error:
        cause = fault(error) if isinstance(error, ValidationError) else error
        raise GrilloError(f"{name}{', ' * bool(source.place)}{source.place}: {cause}") from None
    except OSError as error:
        raise GrilloError(f"{error.filename or name}: {error.strerror}") from None
