"""A summary as prose: whole sentences, each said once."""

import re
from collections.abc import Iterable

from grillo_tasks.memory.summaries.passages import PAUSE_MARKS, clauses
from grillo_tasks.text.sentences import sentence_spans, sentences

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
_SPLIT_POSSESSIVE = re.compile(r"(?<=\w['’]) (?=s\b)")
_BARE_TITLE = re.compile(r"\b(?:Mrs?|Ms|Prof)\.$")


def tidy(summary: str) -> str:
    """One paragraph, less any sentence that it repeats."""
    summary = _SPLIT_POSSESSIVE.sub("", " ".join(_UNPRINTABLE.sub(" ", summary).split()))
    summary = "".join(unsaid(sentences(summary + " "), set())).strip()
    # A reply that met its bound is cut back to a full stop, which may be that of "Mr."
    return shorten(summary, len(summary) - 2, len(summary) - 2) if _BARE_TITLE.search(summary[-6:]) else summary


def unsaid(said: Iterable[str], seen: set[str]) -> list[str]:
    """The sentences that are not in `seen`, each once."""
    return [sentence for key, sentence in {sentence.strip(): sentence for sentence in said}.items() if key not in seen]


def shorten(summary: str, aim: int, limit: int) -> str:
    """The opening sentences that fit `aim`. The first alone may run to `limit`, and past that is cut at a pause.

    Only the end goes: with a sentence missing from the middle, the next "she" would mean somebody else.
    """
    if len(summary) <= aim:
        return summary
    ends = [end for _, end in sentence_spans(summary)]
    end = max((end for end in ends if end <= aim + 1), default=ends[0])
    if len(kept := summary[:end].rstrip()) <= limit:
        return kept
    cuts = [cut for _, cut in clauses(summary, 0, end, max(aim - 1, 3)) if cut < aim]
    return summary[: cuts[-1]].rstrip(PAUSE_MARKS) + "…" if cuts else ""
