"""Where a sentence may be cut."""

import re
from collections.abc import Iterator

from grillo_tasks.text.sentences import sentence_spans

PAUSE_MARKS = ",;:،、，；-–—― "
_LONGEST_CLAUSE = 110
_SHORTEST_CLAUSE = 14
# What follows "which" means nothing alone.
_PAUSE = re.compile(r",\s++(?!(?:which|whom?|where)\b)|[;:،]\s+|[、，；]| [-–]\s+|[—―]+\s*|\)\s| (?=\()")


def clauses(text: str, start: int, end: int, longest: int = _LONGEST_CLAUSE) -> Iterator[tuple[int, int]]:
    """Spans that cover one sentence, cut at its pauses, and between words where it runs on without one."""
    pauses = [mark.end() for mark in _PAUSE.finditer(text, start, max(start, end - _SHORTEST_CLAUSE // 2))]
    for pause in (*pauses, end):
        if pause - start < _SHORTEST_CLAUSE and pause < end:
            continue
        while pause - start > longest:
            limit = start + min(longest, (pause - start) * 2 // 3)
            earliest = start + (limit - start) // 3
            cut = text.rfind(" and ", earliest, limit) + 1 or text.rfind(" ", earliest, limit) + 1 or limit
            yield start, cut
            start = cut
        yield start, pause
        start = pause


def shorten(summary: str, aim: int, limit: int) -> str:
    """The opening sentences that fit `aim`. The first alone may run to `limit`, and past that is cut at a pause."""
    if len(summary) <= aim:
        return summary
    ends = [end for _, end in sentence_spans(summary)]
    end = max((end for end in ends if end <= aim + 1), default=ends[0])
    if len(kept := summary[:end].rstrip()) <= limit:
        return kept
    cuts = [cut for _, cut in clauses(summary, 0, end, max(aim - 1, 3)) if cut < aim]
    return summary[: cuts[-1]].rstrip(PAUSE_MARKS) + "…" if cuts else ""
