"""Whether a message says again what the bot has already said."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from grillo_tasks.delivery.gates import meaning, wording
from grillo_tasks.delivery.gates.news import is_news
from grillo_tasks.delivery.gates.wording import Wording
from grillo_tasks.settings import settings

_PLEASANTRY = (
    r"(?:[ '’](?:you|your|are|re|is|s|ve|all|everything|doing|going|having|had|have|been|slept|feeling|well|ok|okay"
    r"|and|a|good|great|lovely|nice|wonderful|day|morning|evening|week|weekend|today|so far|this|finds)\b)"
)
_GREETING = re.compile(
    r"\W*(?:(?:(?:hi|hey|hello|good (?:morning|afternoon|evening))(?: there| again)?(?:,? (?-i:[A-Z])\w+)?"
    rf"|(?:i )?hope{_PLEASANTRY}{{1,20}}|how are you(?: doing)?(?: today)?) ?[,.!?—–]\W*){{1,4}}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Repeat:
    line: str
    score: float
    """From 0 to 1: at least the threshold of the stage that found it."""
    by: Literal["wording", "meaning"]


class _Line(NamedTuple):
    whole: Wording
    body: Wording
    """What follows the greeting. It is `whole` itself when there is no greeting, or nothing else."""


def find_repeat(text: str, lines: Sequence[str], *, by_meaning: bool) -> Repeat | None:
    """The line that `text` repeats most closely, if any. Raises a GrilloError if it needs the model and has none."""
    config = settings()
    new, olds = _read(text), [_read(line) for line in lines]
    floor = config.dup_similarity_threshold
    if repeat := _closest(new, [(_by_wording(new, old, floor), old) for old in olds], floor, "wording"):
        return repeat
    if not by_meaning or config.dup_meaning_threshold is None:
        return None
    scored = [(meaning.similarity(new.body.text, old.body.text), old) for old in olds]
    return _closest(new, scored, config.dup_meaning_threshold, "meaning")


def _by_wording(new: _Line, old: _Line, floor: float) -> float:
    """A shared greeting makes any two short messages look alike, so then only the rest can make a near match."""
    greetings = sum(line.body is not line.whole for line in (new, old))
    whole = wording.similarity(new.whole, old.whole, floor)
    if not greetings or whole == 1:
        return whole
    return max(wording.similarity(new.body, old.body, floor), whole if greetings == 1 else 0)


def _closest(
    new: _Line, scored: list[tuple[float, _Line]], floor: float, by: Literal["wording", "meaning"]
) -> Repeat | None:
    repeats = [
        Repeat(old.whole.text, score, by) for score, old in scored if score >= floor and not is_news(new.body, old.body)
    ]
    return max(repeats, key=lambda repeat: repeat.score, default=None)


def _read(text: str) -> _Line:
    return _usual(text) if len(text) <= wording.LONG else _long(text)


def _prepare(text: str) -> _Line:
    whole = Wording(text)
    greeting = _GREETING.match(text) if len(text) <= meaning.MAX_CHARS else None
    body = Wording(text[greeting.end() :]) if greeting else whole
    return _Line(whole, body if body.words else whole)


# A chat's lines come back at each check. Long ones get a small cache of their own, to bound the memory.
_usual = lru_cache(maxsize=1024)(_prepare)
_long = lru_cache(maxsize=32)(_prepare)
