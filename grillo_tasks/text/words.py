"""Words in any script."""

import re
import unicodedata

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""The scripts that put no spaces between words, for use inside the brackets of a `regex` pattern."""
STEM_LETTERS = 5

_SPACED_WORD = rf"[\p{{L}}\p{{N}}--[{UNSPACED}]][\p{{L}}\p{{N}}\p{{M}}--[{UNSPACED}]]*"
# Where no spaces part the words, short runs stand in for them: most words in Han characters have two.
_WORD = regex.compile(
    rf"{_SPACED_WORD}|\p{{Han}}{{1,2}}|[\p{{Katakana}}ー]+|\p{{Hiragana}}{{1,4}}|[{UNSPACED}]{{1,4}}", regex.V1
)
_WORD_OR_CHARACTER = regex.compile(rf"{_SPACED_WORD}|[\p{{L}}\p{{N}}]\p{{M}}*", regex.V1)
_UNSPACED_CHARACTER = regex.compile(f"[{UNSPACED}]")
# The standard library is twice as fast, but it knows neither scripts nor combining marks.
_PLAIN_WORD = re.compile(r"[^\W_]+")
_BEYOND_PLAIN = re.compile("[\u0300-\u036f\u0483-\u1dff\u2e80-\ud7ff\uf900-\ufdff\uff00-\uffef\U00020000-\U0003ffff]")
_ACCENT = re.compile("[\u0300-\u036f]")


def words(text: str) -> list[str]:
    """The words of a text, as written. In a script without spaces, a word is a run of a few characters."""
    return (_PLAIN_WORD if _is_plain(text) else _WORD).findall(text)


def words_or_characters(text: str) -> list[str]:
    """The words of a text, but each character of a script without spaces. Unlike runs, these do not shift."""
    return (_PLAIN_WORD if _is_plain(text) else _WORD_OR_CHARACTER).findall(text)


def is_unspaced(text: str) -> bool:
    """Whether most of a text is in a script without spaces."""
    return not text.isascii() and len(_UNSPACED_CHARACTER.findall(text)) * 2 > len(words_or_characters(text))


def fold(text: str) -> str:
    """One spelling for a text, whatever its case, width and accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold().replace("ı", "i")
    return unicodedata.normalize("NFC", bare)


def stem(word: str) -> str:
    """What the inflections of a word have in common, near enough, in any language."""
    folded = fold(word) or word
    return folded if folded[:1].isdigit() else folded[:STEM_LETTERS]


def _is_plain(text: str) -> bool:
    return text.isascii() or not _BEYOND_PLAIN.search(text)
