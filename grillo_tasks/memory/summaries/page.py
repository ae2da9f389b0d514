"""Quotes laid out in the day's order, word for word, each under the name of whoever said it."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from grillo_tasks.memory.summaries.clauses import PAUSE_MARKS
from grillo_tasks.memory.summaries.lines import Line


class Span(NamedTuple):
    """Part of a line, with the space that follows it. `opens` and `closes` tell whether a sentence does so there."""

    line: int
    start: int
    end: int
    opens: bool
    closes: bool


class Page:
    """Spans that touch become one quote. The same code prices a span and prints it, so the room is never exceeded."""

    def __init__(self, lines: Sequence[Line], room: int) -> None:
        self.room = room
        self._lines = lines
        self._spans: list[Span] = []
        voices = {line.voice for line in lines}
        dated = len({voice.day for voice in voices}) > 1
        credits = {voice: f"{voice.day if dated else ''} {voice.speaker}".strip() for voice in voices}
        self._credits = {voice: f"\n{credit}: " if credit else "\n" for voice, credit in credits.items()}

    def add(self, spans: Sequence[Span]) -> bool:
        """Quote all of these spans, or none if they do not all fit."""
        room, changes = self.room, [self._add(span) for span in spans]
        if self.room >= 0:
            return True
        for at, replaced in reversed(changes):
            self._spans[at : at + 1] = replaced
        self.room = room
        return False

    def _add(self, span: Span) -> tuple[int, list[Span]]:
        """Gives where the span went, and the spans that it took in."""
        spans = self._spans
        left = right = bisect_left(spans, span)
        if left and spans[left - 1].line == span.line and spans[left - 1].end >= span.start:
            left -= 1
        while right < len(spans) and spans[right].line == span.line and spans[right].start <= span.end:
            right += 1
        if touched := spans[left:right]:
            first, last = min(span, touched[0]), max(span, touched[-1], key=lambda each: each.end)
            span = Span(span.line, first.start, last.end, first.opens, last.closes)
        before, after = spans[max(left - 1, 0) : left], spans[right : right + 1]
        self.room -= len(self._print([*before, span, *after])) - len(self._print([*before, *touched, *after]))
        spans[left:right] = [span]
        return left, touched

    def text(self) -> str:
        """Each line of it starts with a newline."""
        return self._print(self._spans)

    def _print(self, spans: list[Span]) -> str:
        page, last = [], None
        for line, start, end, opens, closes in spans:
            voice, text = self._lines[line]
            said = text[start:end].rstrip(" ―—") if closes else text[start:end].rstrip(PAUSE_MARKS) + "…"
            page.append(f"{' ' if voice == last else self._credits[voice]}“{'' if opens else '…'}{said}”")
            last = voice
        return "".join(page)
