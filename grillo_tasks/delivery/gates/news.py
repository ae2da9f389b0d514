"""Small differences that are news to the reader, however alike two lines look: a figure, a link, a negation."""

import re
from functools import lru_cache

from rapidfuzz.distance import Indel

from grillo_tasks.delivery.gates.wording import Wording
from grillo_tasks.text.negation import NEGATION
from grillo_tasks.text.numbers import numbers
from grillo_tasks.text.words import fold

_PARTICULARS = (
    re.compile(r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?<=[周期])[一日天]|[月火水木金土日](?=曜)"),
    re.compile(r"(?<=\d) ?([ap])\.?m\b"),
    re.compile(r"https?://([!-~]*[\w/])"),
)
_CLOCK_COLON = re.compile(r"(?<=\d):(?=\d\d)")
_COUNT = r"[1-9]\d?(?:(?:/|[ ]of[ ])\d\d?)?"
_LABEL_END = r"(?=[ ]?[:：](?!\d)|[ ][-–—][ ])"
_COUNTER = re.compile(
    rf"""
    # "Reminder 2: ". A word of one or two letters before the number is a preposition: "Lunch at 1: " names a time.
      ^(\W* (?:[^\W\d]+[ -]){{0,2}} (?:[^\W\d]{{3,}}[ ] | [^\W\d]+ | no\.[ ]?) [#№]?) {_COUNT} {_LABEL_END}
    # "2nd reminder: "
    | ^(\W* 第?) {_COUNT} (?:st|nd|rd|th|\.|次|回目) (?=[ ]?[^\W\d]+ {_LABEL_END})
    # "(2/3)", which opens or ends the message or its label.
    | ^[(\[] {_COUNT} [)\]] | [(\[] \#?{_COUNT} [)\]] (?=\W*$ | {_LABEL_END})
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SLACK = 8
"""Characters by which grammar may change around a negation, as from "came" to "did not come"."""


def without_counter(text: str) -> str:
    """The text less a number that only counts the messages, as in "Reminder 2: ..." or "... (2/3)"."""
    return _COUNTER.sub(r"\1\2", text)


def is_news(new: Wording, old: Wording) -> bool:
    """Whether one line replaces a figure of the other, or says its opposite."""
    if any(ours - theirs and theirs - ours for ours, theirs in zip(_figures(new), _figures(old), strict=True)):
        return True
    (ours_rest, ours_count), (theirs_rest, theirs_count) = (NEGATION.subn("", line.joined) for line in (new, old))
    slack = _SLACK // 2 if new.unspaced else _SLACK
    return ours_count != theirs_count and Indel.distance(ours_rest, theirs_rest, score_cutoff=slack) <= slack


@lru_cache(maxsize=32)
def _figures(line: Wording) -> list[set[object]]:
    text = fold(line.text)
    # Read as a decimal, 5:00 equals 5 and 5:30 does not.
    values = {number.value for number in numbers(_CLOCK_COLON.sub(".", text), "en")}
    return [set(values), *(set(kind.findall(text)) for kind in _PARTICULARS)]
