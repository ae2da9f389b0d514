"""Sentences made of the day's own words that no longer say what the day said. Small models write these."""

import re

from rapidfuzz import fuzz, process

from grillo_tasks.memory.summaries import calendar
from grillo_tasks.memory.summaries.evidence import Evidence
from grillo_tasks.memory.summaries.language import Language
from grillo_tasks.text.negation import NEGATION
from grillo_tasks.text.sentences import sentences
from grillo_tasks.text.words import words

_SWAPS = ({"he", "she"}, {"him", "her"}, {"his", "her"})
_PRONOUNS = ("he", "she", "they", "his", "her", "their", "we", "er", "sie")
_FIRST_PERSON = re.compile(r"\bI\b")


def twists(summary: str, day: Evidence, language: Language) -> bool:
    """Whether a sentence is the day's own but for a "not", or with "he" for "she"."""
    for sentence in _reworded(summary, day):
        if match := process.extractOne(sentence, day.sentences.keys(), scorer=fuzz.ratio, score_cutoff=80):
            ours, theirs = words(sentence.lower()), words(match[0].lower())
            if bool(NEGATION.search(sentence)) != bool(NEGATION.search(match[0])):
                if _telling(ours, language) == _telling(theirs, language):
                    return True
            elif len(ours) == len(theirs):
                differences = [set(pair) for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
                if differences and all(pair in _SWAPS for pair in differences):
                    return True
    return False


def miscredits(summary: str, day: Evidence, language: Language) -> bool:
    """Whether it seems to give one person's words or deeds to another. Only a suspicion, so it refuses nothing."""
    if ": " in day.text and not any(mark in summary for mark in (": ", '"', "“")):
        for sentence in filter(_FIRST_PERSON.search, sentences(summary)):
            match = process.extractOne(sentence, day.sentences.keys(), scorer=fuzz.ratio, score_cutoff=65)
            if match and _names(words(day.sentences[match[0]]), day, language):
                return True
    return any(_moves_a_deed(words(sentence), day, language) for sentence in _reworded(summary, day))


def _moves_a_deed(said: list[str], day: Evidence, language: Language) -> bool:
    """Whether a sentence opens with one name, while what it tells stands only beside another in the day's prose."""
    subject = _names(said[:1], day, language)
    if not subject or any(day.sentences.values()):
        return False
    told = _telling([word for word in said if word.islower()], language)
    ours = theirs = 0
    current: set[str] = set()
    for sentence in map(words, day.sentences):
        names = _names(sentence, day, language)
        # A sentence that opens with "she", or names nobody, is still about the last people named.
        goes_on = not names or sentence[0].lower() in _PRONOUNS
        current = current | names if goes_on else names
        shared = len(told & _telling(sentence, language))
        if subject <= current:
            ours += shared
        elif not goes_on and names.isdisjoint(said):
            theirs = max(theirs, shared)
    return theirs >= 2 and theirs > ours


def _reworded(summary: str, day: Evidence) -> list[str]:
    text = day.text.lower()
    return [sentence for sentence in map(str.strip, sentences(summary)) if sentence[:-1].lower() not in text]


def _telling(said: list[str], language: Language) -> set[str]:
    return {term.stem[:4] for term in map(language.term, said) if term.rarity > 0.7}


def _names(said: list[str], day: Evidence, language: Language) -> set[str]:
    """The sure names among these words, less the author's, whom the day calls "I"."""
    sure = (word for word in said if word[0].isupper() and language.term(word).name_opening == 1)
    return {word for word in sure if word not in day.author and not calendar.is_name(word.lower(), language.code)}
