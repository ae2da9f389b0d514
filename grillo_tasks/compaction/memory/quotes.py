"""Fill the room after a summary with the day's own words for what the summary dropped."""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grillo_tasks.compaction.memory import calendar
from grillo_tasks.compaction.memory.language import Language
from grillo_tasks.compaction.memory.page import Page, Span
from grillo_tasks.compaction.memory.passages import Line, clauses, phrases, sentences
from grillo_tasks.compaction.memory.words import stem, words

# What a word is worth beyond its rarity, which is 0 to 3.
NAME = 18.0
NUMBER = 12.0
# People state facts when they speak of themselves or answer a question. Questions and compliments hold few.
OWN_STATEMENT = 1.6
ANSWER = 2.5
QUESTION = 0.4
ADDRESS = 0.5
EXCLAMATION = 0.3
# Characters charged for each quote, and for each cut inside a sentence: few whole sentences read better than scraps.
QUOTE_COST = 18
CUT_COST = 10
PHRASE_COST = 20
# Room is better left empty than filled with words that tell nothing.
LEAST_WORTH = 2.0
LONGEST_SENTENCE = 300

_SELF = frozenset(words("i my we our me ich mein meine wir je mon ma nous io mio mia ho yo mi eu meu ik mijn я мой мы"))
_OTHER = frozenset(words("you your du dein deine tu ton ta vous tuo tua você jij je ты твой вы"))

Terms = dict[str, float]


class _Choice(NamedTuple):
    span: Span
    terms: Terms
    appeal: float
    """What one unit of worth is worth in this passage, given its length and its kind."""


class Quotes(NamedTuple):
    text: str
    lost: int
    """How many of the day's names and numbers are in neither the summary nor the quotes."""


def quote(lines: Sequence[Line], summary: str, room: int, language: Language) -> Quotes:
    """At most `room` characters to follow the summary.

    Greedy cover: take the passage that adds the most telling new words for its length, until nothing more fits.
    """
    said = words(summary)
    known = {language.term(word)[0] for word in said}.union(_amounts(said))
    for day, speaker in {line.voice for line in lines}:
        known.update(map(str, (day.year, day.month, day.day)))
        known.update(stem(name)[:cut] for name in words(speaker) for cut in (3, 4, 5))  # Names get shortened.
    choices = list(_choices(lines, known, language))
    # Whoever the summary leaves out is a name to keep, and any quote of theirs keeps it.
    unheard = {name for name in {line.voice.speaker for line in lines} if name not in summary and "(" not in name}
    for span, terms, _ in choices if unheard else ():
        if (speaker := lines[span.line].voice.speaker) in unheard:
            terms[f"{speaker}:"] = NAME
    page = Page(lines, room)
    heap = [(-sum(terms.values()) * appeal, index) for index, (_, terms, appeal) in enumerate(choices)]
    heapq.heapify(heap)
    while heap and page.room > 8:
        _, index = heapq.heappop(heap)
        span, terms, appeal = choices[index]
        if span.end - span.start > page.room + 40:
            continue
        worth = sum([terms[term] for term in terms if term not in known])
        if worth < LEAST_WORTH:
            continue
        # Worth only falls as words get covered, so a stale entry needs scoring again only when it reaches the top.
        if heap and -worth * appeal > heap[0][0]:
            heapq.heappush(heap, (-worth * appeal, index))
        elif page.add(span):
            known.update(terms)
    anchors = {term for choice in choices for term, worth in choice.terms.items() if worth >= min(NAME, NUMBER)}
    return Quotes(page.text(), len(anchors - known))


def _choices(lines: Sequence[Line], known: set[str], language: Language) -> Iterator[_Choice]:
    """Each sentence, each of its clauses, and the phrase around each name in a long clause."""
    for number, (voice, text) in enumerate(lines):
        asked = number and lines[number - 1].voice != voice and "?" in lines[number - 1].text[-80:]
        for start, end in sentences(text):
            appeal = _appeal(text[start:end]) * (ANSWER if asked else 1) if voice.speaker else 1.0
            whole: Terms = {}
            for left, right in clauses(text, start, end):
                opens, closes = left == start, right == end
                terms, names = _terms(text[left:right], opens, known, language)
                whole |= terms
                if terms and not (opens and closes):
                    cost = right - left + QUOTE_COST + CUT_COST * (2 - opens - closes)
                    yield _Choice(Span(number, left, right, opens, closes), terms, appeal / cost)
                for first, last in phrases(text, left, right, names) if names else ():
                    span = Span(number, first, last, first == start, last == end)
                    terms, _ = _terms(text[first:last], span.opens, known, language)
                    yield _Choice(span, terms, appeal / (last - first + QUOTE_COST + 2 * CUT_COST + PHRASE_COST))
            if whole and end - start <= LONGEST_SENTENCE:
                yield _Choice(Span(number, start, end, True, True), whole, appeal / (end - start + QUOTE_COST))


def _terms(passage: str, opens: bool, known: set[str], language: Language) -> tuple[Terms, list[str]]:
    """The stems that a passage would add, with what each is worth, and the names among them."""
    written = words(passage)
    terms: Terms = {}
    names = []
    for word, (term, worth, inside, opening) in zip(written, map(language.term, written), strict=True):
        if term[0].isdigit():
            worth = NUMBER
            terms |= {amount: NUMBER for amount in _amounts(written) if amount not in known}
        if worth and term not in known:
            if inside and (name := opening if opens and word is written[0] else inside):
                worth += NAME * name
                if not calendar.is_name(word.lower(), language.code):  # "…on Monday…" says nothing.
                    names.append(word)
            terms[term] = worth
    return terms, names


def _amounts(written: list[str]) -> list[str]:
    """Each number with the word after it: a summary that says "5 days" has still dropped "5 mg"."""
    return [
        f"{number} {stem(unit)}"
        for before, number, unit in zip(["", *written], written, written[1:], strict=False)
        if number.isdigit() and not (unit.isdigit() or before.isdigit())
    ]


def _appeal(sentence: str) -> float:
    said, mark = words(sentence.lower()), sentence.rstrip()[-1:]
    if mark in "?？":
        return QUESTION
    if mark == "!" and len(said) <= 3:
        return EXCLAMATION
    return (1.0 if _SELF.isdisjoint(said) else OWN_STATEMENT) * (1.0 if _OTHER.isdisjoint(said) else ADDRESS)
