"""What is known of a language's words. All of it comes from wordfreq's lists."""

import re
import statistics
from collections import defaultdict
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import wordfreq

from grillo_tasks.memory.summaries import calendar
from grillo_tasks.text.loading import loaded_once
from grillo_tasks.text.words import fold, stem

# Unrelated enough that the words they share are mostly names.
_PANEL = ("en", "de", "fr", "it", "nl", "sv", "pl", "fi", "tr", "id", "es")
_ENGLISH_ENDINGS = ("ing", "ed", "ly", "tion", "ions", "ness", "ful", "ous", "ments", "ies")
_GERMAN_ENDINGS = ("ung", "ungen", "heit", "keit", "schaft", "tion")
_SHORTHAND = re.compile("[B-DF-HJ-NP-TV-Z][b-df-hj-np-tv-xz]+")
_WEAK_NAME = 0.3
"""What "Friday" or "AI" counts for."""
RAREST = 3.0
"""The lists end at this Zipf frequency: once in a million words."""


def _buckets(code: str) -> list[list[str]]:
    """Words by frequency, commonest first. Read afresh: wordfreq's own cache would keep all 42 lists in memory."""
    return wordfreq.read_cBpack(wordfreq.available_languages("small")[code])


def _frequencies(code: str) -> dict[str, float]:
    # Rarest first, so that where two spellings fold together the commoner one counts.
    ranked = [(9 - centibels / 100, bucket) for centibels, bucket in enumerate(_buckets(code))]
    return {fold(word): zipf for zipf, bucket in reversed(ranked) for word in bucket}


class Term(NamedTuple):
    stem: str
    rarity: float
    """0 for the commonest words, up to 3."""
    name_inside: float
    """How likely the word is a name, from 0 to 1, when it is inside a sentence."""
    name_opening: float
    """The same when it opens one."""


class Language:
    """Word frequencies on the Zipf scale: 3 is once in a million words, 7 once in a hundred."""

    def __init__(self, code: str) -> None:
        self.code = code
        self.zipf = _frequencies(code)
        self.capitalises_nouns = code == "de"
        self.names = self._find_names()
        self.term = lru_cache(maxsize=30_000)(self._term)
        self.is_name = lru_cache(maxsize=10_000)(lambda word: self._may_be_name(fold(word)))

    def _find_names(self) -> frozenset[str]:
        """Listed words that are probably names. The lists have no capitals, but a name is nearly as common abroad."""
        abroad = defaultdict(list)
        english: dict[str, float] = {}
        panel = [code for code in _PANEL if code != self.code]
        for code in panel:
            listed = _frequencies(code)
            english = listed if code == "en" else english
            for word in listed.keys() & self.zipf.keys():
                abroad[word].append(listed[word])

        def travels(word: str, seen: list[float]) -> bool:
            median = statistics.median_high(seen + [0] * (len(panel) - len(seen)))
            if self.code == "en":  # English words travel further than others do.
                return median >= self.zipf[word] - 1
            if english.get(word, 0) > max(median, RAREST) + 1.3 or (len(word) > 4 and f"{word}ing" in english):
                return False  # A loan from English, such as "Job" or "Stress".
            if self.capitalises_nouns and len(seen) >= 3 and len(word) > 5 and not self.declines(word):
                return True
            return median >= self.zipf[word] - 1.7 and not {f"{word}en", f"{word}e"} <= self.zipf.keys()

        names = (
            word for word, seen in abroad.items() if len(word) > 2 and self.zipf[word] < 5.8 and travels(word, seen)
        )
        return frozenset(names).union(map(fold, calendar.place_names(self.code)))

    def _may_be_name(self, word: str) -> bool:
        """Whether a folded word is a known name, or is neither a listed word nor made from one."""
        if word in self.zipf:
            return word in self.names
        if self.code == "en":
            return not (len(word) > 6 and word.endswith(_ENGLISH_ENDINGS))
        # Compounds and inflections are too many for any list.
        for cut in range(3, min(len(word), 30)):
            head, tail = word[:cut], word[cut:]
            if self.is_ordinary(head) and (len(tail) <= 2 < cut - 2 or len(head) > 5 or tail.lstrip("s") in self.zipf):
                return False
            if len(tail) > 4 and self.is_ordinary(tail):
                return False
        return not word.endswith(_GERMAN_ENDINGS)

    def is_ordinary(self, word: str) -> bool:
        return word in self.zipf and word not in self.names

    def declines(self, word: str) -> bool:
        """Whether a German word has the other forms that a common noun has, and a name has not."""
        forms = [word + ending for ending in ("e", "en", "n", "es", "ig", "lich")]
        if word.endswith(("e", "en")):
            forms += word[:-1], word.removesuffix("n")[:-1]
        return word.endswith(_GERMAN_ENDINGS) or any(form in self.zipf for form in forms if len(form) > 2)

    def _term(self, word: str) -> Term:
        folded = fold(word)
        rarity = max(0.0, 6.0 - self.zipf.get(folded, RAREST))
        inside = opening = 0.0
        if rarity and word[0].isupper():
            inside, opening = 1.0, float(self.is_name(word))
            if _SHORTHAND.fullmatch(word):
                inside = opening = 0.0
            elif self.capitalises_nouns:
                inside = opening = opening or (0.0 if self.declines(folded) else 0.7)
        elif "ァ" <= word[0] <= "ヺ" and rarity > 2 and len(word) > 1:  # Katakana, and no everyday loan.
            inside = opening = 0.7
        if inside and (calendar.is_name(folded, self.code) or (len(word) == 2 and word.isupper())):
            inside, opening = _WEAK_NAME, min(opening, _WEAK_NAME)
        return Term(stem(word), rarity, inside, opening)


@loaded_once()
def _long_list(code: str) -> str:
    """Words down to once in a hundred million, a line each. As one string they take a tenth of a set's memory."""
    buckets = wordfreq.read_cBpack(wordfreq.available_languages("large")[code])
    return "\n".join(["", *chain.from_iterable(buckets), ""])


@lru_cache(maxsize=10_000)
def ends_compounds(word: str) -> bool:
    """Whether a German word ends several others, as "Hotel" ends "Luxushotel". Common nouns do, and names hardly."""
    listed, german = _long_list("de"), language("de")
    ends = (match.start() for match in re.finditer(f"{re.escape(word.casefold())}\n", listed))
    heads = (fold(listed[listed.rfind("\n", 0, end) + 1 : end]) for end in ends)
    stems = ((head, head.removesuffix("s")) for head in heads if len(head) > 4)
    return sum(any(map(german.is_ordinary, forms)) for forms in stems) >= 2


@lru_cache(maxsize=10_000)
def is_in_english(word: str) -> bool:
    """Whether English text has this word, however rarely. It has German names, but few German nouns."""
    return f"\n{word.casefold()}\n" in _long_list("en")


@loaded_once(keep=4)
def language(code: str) -> Language:
    """Each holds about 10 MB, so only the last few are kept."""
    return Language(code)


def language_or_english(code: str | None) -> Language:
    return language(code if code in wordfreq.available_languages("small") else "en")
