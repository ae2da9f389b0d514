"""What a passage would add to a memory."""

from typing import NamedTuple

from grillo_tasks.memory.summaries.amounts import doses
from grillo_tasks.memory.summaries.calendar import CASELESS
from grillo_tasks.memory.summaries.context import (
    CONTRAST,
    HEDGES,
    pronouns,
)
from grillo_tasks.memory.summaries.language import Language
from grillo_tasks.memory.summaries.names import uncased_names
from grillo_tasks.text.negation import NEGATION
from grillo_tasks.text.words import fold, stem, words

# What a word is worth beyond its rarity, which is 0 to 3.
NAME = 24.0
NUMBER = 12.0
AMOUNT = 4.0
"""A number with the word after it, on top of the number."""
DOSE = 1000.0
"""Doses go in before anything else."""

Terms = dict[str, float]


class Passage(NamedTuple):
    terms: Terms
    """The stems that it would add, with what each is worth."""
    names: list[str]
    """The names among them."""
    has_name: bool
    leans: bool
    """Whether it has a "he" or "she" before any name."""
    turns: bool
    """Whether it has a "but"."""
    hedged: bool
    """Whether it has a "but", a "not" or an "if". "I never went to Paris" must not become "…went to Paris"."""


def weigh(passage: str, opens: bool, *, known: set[str], language: Language, caseless: bool) -> Passage:
    """`caseless` tells that the line's writer uses no capitals."""
    written = words(passage)
    terms: Terms = {}
    names = []
    first_name = None
    counts = False
    for word, (term, worth, inside, opening) in zip(written, map(language.term, written), strict=True):
        if not worth:
            counts = counts or term[0].isdigit()
            continue
        if inside:
            name = opening if opens and word is written[0] else inside
        elif term[0].isdigit():
            counts = True
            continue
        else:
            name = caseless and worth > 2 and word.islower() and language.term(word.title()).name_opening
        if name == 1 and not first_name:
            first_name = word
        if term not in known:
            terms[term] = worth + NAME * name
            if name > 0.5:  # "…on Monday…" says nothing.
                names.append(word)
    if counts or language.code in CASELESS:
        terms |= {term: worth for term, worth in anchors(passage, written, language).items() if term not in known}
    leans = not pronouns(language.code).isdisjoint(written[: written.index(first_name)] if first_name else written)
    hedged = not HEDGES.isdisjoint(written) or bool(names and NEGATION.search(passage))
    return Passage(terms, names, bool(first_name), leans, hedged and not CONTRAST.isdisjoint(written), hedged)


def anchors(passage: str, written: list[str], language: Language) -> Terms:
    """Numbers, doses, and the names that no capital marks."""
    terms = dict.fromkeys(map(stem, uncased_names(passage, language.code)), NAME) if language.code in CASELESS else {}
    if numbers := [stem(word) for word in written if word[0].isdigit()]:
        terms |= dict.fromkeys(numbers, NUMBER) | dict.fromkeys(_amounts(written), AMOUNT)
        terms |= {f"{amount}_{unit}": NUMBER if unit in ("g", "kg") else DOSE for amount, unit in doses(fold(passage))}
    return terms


def _amounts(written: list[str]) -> list[str]:
    """Each number with the word after it: a summary that says "5 days" has still dropped "5 mg"."""
    return [
        f"{number} {stem(unit)}"
        for before, number, unit in zip(["", *written], written, written[1:], strict=False)
        if number.isdigit() and not (unit.isdigit() or before.isdigit())
    ]
