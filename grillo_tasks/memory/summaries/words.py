"""Words in any script."""

import re
import unicodedata

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Where no spaces part the words, short runs stand in for them: most words in Han characters have two.
_ANY = regex.compile(
    rf"[\w--[{UNSPACED}_]]+|\p{{Han}}{{1,2}}|[\p{{Katakana}}ー]+|\p{{Hiragana}}{{1,4}}|[{UNSPACED}]{{1,4}}", regex.V1
)
_PLAIN = re.compile(r"[^\W_]+")
_BEYOND_PLAIN = re.compile("[\u0300-\u036f\u0483-\u1dff\u2e80-\ud7ff\uf900-\ufdff\uff00-\uffef\U00020000-\U0003ffff]")
_ACCENT = re.compile("[\u0300-\u036f]")
STEM_LETTERS = 5
_NOT = "not no never nor cannot t nicht kein keine keinen keinem keiner nie pas jamais non nunca não niet geen не нет"
NEGATIONS = frozenset(_NOT.split())
"""The "t" is that of "don't"."""


def words(text: str) -> list[str]:
    """The words of a text, as written."""
    # The standard library is twice as fast, but it knows neither scripts nor combining marks.
    return (_PLAIN if text.isascii() or not _BEYOND_PLAIN.search(text) else _ANY).findall(text)


def fold(word: str) -> str:
    """One spelling for a word, whatever its case, width and accents."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", word.casefold())))


def stem(word: str) -> str:
    """What the inflections of a word have in common, near enough, in any language."""
    folded = fold(word) or word
    return folded if folded[:1].isdigit() else folded[:STEM_LETTERS]
