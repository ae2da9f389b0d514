"""Fill the room after a summary with the day's own words for what the summary dropped."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from grillo_tasks.memory.summaries.context import (
    LONGEST_RETRACTION,
    REPORTED,
    RETRACTION,
    Antecedents,
    Spans,
    pronouns,
)
from grillo_tasks.memory.summaries.language import Language
from grillo_tasks.memory.summaries.page import Page, Span
from grillo_tasks.memory.summaries.passages import Line, clauses, phrases
from grillo_tasks.memory.summaries.worth import DOSE, NAME, NUMBER, Passage, Terms, anchors, weigh
from grillo_tasks.text.sentences import sentence_spans
from grillo_tasks.text.words import stem, words

# People state facts when they speak of themselves or answer a question. Questions and compliments hold few.
OWN_STATEMENT = 1.6
ANSWER = 2.5
QUESTION = 0.4
ADDRESS = 0.5
EXCLAMATION = 0.3
# Characters charged for each quote, and for each cut inside a sentence: few whole sentences read better than scraps.
QUOTE_COST = 18
CUT_COST = 10
PHRASE_COST = 10
# Room is better left empty than filled with words that tell nothing.
LEAST_WORTH = 2.0
LONGEST_SENTENCE = 300

_SELF = frozenset(words("i my we our me ich mein meine wir je mon ma nous io mio mia ho yo mi eu meu ik mijn я мой мы"))
_OTHER = frozenset(words("you your du dein deine tu ton ta vous tuo tua você jij je ты твой вы"))


class _Choice(NamedTuple):
    span: Span
    terms: Terms
    appeal: float
    """What one unit of worth is worth in this passage, given its length and its kind."""
    context: Spans
    """What must be quoted with it."""


class Quotes(NamedTuple):
    text: str
    lost: int
    """How many of the day's names and numbers are in neither the summary nor the quotes."""
    lost_doses: int


def quote(lines: Sequence[Line], summary: str, room: int, language: Language, author: str) -> Quotes:
    """At most `room` characters to follow the summary.

    Greedy cover: take the passage that adds the most telling new words for its length, until nothing more fits.
    """
    said = words(summary)
    known = {language.term(word)[0] for word in said}.union(anchors(summary, said, language))
    for day, speaker in {line.voice for line in lines}:
        known.update(map(str, (day.year, day.month, day.day)))
        known.update(stem(name)[:cut] for name in words(speaker) for cut in (3, 4, 5))  # Names get shortened.
    choices = list(_choices(lines, known, language))
    # Whoever the summary leaves out is a name to keep, and any quote of theirs keeps it.
    unheard = {name for name in {line.voice.speaker for line in lines} if name not in summary and "(" not in name}
    unheard.discard(author)
    for span, terms, _, _ in choices if unheard else ():
        if (speaker := lines[span.line].voice.speaker) in unheard:
            terms[f"{speaker}:"] = NAME
    page = Page(lines, room)
    heap = [(-sum(terms.values()) * appeal, index) for index, (_, terms, appeal, _) in enumerate(choices)]
    heapq.heapify(heap)
    while heap and page.room > 8:
        _, index = heapq.heappop(heap)
        span, terms, appeal, context = choices[index]
        if span.end - span.start > page.room + 40:
            continue
        worth = sum([terms[term] for term in terms if term not in known])
        if worth < LEAST_WORTH:
            continue
        # Worth only falls as words get covered, so a stale entry needs scoring again only when it reaches the top.
        if heap and -worth * appeal > heap[0][0]:
            heapq.heappush(heap, (-worth * appeal, index))
        # What the summary has just said word for word needs no saying again.
        elif page.add(span, tuple(c for c in context if not summary.endswith(lines[c.line].text[c.start : c.end]))):
            known.update(terms)
    text = page.text()
    lost = {term: worth for choice in choices for term, worth in choice.terms.items() if worth >= NUMBER}
    if DOSE in lost.values():  # One may have come in as another quote's context.
        known.update(anchors(text, words(text), language))
    return Quotes(text, len(lost.keys() - known), sum(lost[term] == DOSE for term in lost.keys() - known))


