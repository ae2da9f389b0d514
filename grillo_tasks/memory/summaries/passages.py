"""The ways to quote a day, each with what must stand beside it to mean what it meant."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grillo_tasks.memory.summaries.clauses import clauses
from grillo_tasks.memory.summaries.lines import Line
from grillo_tasks.memory.summaries.page import Span
from grillo_tasks.memory.summaries.vocabulary import Vocabulary
from grillo_tasks.text.negation import NEGATION
from grillo_tasks.text.numbers import doses
from grillo_tasks.text.sentences import sentence_spans
from grillo_tasks.text.words import fold, words

_LONGEST_SENTENCE = 300
"""Past this many characters, a sentence's clauses are taken as sentences."""
_LONGEST_RETRACTION = 80
_BUT = frozenset(words("but though although aber doch sondern mais però pero maar но"))
_IF = frozenset(words("if If unless Unless wenn Wenn falls Falls si Si если Если"))
_POSSESSIVE = re.compile(r"(?:His|Her) (?=[a-z]+,? [A-Z])")
_REPORTED = ("that ", "dass ", "daß ", "ob ", "che ", "que ", "dat ", "что ")
_RETRACTION = re.compile(
    rf"^(?:{'|'.join(sorted(_BUT))})\b|jok(?:e|ing)|kidding|(?:was|were) wrong|(?:not |n['’]t |un)true|a lie\b|\blied"
    r"|a dream\b|a mistake|[sS]cherz|Witz|stimmte? (?:\w+ )?nicht|gelogen|blague|broma|冗談|嘘"
)


class Passage(NamedTuple):
    span: Span
    text: str
    words: list[str]
    sentence: str
    before: tuple[Span, ...]
    """The earlier sentences that its "he" or "she" may point to. Quoting them is exact, where a name is a guess."""
    after: tuple[Span, ...]
    """The next sentence, if that takes it back."""


def passages(lines: Sequence[Line], vocabulary: Vocabulary) -> Iterator[Passage]:
    """Each sentence, and each of its clauses that can stand alone."""
    named: tuple[Span, ...] = ()
    latest: tuple[Span, ...] = ()
    for number, (voice, line) in enumerate(lines):
        if latest and voice != lines[number - 1].voice:
            named = ()  # An answer's "she" is from the last thing said. A name further back is likely a greeting.
        spans = list(_sentences(number, line))
        texts = [line[span.start : span.end] for span in spans]
        for at, (span, text) in enumerate(zip(spans, texts, strict=True)):
            said = words(text)
            following = texts[at + 1] if at + 1 < len(spans) else ""
            after = (spans[at + 1],) if len(following) <= _LONGEST_RETRACTION and _RETRACTION.search(following) else ()
            first_name = vocabulary.first_name(said)
            points_back = not vocabulary.pronouns.isdisjoint(said[:first_name])
            # In "Dr. Rao put her on 5 mg" a name comes first, and yet the dose is somebody else's.
            unclear = points_back or (not vocabulary.pronouns.isdisjoint(said) and doses(fold(text)))
            yield Passage(span, text, said, text, named + latest if unclear else (), after)
            if span.opens and span.closes and _IF.isdisjoint(said):
                yield from _clauses(span, line, after, vocabulary)
            # "His sister Imogen is coming" can do without its first word, and so without the sentences before it.
            if points_back and (lead := _POSSESSIVE.match(text)) and vocabulary.pronouns.isdisjoint(said[1:]):
                rest = span._replace(start=span.start + lead.end(), opens=False)
                yield Passage(rest, text[lead.end() :], said[1:], text, (), after)
            has_name = first_name is not None
            if has_name and not points_back:
                named, latest = (span, *after), ()
            elif has_name or not (said and said[0] in vocabulary.pronouns):
                latest = (*latest[-1:], span, *after) if points_back else (span, *after)


def _sentences(number: int, line: str) -> Iterator[Span]:
    for start, end in sentence_spans(line):
        cuts = clauses(line, start, end) if end - start > _LONGEST_SENTENCE else [(start, end)]
        yield from (Span(number, left, right, left == start, right == end) for left, right in cuts)


def _clauses(sentence: Span, line: str, after: tuple[Span, ...], vocabulary: Vocabulary) -> Iterator[Passage]:
    """A clause cannot stand alone after a "not", or before a "but"."""
    number, start, end, _, _ = sentence
    cuts = list(clauses(line, start, end, _LONGEST_SENTENCE))
    if len(cuts) == 1:
        return
    negation = NEGATION.search(line, start, cuts[-1][0])
    for left, right in reversed(cuts):
        text = line[left:right]
        said = words(text)
        denied = negation and negation.start() < left
        if not (denied or text.startswith(_REPORTED) or vocabulary.points_back(said)):
            span = Span(number, left, right, left == start, right == end)
            yield Passage(span, text, said, line[start:end], (), after)
        if not _BUT.isdisjoint(said):
            return
