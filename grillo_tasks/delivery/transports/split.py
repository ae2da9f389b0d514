"""Cut a long text into pieces that fit a platform, at the most natural breaks."""

import re
from collections.abc import Callable
from itertools import accumulate

import regex

from grillo_tasks.text.sentences import SENTENCE_END

# Flags come first: \X counts back to the start of a row of them at each step, which takes quadratic time.
_CLUSTER = regex.compile(r"\p{Regional_Indicator}{2}(?=\p{Regional_Indicator})|\X")
_SPACE = re.compile(r"\s*")
# Best first; a piece may end where a match does. No-break spaces end no word.
_BREAKS = [
    regex.compile(r"\n[ \t\r]*\n|\u2029"),
    regex.compile(r"[\n\u2028]"),
    SENTENCE_END,
    regex.compile(r"[^\S\xa0\u2007\u202f]|[、，；\u200b]"),
]


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def split(text: str, limit: int, size: Callable[[str], int] = len) -> list[str]:
    """Pieces, none blank, whose `size` is at most `limit`. Only white space at their ends is lost.

    `size` is at least the number of characters, and need not be additive: it may count escapes that depend on the rest
    of the piece. Each piece looks at no more than `limit` characters, so the time is linear in the text's length.
    """
    if len(text) <= limit and size(text) <= limit:
        return [text] if text.strip() else []
    pieces = []
    start = _skip_space(text, 0)
    while start < len(text):
        piece = _first_piece(text[start : start + limit + 1], limit, size)
        pieces.append(piece)
        start = _skip_space(text, start + len(piece))
    return [piece for piece in pieces if piece.strip()]


def _skip_space(text: str, start: int) -> int:
    end = _SPACE.match(text, start).end()  # type: ignore[union-attr]  # The pattern matches the empty string.
    # A space that carries a combining mark is the first half of a cluster.
    return end - 1 if start < end < len(text) and _CLUSTER.fullmatch(text[end - 1 : end + 1]) else end


def _first_piece(window: str, limit: int, size: Callable[[str], int]) -> str:
    clusters = _CLUSTER.findall(window)
    # For each place between clusters, where the piece would end once its trailing white space is dropped.
    ends, end = {}, 0
    for cluster, place in zip(clusters, accumulate(map(len, clusters)), strict=True):
        ends[place] = end = end if cluster.isspace() else place
    least = len(clusters[0]) if size(clusters[0]) <= limit else 1
    room = min(len(window), limit)
    while True:
        piece = window[: _cut(window, room, ends)]
        used = size(piece)
        if used <= limit or room == least:
            return piece
        room = max(least, len(piece) * limit // used)


def _cut(window: str, room: int, ends: dict[int, int]) -> int:
    """The length of the best piece of at most `room` characters."""
    if 0 < ends.get(len(window), 0) <= room == len(window):
        return ends[room]
    for kind in _BREAKS:
        places = [ends.get(match.end(), 0) for match in kind.finditer(window, 0, room + 1)]
        best = max((place for place in places if place <= room), default=0)
        # A fine break that leaves a stub loses to a plainer one, but any break beats cutting a word or a link.
        if best > (0 if kind is _BREAKS[-1] else room // 3):
            return best
    return next((ends[place] for place in range(room, 0, -1) if ends.get(place)), room)
