"""How rare a word is, and how likely it is a name, from wordfreq's lists."""

import statistics
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from grillo_tasks.memory.summaries import calendar
from grillo_tasks.text.loading import loaded_once
from grillo_tasks.text.words import fold, stem

# Unrelated enough that the words they share are mostly names.
_PANEL = ("en", "de", "fr", "it", "nl", "sv", "pl", "fi", "tr", "id", "es")
_ENGLISH_ENDINGS = ("ing", "ed", "ly", "tion", "ions", "ness", "ful", "ous", "ments", "ies")
_GERMAN_ENDINGS = ("ung", "ungen", "heit", "keit", "schaft", "tion")
_CONSONANTS = frozenset("bcdfghjklmnpqrstvwxz")
_RAREST = 3.0
"""The lists end at this Zipf frequency: once in a million words."""
_THIRD_PERSON = {
    "en": "he him his she her",
    "de": "er ihm ihn seine seinen seinem seiner sie ihr ihre ihren ihrem ihrer",
    "fr": "il elle lui son sa ses",
    "it": "lui lei gli suo sua suoi sue",
    "es": "él ella le su sus",
    "pt": "ele ela dele dela",
    "nl": "hij hem zij ze haar",
    "ru": "он она его её ее ему ей",
    "ja": "彼 彼女",
    "zh": "他 她",
}


class Word(NamedTuple):
    stem: str
    rarity: float
    """0 for the commonest words, up to 3."""
    name_inside: float
    """How likely the word is a name, from 0 to 1, when it is inside a sentence."""
    name_opening: float
    """The same when it opens one, where any word has a capital."""


class Vocabulary:
    """One language's words. `zipf` gives their frequencies: 3 is once in a million words, 7 once in a hundred."""

    def __init__(self, code: str) -> None:
        self.code = code
        self.zipf = _frequencies(code)
        self.names = self._find_names()
        pronouns = _THIRD_PERSON.get(code, "")
        self.pronouns = frozenset(f"{pronouns} {pronouns.title()}".split())
        self.word = lru_cache(maxsize=30_000)(self._word)

    def is_name(self, word: str) -> bool:
        """Whether a word is a known name, or is neither a listed word nor made from one. Its case does not count."""
        word = fold(word)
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

    def first_name(self, said: list[str]) -> int | None:
        """Where the first name stands among the words of a sentence."""
        for at, word in enumerate(said):
            if word[0].isupper() and (self.word(word).name_inside if at else self.word(word).name_opening) == 1:
                return at
        return None

    def points_back(self, said: list[str]) -> bool:
        """Whether a sentence has a "he" or "she" before any name, which only an earlier sentence can explain."""
        return not self.pronouns.isdisjoint(said) and not self.pronouns.isdisjoint(said[: self.first_name(said)])

    def is_ordinary(self, word: str) -> bool:
        return word in self.zipf and word not in self.names

    def _find_names(self) -> frozenset[str]:
        """Listed words that are probably names. The lists have no capitals, but a name is nearly as common abroad."""
        abroad = defaultdict(list)
        panel = [code for code in _PANEL if code != self.code]
        for listed in map(_frequencies, panel):
            for word in listed.keys() & self.zipf.keys():
                abroad[word].append(listed[word])
        fall = 1 if self.code == "en" else 1.7  # English words travel further than others do.
        return frozenset(
            word
            for word, seen in abroad.items()
            if len(word) > 2
            and self.zipf[word] < 5.8
            and (self.code == "en" or not {f"{word}e", f"{word}en"} <= self.zipf.keys())
            and statistics.median_high(seen + [0] * (len(panel) - len(seen))) >= self.zipf[word] - fall
        )

    def _word(self, word: str) -> Word:
        folded = fold(word)
        rarity = max(0.0, 6.0 - self.zipf.get(folded, _RAREST))
        # A word with no vowel, such as "Mrs", is a short form.
        if not rarity or not word[0].isupper() or (word.istitle() and _CONSONANTS.issuperset(folded)):
            return Word(stem(word), rarity, 0, 0)
        if folded in calendar.names(self.code):
            return Word(stem(word), rarity, 0.3, 0.3)
        known = float(self.is_name(word))
        if self.code == "de":  # Every noun has a capital.
            known = known or (0 if self._declines(folded) else 0.7)
        return Word(stem(word), rarity, known if self.code == "de" else 1, known)

    def _declines(self, word: str) -> bool:
        """Whether a German word has the other forms that a common noun has, and a name has not."""
        forms = [word + ending for ending in ("e", "en", "n", "es", "ig", "lich")]
        forms += [word[:-1], word.removesuffix("n")[:-1]] if word.endswith(("e", "en")) else []
        return word.endswith(_GERMAN_ENDINGS) or any(form in self.zipf for form in forms)


def vocabulary(code: str | None) -> Vocabulary:
    """English stands in for a language that is unknown, or has no list."""
    return _vocabulary(code if code in _lists() else "en")


@loaded_once(keep=4)
def _vocabulary(code: str) -> Vocabulary:
    """Each holds about 10 MB, so only the last few are kept."""
    return Vocabulary(code)


@loaded_once()
def _lists() -> dict[str, str]:
    import wordfreq  # It takes a quarter of a second and 7 MB, and most processes never read a list.

    return wordfreq.available_languages("small")


def word_list(code: str, size: str) -> list[list[str]]:
    """A language's words, in buckets from the commonest. Read afresh, as wordfreq's own cache would keep every list."""
    import wordfreq

    return wordfreq.read_cBpack(wordfreq.available_languages(size)[code])


def _frequencies(code: str) -> dict[str, float]:
    ranked = [(9 - centibels / 100, bucket) for centibels, bucket in enumerate(word_list(code, "small"))]
    # Rarest first, so that where two spellings fold together the commoner one counts.
    return {fold(word): zipf for zipf, bucket in reversed(ranked) for word in bucket}
