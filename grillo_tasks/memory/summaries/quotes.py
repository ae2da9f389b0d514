"""Fill the room after a summary with the day's own words for what the summary lacks."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from grillo_tasks.memory.summaries.lines import Line
from grillo_tasks.memory.summaries.names import UNCASED_NAME
from grillo_tasks.memory.summaries.page import Page, Span
from grillo_tasks.memory.summaries.passages import Passage, passages
from grillo_tasks.memory.summaries.vocabulary import Vocabulary
from grillo_tasks.text.clean import REMOVED
from grillo_tasks.text.numbers import doses
from grillo_tasks.text.words import fold, stem, words

# What a word is worth beyond its rarity, which is 0 to 3. Doses go in before anything else.
DOSE = 1000.0
NAME = 24.0
NUMBER = 12.0
DROPPED = 4.0
"""A rarer word of a dropped sentence is worth this many times as much: the model took its subject to matter."""
LEAST_WORTH = 2.0
"""Room is better left empty than filled with words that tell nothing."""
# People state facts when they speak of themselves or answer a question. Questions and compliments hold few.
OWN_STATEMENT = 1.6
ANSWER = 2.5
QUESTION = 0.4
ADDRESS = 0.5
# Characters charged for each quote, and for each cut inside a sentence: few whole sentences read better than scraps.
QUOTE_COST = 18
CUT_COST = 10

_SELF = frozenset(words("i my we our me ich mein meine wir je mon ma nous io mio mia ho yo mi eu meu ik mijn я мой мы"))
_OTHER = frozenset(words("you your du dein deine tu ton ta vous tuo tua você jij je ты твой вы"))
_INTERJECTIONS = frozenset(words("oops oh ah hmm haha hahah lol wow yay yeah yep ok okay hey hi hello bye thank sorry"))

Terms = dict[str, float]
"""Word stems and doses, with what each is worth."""


class Quotes(NamedTuple):
    text: str
    lost_a_dose: bool


class _Choice(NamedTuple):
    spans: tuple[Span, ...]
    terms: Terms
    appeal: float
    """What one unit of worth is worth in this passage, given its length and its kind."""


def quote(lines: Sequence[Line], summary: str, dropped: str, room: int, vocabulary: Vocabulary) -> Quotes:
    """At most `room` characters to follow the summary. `dropped` is what the checks took out of the summary.

    Greedy cover: take the passage that adds the most telling new words for its length, until nothing more fits.
    """
    known = set(_terms(summary, words(summary), vocabulary)) | _INTERJECTIONS
    for day, speaker in {line.voice for line in lines}:
        known.update(map(str, (day.year, day.month, day.day)))
        known.update(stem(name)[:cut] for name in words(speaker) for cut in (3, 4, 5))  # Names get shortened.
    wanted = set(map(stem, words(dropped)))
    choices = []
    day_doses: set[str] = set()
    for passage in passages(lines, vocabulary):
        all_terms = _terms(passage.text, passage.words, vocabulary)
        terms = {term: worth for term, worth in all_terms.items() if term not in known}
        day_doses.update(term for term, worth in terms.items() if worth == DOSE)
        if _says_something(passage, terms, all_terms) and (spans := _spans(passage, terms, lines, summary)):
            terms |= {term: terms[term] * DROPPED for term in wanted & terms.keys() if terms[term] < NUMBER}
            choices.append(_Choice(spans, terms, _appeal(passage, lines)))
    page = Page(lines, room)
    heap = [(-sum(terms.values()) * appeal, index) for index, (_, terms, appeal) in enumerate(choices)]
    heapq.heapify(heap)
    while heap and page.room > 8:
        _, index = heapq.heappop(heap)
        spans, terms, appeal = choices[index]
        worth = sum([terms[term] for term in terms if term not in known])
        if worth < LEAST_WORTH or spans[0].end - spans[0].start > page.room + 40:
            continue
        # Worth only falls as words get covered, so a stale entry needs scoring again only when it reaches the top.
        if heap and -worth * appeal > heap[0][0]:
            heapq.heappush(heap, (-worth * appeal, index))
        elif page.add(spans):
            known.update(terms)
    text = page.text()
    return Quotes(text, bool(day_doses and day_doses - _terms(text, words(text), vocabulary).keys()))


def _terms(text: str, said: list[str], vocabulary: Vocabulary) -> Terms:
    read = list(map(vocabulary.word, said))
    terms = {word.stem: word.rarity + NAME * word.name_inside for word in read[1:] if word.rarity}
    if read and read[0].rarity:
        terms[read[0].stem] = read[0].rarity + NAME * read[0].name_opening
    if numbers := [word.stem for word in read if word.stem[0].isdigit()]:
        terms |= dict.fromkeys(numbers, NUMBER)
        terms |= {f"{amount} {unit}": NUMBER if unit == "g" else DOSE for amount, unit in doses(fold(text))}
    if vocabulary.code in ("ja", "zh"):
        terms |= dict.fromkeys(map(stem, UNCASED_NAME.findall(text)), NAME)
    return terms


def _says_something(passage: Passage, new: Terms, all_terms: Terms) -> bool:
    """Not "2." or "Oops", nor what is left of a secret, nor what the summary has said but for a word."""
    if not new or REMOVED in passage.text:
        return False
    length = sum(not word.isdigit() for word in passage.words)
    return length >= 2 if max(new.values()) >= NUMBER else length >= 3 and len(new) * 3 > len(all_terms)


def _spans(passage: Passage, terms: Terms, lines: Sequence[Line], summary: str) -> tuple[Span, ...]:
    """The passage and what goes with it. None if that would say again what the summary says, but to keep a dose."""
    if DOSE in terms.values() and passage.text != passage.sentence:
        return ()  # A dose is no use without its drug.
    if not passage.before:
        return (passage.span, *passage.after)
    before = {lines[span.line].text[span.start : span.end].strip(): span for span in passage.before}
    before = {text: span for text, span in before.items() if not summary.endswith(text)}
    if DOSE not in terms.values() and any(text in summary for text in before):
        return ()
    return (passage.span, *before.values(), *passage.after)


def _appeal(passage: Passage, lines: Sequence[Line]) -> float:
    number, start, end, opens, closes = passage.span
    cost = end - start + QUOTE_COST + CUT_COST * (2 - opens - closes)
    cost += sum(span.end - span.start for span in passage.before) // 2  # It may well be quoted for its own sake.
    if not lines[number].voice.speaker:
        return 1 / cost
    asked = number and lines[number - 1].voice != lines[number].voice and "?" in lines[number - 1].text[-80:]
    said = words(passage.sentence.lower())
    appeal = (1 if _SELF.isdisjoint(said) else OWN_STATEMENT) * (1 if _OTHER.isdisjoint(said) else ADDRESS)
    return (QUESTION if passage.sentence.rstrip().endswith(("?", "？")) else appeal) * (ANSWER if asked else 1) / cost
