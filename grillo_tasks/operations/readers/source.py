"""A file that is being read: what the operator said of it, how far the reading has come, and what to tell them."""

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO
from zoneinfo import ZoneInfo

MAX_RECORD_BYTES = 8_000_000
TOO_LONG = f"longer than {MAX_RECORD_BYTES:,} bytes"
NOT_UTF8 = "not UTF-8; save the file as UTF-8"


class Unreadable(ValueError):
    """A fault at the place that the reading has reached. Its message holds no chat text."""


class UnknownFormat(Exception):
    """The file is of no kind that Grillo reads."""


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


@dataclass
class Source:
    path: Path
    zone: ZoneInfo
    """The zone of a time that names none."""
    chat: str | None = None
    """The path to give the file's one chat, or the chat to pick from a Telegram account."""
    bot: str | None = None
    """The name or id of the sender whose lines are the bot's."""
    order: DateOrder | None = None
    """How to read 03/04/2026. With none, the file's other dates must show it."""
    unnamed_chat: str | None = None
    """The path of rows that name no chat, where `chat` is not given."""
    progress: Callable[[int, int], object] = lambda done, total: None
    """Called with the bytes, or the notes of a folder, read so far and in all."""

    name: str = field(default="", init=False)
    """What to call the file, if not its path."""
    place: str = field(default="", init=False)
    """Where the reading is, such as "line 3". Empty while a fault would be the whole file's."""
    _remarks: dict[str, None] = field(default_factory=dict, init=False)
    _left_out: Counter[str] = field(default_factory=Counter, init=False)
    _first_left_out: dict[str, str] = field(default_factory=dict, init=False)

    def remark(self, sentence: str) -> None:
        self._remarks[sentence] = None

    def leave_out(self, why: str) -> None:
        self._left_out[why] += 1
        self._first_left_out.setdefault(why, self.place)

    def remarks(self) -> list[str]:
        """What was assumed and what was left out, for the operator."""
        first = self._first_left_out
        left = [f"Left out, {why}: {count:,} (first: {first[why]})." for why, count in self._left_out.items()]
        return [*self._remarks, *left]

    def head(self) -> bytes:
        """The file's beginning, from its first character that is no space."""
        with self.open() as file:
            return file.read(65_536).lstrip()

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with self.path.open("rb") as file:
            if file.read(len(BOM_UTF8)) != BOM_UTF8:
                file.seek(0)
            yield file

    def lines(self) -> Iterator[str]:
        """Each line, with any kind of line end as a newline. `place` follows it."""
        size = self.path.stat().st_size
        # A decoder works by the block. Bad bytes are let through it, so that their line can be named.
        with self.open() as raw, TextIOWrapper(raw, "utf-8", errors="surrogateescape") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_BYTES + 1), ""), 1):
                self.place = f"line {number}"
                try:
                    if len(line.encode()) > MAX_RECORD_BYTES:
                        raise Unreadable(TOO_LONG)
                except UnicodeEncodeError:
                    raise Unreadable(NOT_UTF8) from None
                if number % 1000 == 0:
                    self.progress(raw.tell(), size)
                yield line
        self.progress(size, size)