def _choices(lines: Sequence[Line], known: set[str], language: Language) -> Iterator[_Choice]:
    """Each sentence, each of its clauses that can stand alone, and the phrase around each name in a long clause."""
    antecedents = Antecedents(pronouns(language.code))
    for number, (voice, text) in enumerate(lines):
        turn = number and lines[number - 1].voice != voice
        asked = turn and "?" in lines[number - 1].text[-80:]
        if turn:
            antecedents.new_speaker()
        read = partial(weigh, known=known, language=language, caseless=text[1:].replace("I", "").islower())
        spans = [Span(number, start, end, True, True) for start, end in sentence_spans(text)]
        for sentence, following in zip_longest(spans, spans[1:]):
            _, start, end, _, _ = sentence
            appeal = _appeal(text[start:end]) * (ANSWER if asked else 1) if voice.speaker else 1.0
            after: Spans = ()
            if following and following.end - end <= LONGEST_RETRACTION and RETRACTION.search(text, end, following.end):
                after = (following,)
            yield from _cuts(text, sentence, appeal, after, antecedents, read)


def _cuts(
    text: str,
    sentence: Span,
    appeal: float,
    after: Spans,
    antecedents: Antecedents,
    read: Callable[[str, bool], Passage],
) -> Iterator[_Choice]:
    """The ways to quote one sentence. `after` has to follow each."""
    number, start, end, _, _ = sentence
    short = end - start <= LONGEST_SENTENCE

    def choice(span: Span, terms: Terms, cost: int, context: Spans) -> _Choice:
        cost += span.end - span.start + QUOTE_COST
        for other in context:
            cost += (other.end - other.start) // 2  # It may well be quoted for its own sake.
        return _Choice(span, terms, appeal / cost, context + after)

    spans = [Span(number, left, right, left == start, right == end) for left, right in clauses(text, start, end)]
    said = [read(text[span.start : span.end], span.opens) for span in spans]
    turns = {index for index, passage in enumerate(said) if passage.turns}
    whole: Terms = {}
    before: Spans = ()
    earlier = antecedents.spans()
    named = False
    for index, (span, (terms, names, has_name, leans, _, hedged)) in enumerate(zip(spans, said, strict=True)):
        whole |= terms
        context = antecedents.spans() if leans else ()
        if leans and not named:
            before = context
        if has_name:
            if not (short and named):
                antecedents.note(
                    (sentence if short else span, *after), named=True, leans=bool(before if short else leans)
                )
            named = True
        if not terms or (len(spans) == 1 and not names):
            continue
        # A dose is no use without its drug and its "no longer", nor is "that he stole" without "it is a lie".
        dosed = DOSE in terms.values()
        if short and (dosed or (index and text.startswith(REPORTED, span.start))):
            continue
        turn = next((spans[at] for at in (index + 2, index + 1) if at in turns), None) if turns else None
        if turn:  # The quote runs on through the "but".
            context += (Span(number, span.start, turn.end, span.opens, turn.closes),)
        if len(spans) > 1:
            yield choice(span, terms, CUT_COST * (2 - span.opens - span.closes), context)
        if hedged or dosed or not names:
            continue
        for first, last in phrases(text, span.start, span.end, names, antecedents.pronouns):
            phrase = read(text[first:last], first == start)
            cut = Span(number, first, last, first == start, last == end)
            yield choice(cut, phrase.terms, 2 * CUT_COST + PHRASE_COST, context if phrase.leans or turn else ())
    if whole and short:
        # In "Dr. Rao put her on 5 mg", a name comes first and yet the dose is somebody else's.
        if DOSE in whole.values() and not antecedents.pronouns.isdisjoint(words(text[start:end])):
            yield _Choice(sentence, whole, appeal / (end - start), earlier + after)
        yield choice(sentence, whole, 0, before)
    if not named and not (before and text[start : start + 8].partition(" ")[0] in antecedents.pronouns):
        antecedents.note((sentence if short else spans[0], *after), named=False, leans=bool(before))


def _appeal(sentence: str) -> float:
    said, mark = words(sentence.lower()), sentence.rstrip()[-1:]
    if mark in "?？":
        return QUESTION
    if mark == "!" and len(said) <= 3:
        return EXCLAMATION
    return (1.0 if _SELF.isdisjoint(said) else OWN_STATEMENT) * (1.0 if _OTHER.isdisjoint(said) else ADDRESS)
