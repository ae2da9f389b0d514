"""Whether a message says again what the bot has already said."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from grillo_tasks.delivery.gates import meaning, wording
from grillo_tasks.delivery.gates.news import is_news, without_counter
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
_DOUBT = 0.05
"""Lines that are alike but for a word are no repeat if their meanings fall this far short of the thresholds."""


@dataclass(frozen=True)
class Repeat:
    line: str
    score: float
    """From 0 to 1: at least the threshold of the stage that found it."""
    by: Literal["wording", "meaning"]


class _Line(NamedTuple):
    text: str
    whole: Wording
    body: Wording
    """What follows the greeting. It is `whole` itself when there is no greeting, or nothing else."""


def find_repeat(
    text: str, lines: Sequence[str], *, by_meaning: bool, embed: meaning.Embed = meaning.in_process
) -> Repeat | None:
    """The line that `text` repeats most closely, if any. Raises a GrilloError if it needs the model and has none."""
    config = settings()
    wording_floor, meaning_floor = config.dup_similarity_threshold, config.dup_meaning_threshold
    new, olds = _read(text), [_read(line) for line in lines]
    worded = [_by_wording(new, old, wording_floor) for old in olds]
    if not by_meaning or meaning_floor is None or 1 in worded:
        return _closest(new, zip(worded, olds, strict=True), wording_floor, "wording")

    meant = meaning.similarity(new.body.text, [old.body.text for old in olds], embed)
    doubtful = min(wording_floor, meaning_floor) - _DOUBT
    upheld = [
        (score, old)
        for score, sense, old in zip(worded, meant, olds, strict=True)
        if score >= wording_floor
        and (sense is None or sense >= doubtful or not wording.replaces_a_word(new.body, old.body))
    ]
    scored = [(sense, old) for sense, old in zip(meant, olds, strict=True) if sense is not None]
    return _closest(new, upheld, wording_floor, "wording") or _closest(new, scored, meaning_floor, "meaning")


def _by_wording(new: _Line, old: _Line, floor: float) -> float:
    """A shared greeting makes any two short messages look alike, so then only the rest can make a near match."""
    greetings = sum(line.body is not line.whole for line in (new, old))
    whole = wording.similarity(new.whole, old.whole, floor)
    if not greetings or whole == 1:
        return whole
    return max(wording.similarity(new.body, old.body, floor), whole if greetings == 1 else 0)


def _closest(
    new: _Line, scored: Iterable[tuple[float, _Line]], floor: float, by: Literal["wording", "meaning"]
) -> Repeat | None:
    repeats = [
        Repeat(old.text, score, by) for score, old in scored if score >= floor and not is_news(new.body, old.body)
    ]
    return max(repeats, key=lambda repeat: repeat.score, default=None)


def _read(text: str) -> _Line:
    return _usual(text) if len(text) <= wording.LONG else _long(text)


def _prepare(text: str) -> _Line:
    if len(text) > meaning.MAX_CHARS:
        whole = Wording(text)
        return _Line(text, whole, whole)
    whole = Wording(without_counter(text))
    greeting = _GREETING.match(whole.text)
    body = Wording(whole.text[greeting.end() :]) if greeting else whole
    return _Line(text, whole, body if body.words else whole)


# A chat's lines come back at each check. Long ones get a small cache of their own, to bound the memory.
_usual = lru_cache(maxsize=1024)(_prepare)
_long = lru_cache(maxsize=32)(_prepare)
