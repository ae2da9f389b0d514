"""Whether a message says again what the bot has already said."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from grillo_tasks.delivery.gates import meaning, wording
from grillo_tasks.settings import settings


@dataclass(frozen=True)
class Repeat:
    line: str
    score: float
    by: Literal["wording", "meaning"]


def find_repeat(text: str, lines: Sequence[str], *, by_meaning: bool) -> Repeat | None:
    config = settings()
    for line in lines:
        if (score := wording.similarity(text, line)) >= config.dup_similarity_threshold:
            return Repeat(line, score, "wording")
    if by_meaning and config.dup_meaning_threshold is not None:
        for line in lines:
            if (score := meaning.similarity(text, line) or 0) >= config.dup_meaning_threshold:
                return Repeat(line, score, "meaning")
    return None
