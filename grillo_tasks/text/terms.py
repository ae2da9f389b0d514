"""The terms under which a text is indexed and searched for."""

import unicodedata
from functools import lru_cache

import regex
from Stemmer import Stemmer

from grillo_tasks.text.words import UNSPACED, fold, words_or_characters

# Korean has spaces, but joins its particles to the word.
_UNBROKEN_RUN = regex.compile(rf"([{UNSPACED}\p{{Hangul}}]+)")
_STEMMERS = {
    "LATIN": "english",
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
    "ARMENIAN": "armenian",
}
_TERM_LETTERS = 6


def search_terms(text: str) -> list[str]:
    """A text's terms, with repeats: the stem of each word, and each character and pair where spaces mark no words.

    A query is too short for its language to be told, so a word's terms depend on the word alone.
    """
    terms: list[str] = []
    for index, run in enumerate(_UNBROKEN_RUN.split(unicodedata.normalize("NFKC", text))):
        if index % 2:
            terms += [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
        else:
            terms += map(_term, words_or_characters(run))
    return terms


@lru_cache(maxsize=30_000)
def _term(word: str) -> str:
    """The script chooses the stemmer. The cut then takes off most endings of the script's other languages."""
    script = unicodedata.name(word[0], "").partition(" ")[0]
    if script not in _STEMMERS:
        return fold(word)
    # A stemmer may not be shared between threads. Only the English one expects words without their accents.
    stemmed = Stemmer(_STEMMERS[script], 0).stemWord(fold(word) if script == "LATIN" else word.lower())
    return fold(stemmed or word)[:_TERM_LETTERS]
