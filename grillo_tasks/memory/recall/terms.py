"""The terms under which recall files a passage, and for which it looks.

`common.txt` lists words that say nothing of a subject. Each row of `related.txt` lists words for one thing that changes
in a life, so that "where do I work?" also finds "my new job". Both files part their words by spaces.
"""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import regex
import Stemmer

from grillo_tasks.text.terms import search_terms
from grillo_tasks.text.words import UNSPACED, is_unspaced

_COMMON_WORDS = Path(__file__).with_name("common.txt").read_text("utf-8")
_RELATED_WORDS = Path(__file__).with_name("related.txt").read_text("utf-8")
_FORMAT = 1
"""Raise it with any change to terms, passages or their packing."""
RECIPE = crc32(f"{_FORMAT}{Stemmer.version()}{_COMMON_WORDS}{_RELATED_WORDS}".encode())
"""An index that was made by another recipe, or another release of the stemmer, is made again."""

MAX_ASKED = 32
_COMMON = frozenset(search_terms(_COMMON_WORDS))
_COMMON_CHARACTERS = frozenset(filter(is_unspaced, _COMMON))
_MERE_LETTER = regex.compile(rf"[[{UNSPACED}]--\p{{Han}}]", regex.V1)
"""Unlike a Han character, a single kana or Thai letter has no meaning."""
# A word without spaces gives its characters too. Its last term is the whole of it.
_SUBJECTS = {
    search_terms(word)[-1]: f"~{row}" for row, words in enumerate(_RELATED_WORDS.splitlines()) for word in words.split()
}


class Weights(NamedTuple):
    """What a term of a query counts for."""

    score: float
    """In a passage's rank."""
    cover: float
    """In how much of the query a passage speaks of, whichever of the related words it uses."""


_WORD, _CHARACTER = Weights(1, 1), Weights(0.5, 0.3)
_RELATED_WORD, _SUBJECT = Weights(0.7, 0), Weights(0.3, 1.5)


def filed_under(text: str) -> list[str]:
    """With repeats."""
    terms = _telling(text)
    return terms + [_SUBJECTS[term] for term in terms if term in _SUBJECTS]


def asked_for(query: str) -> dict[str, Weights]:
    """Of a long query, only the longest terms, as those tend to be the rarest."""
    # Sorting by code point puts Han characters, which carry the meaning, before kana.
    terms = sorted(set(_telling(query)), key=lambda term: (len(term), term))[-MAX_ASKED:]
    asked = {term: _CHARACTER if len(term) == 1 and not term.isascii() else _WORD for term in terms}
    for term in filter(_SUBJECTS.__contains__, terms):
        asked |= {term: _RELATED_WORD, _SUBJECTS[term]: _SUBJECT}
    return asked


def _telling(text: str) -> list[str]:
    """The terms, less the common ones and the pairs of common characters."""
    return list(filter(_tells, search_terms(text)))


@lru_cache(maxsize=30_000)
def _tells(term: str) -> bool:
    return not (term in _COMMON or _COMMON_CHARACTERS.issuperset(term) or _MERE_LETTER.fullmatch(term))
