"""What a check found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "note", "fault", "skipped"]
    detail: str
    """For a fault, the cause and how to mend it. It never holds a secret or chat text."""
    costly: bool = False
    """Whether this is a note of something that people would feel, though the operator may have meant it."""
