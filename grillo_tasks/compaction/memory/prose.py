"""A summary as prose: whole sentences, each said once, and about the day."""

import re
from collections import Counter
from collections.abc import Iterable

from grillo_tasks.compaction.memory.invention import Evidence
from grillo_tasks.compaction.memory.passages import PAUSE_MARKS, clauses, sentences
from grillo_tasks.compaction.memory.words import words

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
_PLACEHOLDER = re.compile(r"\[[^\[\]]{0,40}\]|<[^<>]{1,40}>|[{}]|\"\w{1,20}\" ?:|```")
_RUN = 5
"""Words in a row that are no accident when they come twice."""


def tidy(summary: str) -> str:
    """One paragraph, less any sentence that it repeats."""
    said = split(" ".join(_UNPRINTABLE.sub(" ", summary).split()))
    return "".join(unsaid(said, set())).strip()


def split(text: str) -> list[str]:
    return [text[start:end] for start, end in sentences(text)]


def unsaid(said: Iterable[str], seen: set[str]) -> list[str]:
    """The sentences that are not in `seen`, each once."""
    return [sentence for key, sentence in {sentence.strip(): sentence for sentence in said}.items() if key not in seen]


def shorten(summary: str, aim: int, limit: int) -> str:
    """The opening sentences that fit `aim`. The first alone may run to `limit`, and past that is cut at a pause.

    Only the end goes: with a sentence missing from the middle, the next "she" would mean somebody else.
    """
    if len(summary) <= aim:
        return summary
    ends = [end for _, end in sentences(summary)]
    end = max((end for end in ends if end <= aim + 1), default=ends[0])
    if len(kept := summary[:end].rstrip()) <= limit:
        return kept
    cuts = [cut for _, cut in clauses(summary, 0, end, max(aim - 1, 3)) if cut < aim]
    return summary[: cuts[-1]].rstrip(PAUSE_MARKS) + "…" if cuts else ""


def garbling(summary: str, instructions: str, evidence: Evidence) -> str | None:
    """How a summary fails to be one, if it does."""
    said = words(summary.lower())
    if not any(map(str.isalpha, said)):
        return "it has no whole sentence"
    if any(mark not in evidence.text for mark in _PLACEHOLDER.findall(summary)):
        return "it holds a placeholder or markup"
    runs = _runs(said)
    if len(set(runs)) < 0.7 * len(runs) or max(Counter(runs).values(), default=0) > 3:
        return "it repeats itself"
    echoed = set(runs).intersection(_runs(words(instructions.lower())))
    if any(not evidence.folded.issuperset(run) for run in echoed):
        return "it repeats the instructions"
    return None


def _runs(said: list[str]) -> list[tuple[str, ...]]:
    return list(zip(*(said[offset:] for offset in range(_RUN)), strict=False))
