"""Walking through a JSON document of any size, with one record in memory at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import ijson

from grillo_tasks.operations.readers.source import MAX_RECORD_BYTES, NOT_UTF8, TOO_LONG, Source, Unreadable

Start = tuple[str, Any]
"""The parser's first event of a value. The value must be taken, entered or skipped before the next is asked for."""


class Document:
    """Built on ijson's plain events. Its `items` keeps a path for each level, which is quadratic in the depth."""

    def __init__(self, source: Source, file: BinaryIO) -> None:
        self._source, self._file, self._size = source, file, source.path.stat().st_size
        self._record_bytes = 0
        self._events: Iterator[Start] = ijson.basic_parse(self, multiple_values=True, use_float=True)

    def read(self, size: int) -> bytes:
        """The parser's way to the file."""
        if self._record_bytes > MAX_RECORD_BYTES:
            raise Unreadable(TOO_LONG)
        self._record_bytes += size
        self._source.progress(self._file.tell(), self._size)
        return self._file.read(size)

    def values(self) -> Iterator[Start]:
        """The values of the array that has just started, or those of the whole file."""
        for start in self._events:
            if start[0] == "end_array":
                return
            self._record_bytes = 0
            yield start

    def members(self) -> Iterator[tuple[str, Start]]:
        """The keys and values of the object that has just started."""
        for event, key in self._events:
            if event == "end_map":
                return
            yield key, next(self._events)

    def take(self, start: Start) -> Any:
        event, value = start
        if event == "start_map":
            return {key: self.take(inner) for key, inner in self.members()}
        if event == "start_array":
            return [self.take(inner) for inner in iter(self._events.__next__, ("end_array", None))]
        return value

    def skip(self, start: Start) -> None:
        if start[0] == "start_map":
            for _, inner in self.members():
                self.skip(inner)
        elif start[0] == "start_array":
            for inner in self.values():
                self.skip(inner)


@contextmanager
def document(source: Source) -> Iterator[Document]:
    with source.open() as file:
        try:
            yield Document(source, file)
        except RecursionError:
            raise Unreadable("nested too deeply") from None
        except UnicodeDecodeError:
            raise Unreadable(NOT_UTF8) from None
        except ijson.JSONError as error:
            raise Unreadable(_cause(error.args[0])) from None


def _cause(message: str | bytes) -> str:
    # The parser's later lines quote the file.
    cause = (message.decode(errors="replace") if isinstance(message, bytes) else message).partition("\n")[0]
    if "UTF8" in cause:
        return NOT_UTF8
    if "premature EOF" in cause:
        return "the JSON stops short; the file was cut off, or its export has not finished"
    return f"Invalid JSON: {cause.rpartition('error: ')[2].rstrip('.')}"
