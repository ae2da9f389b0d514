"""A day cut into sentences and clauses, each with whoever said it."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

import regex

from grillo_tasks.memory.summaries.day import Entry

LONGEST_CLAUSE = 110
_SHORTEST_CLAUSE = 14
PAUSE_MARKS = ",;:،、，；-–—― "
_SPEAKER = re.compile(r"([^\s:“”\"][^:“”\"]{0,63})(?:: +|:$)")
CONDITIONS = ("if", "unless", "wenn", "falls", "si", "se", "если")
_CONDITION = re.compile(rf"(?:{'|'.join(CONDITIONS)})\b", re.IGNORECASE)
_LEAD_WORDS = 2
_PREDICATE = re.compile(r"(?:\S+ *){0,3}")
_NAME = regex.compile(r"\S+ *(?:\p{Lu}\S* *)*")
# What follows "which" means nothing alone, and what comes before "unless" means something else.
# It opens with one set of marks, which the engine scans for several times faster than for alternatives.
_PAUSE = re.compile(
    r"[,;:،、，；—―\-–()](?:(?<=,)\s++(?!(?:which|whom?|where|unless|if|wenn|falls)\b)|(?<=[;:،])\s+|(?<=[、，；])"
    r"|(?<=\s[-–])\s+|(?<=[—―])[—―]*\s*|(?<=\))\s|(?<=\s\())"
)


class Voice(NamedTuple):
    """Whose words these are, and of which day. The diary's own prose has no speaker."""

    day: date
    speaker: str


class Line(NamedTuple):
    voice: Voice
    text: str


def thinking(author: str) -> str:
    """The credit for a private thought, which nobody said."""
    return f"{author} (thought)"


def lines(entries: Sequence[Entry], author: str) -> Iterator[Line]:
    """Each line that holds text, less its speaker's name."""
    for entry in entries:
        day, speaker = entry.at.date(), ""
        for line in entry.content.split("\n"):
            # An indented line goes on with the message above, even if it looks like somebody else's.
            if not line.startswith("  ") and line.strip():
                speaker, line = spoken(line)
            if line.strip("- \t\r"):
                yield Line(Voice(day, speaker), line.strip())
        for line in entry.thought.split("\n"):
            if line.strip("- \t\r"):
                yield Line(Voice(day, thinking(author)), line.strip())


def spoken(line: str) -> tuple[str, str]:
    """The speaker of a `Speaker: text` line, or none, and the text."""
    label = _SPEAKER.match(line)
    if label and label[1].count(" ") <= 4:
        name = label[1].split()
        # "Went to the shop: it was shut" is prose.
        if len(name) <= 2 or sum(word.islower() for word in name) <= len(name) // 2:
            return label[1], line[label.end() :]
    return "", line


def clauses(text: str, start: int, end: int, longest: int = LONGEST_CLAUSE) -> Iterator[tuple[int, int]]:
    """Spans that cover one sentence, cut at its pauses, and between words where it runs on without one."""
    marks = _PAUSE.finditer(text, start, max(start, end - _SHORTEST_CLAUSE // 2))
    pauses = [mark.start() if mark[0] == "(" else mark.end() for mark in marks]
    if pauses and _CONDITION.match(text, start):
        del pauses[0]
    for pause in (*pauses, end):
        if pause - start < _SHORTEST_CLAUSE and pause < end:
            continue
        while pause - start > longest:
            cut = _gap(text, start, start + min(longest, (pause - start) * 2 // 3))
            yield start, cut
            start = cut
        yield start, pause
        start = pause


def _gap(text: str, start: int, limit: int) -> int:
    """The best place before `limit` to cut text that has no punctuation: not inside a name, nor after a number."""
    earliest = start + (limit - start) // 3
    for joint in (", ", " and "):
        if (at := text.rfind(joint, earliest, limit)) > 0:
            return at + joint.index(" ") + 1
    last = space = text.rfind(" ", earliest, limit)
    while space > 0:
        if text[space - 1].isalpha() and text[space + 1 : space + 2].islower():
            return space + 1
        space = text.rfind(" ", earliest, space)
    if last > 0:
        return last + 1
    cut = limit
    while cut > earliest + 1 and text[cut - 1].isascii() and text[cut - 1].isalnum():
        cut -= 1
    return cut if cut > earliest + 1 else limit


def phrases(text: str, start: int, end: int, names: list[str], pronouns: frozenset[str]) -> Iterator[tuple[int, int]]:
    """In a long clause, each of these names with the words next to it, for when the clause will not fit."""
    if end - start <= 30:
        return
    reached = start
    for name in names:
        at = text.find(name, reached, end)
        if at >= 0 and (run := _NAME.match(text, at, end)):
            first, reached = at, run.end()
            # After a long word, not an "at" or a "with", the name is likely a subject, and wants its verb.
            if at == start or " " not in text[max(at - 6, start) : at - 1]:
                reached = rest.end() if (rest := _PREDICATE.match(text, reached, end)) else reached
            for _ in range(_LEAD_WORDS):
                lead = max(text.rfind(" ", start, max(first - 1, start)) + 1, start)
                if text[lead:first].strip() in pronouns:  # It would need its antecedent, which may not fit.
                    break
                first = lead
            if reached - first < end - start - 8:
                yield first, reached
