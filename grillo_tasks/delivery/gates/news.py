"""Small differences that are news to the reader, however alike two lines look: a figure, a link, a negation."""

import re
import unicodedata
from functools import lru_cache

from rapidfuzz.distance import Indel

from grillo_tasks.delivery.gates.wording import Wording

_COUNTS = "one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: str(number) for number, word in enumerate(_COUNTS.split(), 1)} | {
    numeral: str(number) for number, numeral in (*enumerate("一二三四五六七八九", 1), (2, "两"))
}
_FIGURES = (
    # "One" and 一 are as often an article, so they are figures only before "o'clock".
    re.compile(
        rf"\d+(?:[.,:]\d+)*|\b(?:{'|'.join(_COUNTS.split()[1:])}|one(?= o.?clock))\b"
        r"|[二两三四五六七八九]|一(?=[時时]|点[钟半])"
    ),
    re.compile(r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?<=[周期])[一日天]|[月火水木金土日](?=曜)"),
    re.compile(r"(?<=\d) ?([ap])\.?m\b"),
    re.compile(r"https?://([!-~]*[\w/])"),
)
_NEGATION = re.compile(
    r"\b(?:(?:do|does|did|ca|wo|is|are|was|were|has|have|had|could|should|would)nt|cannot|not|no|never"
    r"|nicht|kein\w{0,2}|nie|niet|geen|non|pas|jamais|nunca|não|не|нет|안|못)\b|않|없|[不没沒]|ない|なかった|ません"
)
_SLACK = 8
"""Characters by which grammar may change around a negation, as from "came" to "did not come"."""


def is_news(new: Wording, old: Wording) -> bool:
    """Whether one line replaces a figure of the other, or says its opposite."""
    if any(ours - theirs and theirs - ours for ours, theirs in zip(_figures(new), _figures(old), strict=True)):
        return True
    (ours_rest, ours_count), (theirs_rest, theirs_count) = (_NEGATION.subn("", line.joined) for line in (new, old))
    slack = _SLACK // 2 if new.unspaced else _SLACK
    return ours_count != theirs_count and Indel.distance(ours_rest, theirs_rest, score_cutoff=slack) <= slack


@lru_cache(maxsize=32)
def _figures(line: Wording) -> list[set[str]]:
    text = unicodedata.normalize("NFKC", line.text).casefold()
    return [set(map(_figure, set(kind.findall(text)))) for kind in _FIGURES]


def _figure(found: str) -> str:
    """One spelling for five, 5, 05 and 5:00, and for 1,000 and 1000."""
    return _NUMBERS.get(found) or re.sub(r"[.,:]00$|[.,](?=\d{3}\b)|^0(?=\d)", "", found).replace(",", ".")
