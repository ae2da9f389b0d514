"""The records of a JSON Lines, JSON or CSV file. What the file holds decides which it is, and its name does not."""

import csv
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from pydantic_core import from_json

from grillo_tasks.operations.readers.document import document
from grillo_tasks.operations.readers.source import (
    MAX_RECORD_BYTES,
    NOT_UTF8,
    TOO_LONG,
    Source,
    UnknownFormat,
    Unreadable,
)

Record = dict[str, Any]
EDITED = "\0edited"
"""A key that only a reader sets."""

_ARRAY_OR_INDENTED = re.compile(rb"\[\s*[{\]]|\{[ \t]*[\r\n]")
_ABOVE_JSON = re.compile(rb"(```|//).*\s+[{\[]")
_LINES_ABOVE_HEADER = 20
_MAX_HEADER_CHARS = 10_000
_BESIDE_TEXT = {"date", "created_at", "interface_path", "sender_id", "sender_name"}


def is_json(source: Source) -> bool:
    head = source.head()
    return head.startswith(b"{") or bool(_ARRAY_OR_INDENTED.match(head))


def records(source: Source) -> Iterator[Record]:
    head = source.head()
    if _ARRAY_OR_INDENTED.match(head):
        return _json_items(source)
    if head.startswith(b"{") or not head:
        return _json_lines(source)
    if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        source.place = "line 1"
        raise Unreadable(NOT_UTF8)
    if _ABOVE_JSON.match(head):
        source.place = "line 1"
        raise Unreadable("a code fence or a comment is no part of JSON; remove it")
    return _table(source)


def _json_lines(source: Source) -> Iterator[Record]:
    for line in source.lines():
        if line := line.strip():
            try:
                value = from_json(line)
            except ValueError as error:
                raise Unreadable(f"Invalid JSON: {error}".replace(" at line 1 ", " at ")) from None
            yield _record(value)


def _json_items(source: Source) -> Iterator[Record]:
    number, source.place = 1, "item 1"
    with document(source) as json:
        for outer in json.values():
            for start in json.values() if outer[0] == "start_array" else [outer]:
                yield _record(json.take(start))
                number += 1
                source.place = f"item {number}"


def _record(value: Any) -> Record:
    if not isinstance(value, dict):
        raise Unreadable("not a JSON object")
    return value


def _table(source: Source) -> Iterator[Record]:
    """Rows by their columns' names. An empty cell is a missing key, but for `text`."""
    csv.field_size_limit(MAX_RECORD_BYTES)
    lines = source.lines()
    names, delimiter = _header(lines)
    if twice := [name for name in ("text", *sorted(_BESIDE_TEXT)) if names.count(name) > 1]:
        raise Unreadable(f"two columns are named {twice[0]}")
    row_place, row_size = "", 0

    def measured() -> Iterator[str]:
        nonlocal row_place, row_size
        for line in lines:
            row_place, row_size = row_place or source.place, row_size + len(line)
            if row_size > MAX_RECORD_BYTES:
                raise csv.Error(TOO_LONG)
            yield line

    try:
        for cells in csv.reader(measured(), delimiter=delimiter, skipinitialspace=True, strict=True):
            source.place, row_place, row_size = row_place, "", 0  # A row of several lines is named by its first.
            cells = [cell.strip() for cell in cells]
            if any(cells[len(names) :]):
                raise Unreadable(f"more cells than the header has; put text that holds {delimiter!r} in double quotes")
            if any(cells):
                yield {"text": ""} | {name: cell for name, cell in zip(names, cells, strict=False) if cell}
    except csv.Error:
        source.place = row_place
        raise Unreadable("a quoted cell does not end where it should; write a quote inside a cell twice") from None


def _header(lines: Iterator[str]) -> tuple[list[str], str]:
    """The columns' names and the delimiter. A title, or a spreadsheet's `sep=` line, may stand above them."""
    with suppress(Unreadable):  # What is not text before any header is some other kind of file.
        for line in islice(lines, _LINES_ABOVE_HEADER):
            for delimiter in ",;\t":
                heading = line.rstrip(f"{delimiter} \n")[:_MAX_HEADER_CHARS]
                names = [*map(_column, next(csv.reader([heading], delimiter=delimiter, skipinitialspace=True)))]
                if "text" in names and _BESIDE_TEXT.intersection(names):
                    return names, delimiter
    raise UnknownFormat


def _column(heading: str) -> str:
    """`Sender ID` and `senderId` are both `sender_id`."""
    name = re.sub(r"[\s_-]+", "_", heading.strip().lower())
    return next((known for known in _BESIDE_TEXT if known.replace("_", "") == name), name)
