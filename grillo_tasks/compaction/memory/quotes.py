"""Fill the room after a summary with the day's own words for what the summary dropped."""

import heapq
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from grillo_tasks.compaction.memory.language import Language
from grillo_tasks.compaction.memory.passages import LONGEST_CLAUSE, Line, Voice, clauses, sentences
from grillo_tasks.compaction.memory.words import stem, words

# What a word is worth beyond its rarity, which is 0 to 3.
NAME = 4.0
NUMBER = 6.0
# People state facts when they speak of themselves. Questions and compliments hold few.
OWN_STATEMENT = 1.6
QUESTION = 0.4
ADDRESS = 0.6
# Characters charged for each quote, and for each cut inside a sentence: few whole sentences read better than scraps.
QUOTE_COST = 25
CUT_COST = 10
POWER = 1.0
LONGEST_SENTENCE = 300

_SELF = frozenset(words("i my we our me ich mein meine wir je mon ma nous io mio mia ho yo mi eu meu ik mijn я мой мы"))
_OTHER = frozenset(words("you your du dein deine tu ton ta vous tuo tua você jij je ты твой вы"))


class _Clause(NamedTuple):
    line: Line
    start: int
    end: int
    opens: bool
    closes: bool
    terms: dict[str, float]


class _Choice(NamedTuple):
    """Clauses `first` to `last`, which may be quoted together."""

    first: int
    last: int
    terms: dict[str, float]
    appeal: float


def quote(lines: Sequence[Line], summary: str, room: int, language: Language) -> str:
    """At most `room` characters to follow the summary, each line of them starting with a newline.

    Greedy cover: take the passage that adds the most telling new words for its length, until nothing more fits.
    """
    if not lines:
        return ""
    voices = {line.voice for line in lines}
    known = {stem(word) for word in words(summary)} | _amounts(words(summary)).keys()
    for name in {word for voice in voices for word in words(voice.speaker)}:
        known.update(stem(name)[:letters] for letters in range(3, 6))  # People shorten each other's names.
    found, choices = _choices(lines, known, language, min(LONGEST_CLAUSE, max(room // 3, 30)))
    page = _Page(found, voices)
    heap = [(-sum(choice.terms.values()) * choice.appeal, index) for index, choice in enumerate(choices)]
    heapq.heapify(heap)
    while heap and room > 8:
        _, index = heapq.heappop(heap)
        first, last, terms, appeal = choices[index]
        if first == last and found[first].end - found[first].start > room:
            continue
        worth = sum([terms[term] for term in terms.keys() - known]) * appeal
        if worth <= 0:
            continue
        # Worth only falls as words get covered, so a stale entry needs scoring again only when it reaches the top.
        if heap and -worth > heap[0][0]:
            heapq.heappush(heap, (-worth, index))
        elif (cost := page.cost(first, last)) <= room:
            page.add(first, last)
            room -= cost
            known.update(terms)
    return page.text()


def _choices(
    lines: Iterable[Line], known: set[str], language: Language, longest: int
) -> tuple[list[_Clause], list[_Choice]]:
    found: list[_Clause] = []
    choices: list[_Choice] = []
    for line in lines:
        text = line.text
        for start, end in sentences(text):
            first = len(found)
            for left, right in clauses(text, start, end, longest) if end - start > 40 else ((start, end),):
                clause = text[left:right].rstrip()
                terms = _terms(clause, left == start, known, language)
                trimmed = left + len(clause if right == end else clause.rstrip(",;:、，-–—― ") or clause)
                found.append(_Clause(line, left, trimmed, left == start, right == end, terms))
            appeal = _appeal(text[start:end]) if line.voice.speaker else 1.0
            whole: dict[str, float] = {}
            for index in range(first, len(found)):
                _, left, right, opens, closes, terms = found[index]
                if terms:
                    cost = right - left + QUOTE_COST + CUT_COST * (2 - opens - closes)
                    choices.append(_Choice(index, index, terms, appeal / cost**POWER))
                    whole |= terms
            if whole and len(found) - first > 1 and end - start <= LONGEST_SENTENCE:
                choices.append(_Choice(first, len(found) - 1, whole, appeal / (end - start + QUOTE_COST) ** POWER))
    return found, choices


def _terms(clause: str, opens: bool, known: set[str], language: Language) -> dict[str, float]:
    """The stems that a clause would add, and what each is worth."""
    written = words(clause)
    terms: dict[str, float] = {}
    for word in written:
        term, worth = language.term(word)
        if term not in known:
            if word[0].isdigit():
                worth = NUMBER
                terms |= {amount: NUMBER for amount in _amounts(written) if amount not in known}
            elif worth and word[0].isupper():
                ambiguous = language.capitalises_nouns or (opens and word is written[0])
                if not ambiguous or language.is_name(word):
                    worth += NAME
            if worth:
                terms[term] = worth
    return terms


def _amounts(written: list[str]) -> dict[str, None]:
    """Each number with the word after it: a summary that says "5 days" has still dropped "5 mg"."""
    return {f"{number} {stem(unit)}": None for number, unit in pairwise(written) if number.isdigit()}


def _appeal(sentence: str) -> float:
    if sentence.rstrip().endswith(("?", "？")):
        return QUESTION
    said = words(sentence.lower())
    return (1.0 if _SELF.isdisjoint(said) else OWN_STATEMENT) * (1.0 if _OTHER.isdisjoint(said) else ADDRESS)


class _Page:
    """The clauses chosen so far, in the day's order. One function joins them and prices them, so the cap is exact."""

    def __init__(self, found: list[_Clause], voices: set[Voice]) -> None:
        self._found = found
        self._chosen: list[int] = []
        dated = len({voice.day for voice in voices}) > 1
        credits = {voice: f"{voice.day if dated else ''} {voice.speaker}".strip() for voice in voices}
        self._credits = {voice: credit and f"{credit}: " for voice, credit in credits.items()}

    def cost(self, first: int, last: int) -> int:
        """The characters that these clauses would add."""
        left, right = bisect_left(self._chosen, first), bisect_left(self._chosen, last + 1)
        before = self._chosen[left - 1] if left else None
        after = self._chosen[right] if right < len(self._chosen) else None
        return len(self._run(before, range(first, last + 1), after)) - len(
            self._run(before, self._chosen[left:right], after)
        )

    def add(self, first: int, last: int) -> None:
        self._chosen[bisect_left(self._chosen, first) : bisect_left(self._chosen, last + 1)] = range(first, last + 1)

    def text(self) -> str:
        return self._run(None, self._chosen, None)

    def _run(self, before: int | None, indexes: Iterable[int], after: int | None) -> str:
        pieces: list[str] = []
        for index in indexes:
            clause = self._found[index]
            pieces += self._joint(before, index), clause.line.text[clause.start : clause.end]
            before = index
        return "".join(pieces) + self._joint(before, after)

    def _joint(self, before: int | None, after: int | None) -> str:
        left = None if before is None else self._found[before]
        right = None if after is None else self._found[after]
        close = "" if left is None else "”" if left.closes else "…”"
        if right is None:
            return close
        if left and left.line is right.line and after == (before or 0) + 1:
            return left.line.text[left.end : right.start]
        lead = " " if left and left.line.voice == right.line.voice else "\n" + self._credits[right.line.voice]
        return close + lead + ("“" if right.opens else "“…")
