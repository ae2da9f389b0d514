"""Laying the chosen passages out as dated excerpts, within a number of characters. Nothing here reads the store."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from grillo_tasks.memory.recall.shelves import Shelf

_ONE_CONVERSATION = timedelta(hours=6)
_DATE_CHARS = len("[2026-03-31] ")
_SHORTEST_CUT = 20


class Passage(NamedTuple):
    position: int
    """Passages that follow each other have consecutive ones."""
    shelf: Shelf
    document_id: int
    at: datetime
    """In its owner's zone."""
    speaker: str
    text: str
    on_the_subject: bool
    """False for one that matches little of the query, or only stands beside one that does."""

    def follows(self, other: Passage) -> bool:
        if (self.position, self.shelf, self.at.date()) != (other.position + 1, other.shelf, other.at.date()):
            return False
        return self.at - other.at < _ONE_CONVERSATION if self.shelf is Shelf.LINE else self.at == other.at

    def worded(self) -> str:
        return f"{self.speaker}: {self.text}" if self.speaker else self.text


class Excerpt(NamedTuple):
    """Passages that follow each other, in their own order."""

    source: Shelf
    id: int
    created_at: datetime
    date: date
    text: str

    def worded(self) -> str:
        return f"[{self.date}] {self.text}"


class Page:
    def __init__(self, room: int) -> None:
        self.room = room
        self._chosen: dict[int, Passage] = {}
        self._waiting: dict[int, Passage] = {}
        self._shelves: dict[tuple[date, str], Shelf] = {}

    def add(self, passage: Passage, *, only_beside_another: bool) -> None:
        """Leaves it out if it does not fit. Only the first passage is ever cut."""
        said = passage.at.date(), passage.text  # A short day's memory holds its lines word for word.
        if passage.position in self._chosen or self._shelves.get(said, passage.shelf) is not passage.shelf:
            return
        before, after = self._chosen.get(passage.position - 1), self._chosen.get(passage.position + 1)
        joins = (before and passage.follows(before)) or (after and after.follows(passage))
        if only_beside_another and not joins:
            self._waiting[passage.position] = passage
            return
        cost = len(passage.worded()) + 1 + (0 if joins and not passage.on_the_subject else _DATE_CHARS)
        if cost > self.room:
            kept = len(passage.text) - (cost - self.room) - 1
            if self._chosen or kept < _SHORTEST_CUT:
                return
            passage, cost = passage._replace(text=passage.text[:kept] + "…"), self.room
        self._chosen[passage.position], self._shelves[said] = passage, passage.shelf
        self.room -= cost
        for position in passage.position + 1, passage.position - 1:
            if neighbour := self._waiting.pop(position, None):
                self.add(neighbour, only_beside_another=True)

    def holds(self, words: str) -> bool:
        return any(words in passage.text for passage in self._chosen.values())

    def has_room_for(self, chars: int) -> bool:
        return chars <= self.room or not self._chosen

    def excerpts(self) -> list[Excerpt]:
        """Those on the subject, and then the others, each with the newest first."""
        runs = [(_main(run), run) for run in self._runs()]
        runs.sort(key=lambda pair: (pair[0].on_the_subject, pair[0].at, pair[0].position), reverse=True)
        return [Excerpt(main.shelf, main.document_id, main.at, main.at.date(), _worded(run)) for main, run in runs]

    def _runs(self) -> Iterator[list[Passage]]:
        """No run holds two passages on the subject, since the later of them must come first."""
        run: list[Passage] = []
        for _, passage in sorted(self._chosen.items()):
            if run and (not passage.follows(run[-1]) or (passage.on_the_subject and _main(run).on_the_subject)):
                yield run
                run = []
            run.append(passage)
        if run:
            yield run


def _main(run: list[Passage]) -> Passage:
    return next((passage for passage in run if passage.on_the_subject), run[0])


def _worded(run: list[Passage]) -> str:
    text = run[0].worded()
    for earlier, passage in pairwise(run):
        text += f" {passage.text}" if passage.speaker == earlier.speaker else f"\n{passage.worded()}"
    return text
