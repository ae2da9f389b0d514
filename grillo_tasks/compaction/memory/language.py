"""Which language a text is in, and what is known of that language's words. All of it comes from wordfreq's lists."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from itertools import chain, islice

import wordfreq

from grillo_tasks.compaction.memory.words import fold, stem

_MARKERS = 80
# Unrelated enough that the words they share are mostly names.
_PANEL = ("en", "de", "fr", "it", "nl", "sv", "pl", "fi", "tr", "id", "es")
RAREST = 3.0
"""The lists end at this Zipf frequency: once in a million words."""


def _buckets(code: str) -> list[list[str]]:
    """Words by frequency, commonest first. Read afresh: wordfreq's own cache would keep all 42 lists in memory."""
    return wordfreq.read_cBpack(wordfreq.available_languages("small")[code])


def _frequencies(code: str) -> dict[str, float]:
    # Rarest first, so that where two spellings fold together the commoner one counts.
    ranked = [(9 - centibels / 100, bucket) for centibels, bucket in enumerate(_buckets(code))]
    return {fold(word): zipf for zipf, bucket in reversed(ranked) for word in bucket}


@cache
def _markers() -> dict[str, list[str]]:
    """Each language's commonest words, and the languages that each marks."""
    marks = defaultdict(list)
    for code in sorted(wordfreq.available_languages("small")):
        for word in islice(filter(str.isalpha, chain.from_iterable(_buckets(code))), _MARKERS):
            marks[word].append(code)
    return dict(marks)


def votes(words: Iterable[str]) -> Counter[str]:
    """For each language, how many of its commonest words are among these."""
    marks = _markers()
    return Counter(chain.from_iterable(marks[word] for word in sorted(marks.keys() & map(str.lower, words))))


class Language:
    """Word frequencies on the Zipf scale: 3 is once in a million words, 7 once in a hundred."""

    def __init__(self, code: str) -> None:
        self.code = code
        self.zipf = _frequencies(code)
        self.capitalises_nouns = code == "de"
        self.term = lru_cache(maxsize=30_000)(self._term)
        self.is_name = lru_cache(maxsize=10_000)(lambda word: self._may_be_name(fold(word)))

    @cached_property
    def names(self) -> frozenset[str]:
        """Listed words that are probably names. The lists have no capitals, but a name is nearly as common abroad."""
        abroad = defaultdict(list)
        panel = [code for code in _PANEL if code != self.code]
        for code in panel:
            for word, zipf in _frequencies(code).items():
                if word in self.zipf:
                    abroad[word].append(zipf)
        # English words travel further than others do.
        gap = 1.0 if self.code == "en" else 1.7
        return frozenset(
            word
            for word, seen in abroad.items()
            if len(word) > 2
            and self.zipf[word] < 5.8
            and statistics.median_high(seen + [0] * (len(panel) - len(seen))) >= self.zipf[word] - gap
        )

    def _may_be_name(self, word: str) -> bool:
        """Whether a folded word is a known name, or is neither a listed word nor made from one."""
        if word in self.zipf:
            return word in self.names
        if self.code == "en":
            return not (len(word) > 6 and word.endswith(("ing", "ed", "ly", "tion", "ions", "ness", "ful", "ous")))
        # Compounds and inflections are too many for any list.
        return not any(
            self._ordinary(word[:cut]) and (len(word) - cut <= 2 < cut - 2 or self._ordinary(word[cut:].lstrip("s")))
            for cut in range(3, min(len(word), 30))
        ) and not any(self._ordinary(word[-letters:]) for letters in range(5, min(len(word) - 2, 30)))

    def _ordinary(self, word: str) -> bool:
        return len(word) > 2 and word in self.zipf and word not in self.names

    def _term(self, word: str) -> tuple[str, float]:
        """A word's stem, and how much it tells: 0 for the commonest words, up to 3 for the rarest."""
        return stem(word), max(0.0, 6.0 - self.zipf.get(fold(word), RAREST))


@lru_cache(maxsize=4)
def language(code: str) -> Language:
    """Each holds about 10 MB, so only the last few are kept."""
    return Language(code)


def language_of(tally: Counter[str]) -> Language:
    """The language with the most votes, or English when nothing tells."""
    return language(max(tally, key=lambda code: (tally[code], code == "en"), default="en"))
