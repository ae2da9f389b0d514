"""A day as the model reads it: whole where it fits the window, else in parts that leave nothing out."""

from bisect import bisect_right
from collections.abc import Sequence

import regex

from grillo_tasks.cortex.budget import tokens
from grillo_tasks.memory.summaries.day import Entry
from grillo_tasks.memory.summaries.lines import split_speaker
from grillo_tasks.text.sentences import SENTENCE_END

_BREAKS = [regex.compile(r"\n---\n"), regex.compile(r"\n(?!  )"), SENTENCE_END, regex.compile(r"[、，]|\s")]


def transcript(entries: Sequence[Entry]) -> tuple[str, list[tuple[int, str]]]:
    """The day's whole text, and the offset and wording of each heading in it."""
    pieces: list[str] = []
    headings: list[tuple[int, str]] = []
    length = 0
    day = None
    for thoughts in (False, True):
        for entry in entries:
            text = entry.thought if thoughts else entry.content
            if not text.strip():
                continue
            if day != (entry.at.date(), thoughts):
                day = entry.at.date(), thoughts
                heading = f"[{day[0]}, private thoughts]\n" if thoughts else f"[{day[0]} {entry.at:%H:%M}]\n"
                headings.append((length, heading))
                text = heading + text
            pieces.append(text)
            length += len(text) + 1
    return "\n".join(pieces), headings


def split(text: str, headings: list[tuple[int, str]], total: int, room: int) -> list[str]:
    """`total` tokens, in even parts of at most `room`. Each repeats the heading and speaker it goes on with."""
    count = -(-total // int(room * 0.9))
    usual = int(len(text) / count * 1.08) + 1
    parts, start, speaker = [], 0, ""
    while start < len(text):
        offset, heading = headings[bisect_right(headings, start, key=lambda pair: pair[0]) - 1]
        goes_on = speaker and (text[start - 1] != "\n" or text.startswith("  ", start))
        lead = "" if offset == start else heading + (f"{speaker}: " if goes_on else "")
        lead = lead if tokens(lead) < room // 2 else heading
        size = usual
        while size > 1 and (used := tokens(lead + text[start : start + size])) > room:
            size = max(1, min(size - 1, size * room // used))
        end = _break(text, start, start + size) if start + size < len(text) else len(text)
        parts.append(lead + text[start:end])
        message = next(line for line in reversed(parts[-1].split("\n")) if line and not line.startswith("  "))
        start, speaker = end, split_speaker(message)[0]
    return parts


def _break(text: str, start: int, limit: int) -> int:
    """The end of the last fragment, message, sentence or word in the final eighth of a part."""
    for pattern in _BREAKS:
        ends = [match.end() for match in pattern.finditer(text, limit - (limit - start) // 8, limit + 2)]
        if ends := [end for end in ends if end <= limit]:
            return ends[-1]
    return limit
