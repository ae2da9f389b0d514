"""What goes in and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Outcome = Literal["anchors_failed", "no_compression", "declined", "unparseable"]


@dataclass(frozen=True)
class Entry:
    """One diary row. `at` is aware and local. `user_message` holds people's messages, split by `---` lines."""

    at: datetime
    content: str
    thought: str = ""
    user_message: str = ""


@dataclass(frozen=True)
class Memory:
    """`content` is the whole text to store, and `summary` what stands of the model's part, which may be nothing."""

    content: str
    summary: str
    tags: list[str]
    feeling: str
    confidence: float
    source_chars: int


class NoMemory(Exception):
    """The day stays as it is. `detail` says why."""

    def __init__(self, outcome: Outcome, detail: str) -> None:
        super().__init__(outcome)
        self.outcome = outcome
        self.detail = detail


def source_chars(entries: Sequence[Entry]) -> int:
    """The length that the caps on a memory are measured against."""
    return sum(len(entry.content) + len(entry.thought) + len(entry.user_message) for entry in entries)
