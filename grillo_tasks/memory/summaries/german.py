"""Telling a German name from a common noun, though both have a capital."""

import re
from functools import lru_cache
from itertools import chain

from grillo_tasks.memory.summaries.vocabulary import vocabulary, word_list
from grillo_tasks.text.loading import loaded_once
from grillo_tasks.text.words import fold

_ARTICLE = re.compile(
    r"\b(?:d(?:er|ie|as|e[mns])|[kms]?ein\w{0,2}|ihr\w{0,2}|[ai]m|[ai]ns|zu[mr]|beim|vom) (?-i:[a-zäöü]+e[mnrs]? )?$",
    re.IGNORECASE,
)


def is_german_name(word: str, before: str) -> bool:
    """Whether a capitalised word is a name, given the text before it."""
    return not _ARTICLE.search(before) and _is_name(word)


@lru_cache(maxsize=10_000)
def _is_name(word: str) -> bool:
    german = vocabulary("de")
    # English text has German names, but few German nouns.
    travels = german.word(word).name_inside and f"\n{word.casefold()}\n" in _all_words("en")
    if not (travels or german.is_name(word)):
        return False
    # A common noun ends other words, as "Hotel" ends "Luxushotel". A name hardly does.
    listed = _all_words("de")
    ends = (match.start() for match in re.finditer(f"{re.escape(word.casefold())}\n", listed))
    heads = (fold(listed[listed.rfind("\n", 0, end) + 1 : end]) for end in ends)
    return sum(german.is_ordinary(head) or german.is_ordinary(head[:-1]) for head in heads if len(head) > 4) < 2


@loaded_once()
def _all_words(code: str) -> str:
    """Words down to once in a hundred million, a line each. As one string they take a tenth of a set's memory."""
    buckets = word_list(code, "large")
    return "\n".join(["", *chain.from_iterable(buckets), ""])
