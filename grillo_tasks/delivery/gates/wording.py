"""How close two lines are in wording."""

import unicodedata

import regex
from rapidfuzz import fuzz


def similarity(one: str, other: str) -> float:
    first, second = (
        " ".join(regex.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())) or text for text in (one, other)
    )
    return max(fuzz.ratio(first, second), fuzz.token_sort_ratio(first, second)) / 100
