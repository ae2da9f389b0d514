"""How close two lines are in wording, in any script. Case, punctuation, emoji and word order do not count."""

import unicodedata
from array import array
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

import regex
from rapidfuzz.distance import Indel, Prefix

from grillo_tasks.text.words import UNSPACED, is_unspaced, words_or_characters

LONG = 1000
"""Characters. Edit distance is quadratic, so longer lines are compared by the pairs of words that they share."""
SHORT = 36
"""Characters, or half as many in a script without spaces: about one clause."""

_CARRIES_SENSE = regex.compile(rf"[\p{{N}}{UNSPACED}]")
_ENDING = regex.compile(r"\p{Hiragana}|ー")
_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}]")
_SILENT = regex.compile(r"['’\p{Default_Ignorable_Code_Point}\p{Emoji_Modifier}]")


class Wording:
    """A line's words, ready to compare."""

    def __init__(self, text: str) -> None:
        self.text = text
        plain = text.replace("'", "") if text.isascii() else _without_signs(text)
        # A line is cached, and most of its words come more than once: each is stored once.
        once: dict[str, str] = {}
        self.words = [once.setdefault(word, word) for word in words_or_characters(plain.casefold())]
        self.unspaced = is_unspaced(plain)
        gap = "" if self.unspaced else " "
        self.joined, self.sorted = gap.join(self.words), gap.join(sorted(self.words))

    @cached_property
    def signs(self) -> frozenset[str]:
        """What a line with no words says: its emoji, or else its punctuation."""
        signs = regex.findall(r"\X", _SILENT.sub("", "".join(self.text.split())))
        return frozenset([sign for sign in signs if _EMOJI.match(sign)] or signs)

    @cached_property
    def pairs(self) -> array[int]:
        return array("q", set(map(hash, pairwise(self.words) if len(self.words) > 8 else _runs(self.joined))))


def similarity(new: Wording, old: Wording, floor: float = 0) -> float:
    """From 0 to 1. A score below `floor` may be given as 0, which is faster."""
    if not new.words or not old.words:
        return float(not new.words and not old.words and new.signs == old.signs)
    if new.sorted == old.sorted:
        return 1
    shorter, longer = sorted((len(new.joined), len(old.joined)))
    # The least ratio that the lift below can bring up to the floor.
    least = max(floor - (1 - floor) / 2 - 1e-6, 0)
    if 2 * shorter < least * (shorter + longer):
        return 0
    if shorter > LONG:
        return 2 * len(set(new.pairs).intersection(old.pairs)) / (len(new.pairs) + len(old.pairs))
    in_order = Indel.normalized_similarity(new.joined, old.joined, score_cutoff=least)
    any_order = Indel.normalized_similarity(new.sorted, old.sorted, score_cutoff=least)
    if not (ratio := max(in_order, any_order)):
        return 0
    # A ratio cannot tell "plays the flute" for "plays the guitar" from a change of endings. The words that differ can.
    added, dropped = _missing(new.words, old.words), _missing(old.words, new.words)
    short = shorter * (2 if new.unspaced else 1) <= SHORT
    if not any(added if short else map(_weighty, added)):
        return ratio + (1 - ratio) / 3
    if not any(map(_weighty, added)) or not any(map(_weighty, dropped)):
        return ratio
    # Sorted characters match too easily to count once a word has been replaced.
    ratio = in_order if new.unspaced else ratio
    # In a short line the replaced word is the point. In a long one it is more often a synonym.
    return max(ratio - (1 - ratio) / 3, 0) if short else ratio


def replaces_a_word(new: Wording, old: Wording) -> bool:
    """Whether each line has a word that the other lacks. Wording cannot tell if the two are synonyms."""
    return bool(_missing(new.words, old.words) and _missing(old.words, new.words))


def _without_signs(text: str) -> str:
    # Emoji go first: normalising would turn some, such as ™, into letters.
    return unicodedata.normalize("NFKC", _SILENT.sub("", _EMOJI.sub(" ", text)))


def _runs(text: str) -> Iterable[str]:
    """Stands in for the pairs of a long line with hardly any breaks."""
    return (text[start : start + 8] for start in range(len(text)))


def _missing(words: list[str], others: list[str]) -> list[str]:
    """The words that `others` lack, even with another ending. Japanese endings are not words."""
    theirs = [_letters(word) for word in set(others).difference(words)]
    ours = (_letters(word) for word in set(words).difference(others) if not _ENDING.match(word))
    return [word for word in ours if not any(_akin(word, other) for other in theirs)]


def _letters(word: str) -> str:
    """Hangul is spelt out, so that a length means the same as in an alphabet."""
    return unicodedata.normalize("NFD", word)


def _akin(word: str, other: str) -> bool:
    stem = Prefix.similarity(word, other)
    return stem >= max(4, 0.6 * max(len(word), len(other))) or (
        stem > 0 and Indel.normalized_similarity(word, other) >= 0.8
    )


def _weighty(word: str) -> bool:
    """Short words are mostly grammar."""
    return len(word) > 3 or bool(_CARRIES_SENSE.match(word))
