"""Names in a sentence that the day does not have, in any form."""

import re
from collections.abc import Iterator

import regex
from rapidfuzz import fuzz
from rapidfuzz.distance import Prefix

from grillo_tasks.memory.summaries import calendar
from grillo_tasks.memory.summaries.evidence import Evidence
from grillo_tasks.memory.summaries.german import is_german_name
from grillo_tasks.text.language import language_of
from grillo_tasks.text.words import fold, words

_CAPITALISED = regex.compile(r"(?<![\p{Lu}\p{Ll}\p{M}\d])\p{Lu}[\p{Lu}\p{Ll}\p{M}]+")
_LONG_NAME = re.compile(r"\b[A-Z][a-z]+(?: [A-Z][a-z]+){1,3}")
_OPENING = re.compile(r"(?:^|[.!?…:\"“„«‘(—]|\s['-])[\W_]*$")
_TITLE = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof|Herrn?|(?<!e )(?<!er )Frau)\.? $")
_NO_NAMES = frozenset(("mr", "mrs", "ms", "dr", "am", "pm", "uhr"))
_ENGLISH_ENDING = re.compile(r"(?:[aeoy]|ie)?(?:s|d|i?ans?|ns?|ese|ish|ing|ers?)?")
UNCASED_NAME = regex.compile(
    # Japanese: before a title, unless the last character makes it a trade or a relative.
    r"(?<![お御]|\p{Han})\p{Han}{1,4}(?<![医者屋員師手家婦長主那母父兄姉奥客皆赤娘子])(?=さん|くん|ちゃん)"
    r"|[\p{Katakana}ー]{2,}(?=さん|くん|ちゃん|氏)"
    # Chinese: a common surname, unless the character before makes it an everyday word.
    r"|(?<![紧一两三几这那主扩夸纸慌开行国女帝])[王李张刘陈杨赵吴孙郑冯邓蒋蔡潘](?![子女国])"
    # Surnames that are everyday words too count only where a name is expected, as after "with" or "colleague".
    r"|(?<=[和跟与叫小老]|同事|朋友)[周黄林徐胡朱郭何罗梁宋韩曹彭袁](?![末一二三四五六日围色瓜油国同])"
)
"""The names that can be told in a script without capitals."""


def invented_names(sentence: str, day: Evidence) -> Iterator[str]:
    """The people, places, months and weekdays that a sentence names, and the day does not."""
    sentence = _LONG_NAME.sub(lambda name: "it" if _has_initials(day, name[0]) else name[0], sentence)
    for match in _CAPITALISED.finditer(sentence):
        if not has_word(day, match[0]) and _is_name(match[0], sentence[: match.start()][-32:], sentence, day):
            yield match[0]
    if (code := day.vocabulary.code) not in ("en", "de"):  # Elsewhere, months and weekdays have no capital.
        dates = (word for word in words(sentence) if word.islower() and fold(word) in calendar.names(code))
        yield from (word for word in dates if not has_word(day, word))
    if not sentence.isascii():
        yield from (name for name in UNCASED_NAME.findall(sentence) if fold(name) not in day.folded_text)


def _is_name(word: str, before: str, sentence: str, day: Evidence) -> bool:
    """A capital marks a name, but not at the start of a sentence, nor in German: there the word itself must tell."""
    vocabulary = day.vocabulary
    if fold(word) in calendar.names(vocabulary.code) or _TITLE.search(before):
        return True
    if vocabulary.code == "de":
        return is_german_name(word, before)
    if not _OPENING.search(before):
        return True
    # That a word is not listed means something only in a sentence of the list's own language.
    return vocabulary.is_name(word) and language_of(sentence) in (None, vocabulary.code)


def _has_initials(day: Evidence, name: str) -> bool:
    """Whether the day has "LA" for "Los Angeles", or "nyc" for "New York"."""
    initials = "".join(word[0] for word in name.lower().split())
    return any(initials in (letters, letters[:-1]) for letters in day.initials)


def has_word(day: Evidence, word: str) -> bool:
    """Whether the day, or its date, has this word in some form."""
    word = fold(word)
    if word in day.folded_words or word in _NO_NAMES or word in calendar.date_words(day.days, day.vocabulary.code):
        return True
    return any(_same_word(word, other, day) for other in day.folded_words if other.startswith(word[:2]))


def _same_word(word: str, other: str, day: Evidence) -> bool:
    shared = Prefix.similarity(word, other)
    endings = {word[shared:], other[shared:]}
    if endings == {"", "s"} or (len(word) > 5 and fuzz.ratio(word, other) >= 90):
        return True
    if word in calendar.names(day.vocabulary.code) and shared == len(other) >= 3:
        return True  # "Thurs" is short for Thursday.
    if day.vocabulary.code != "en":
        return max(map(len, endings)) <= min(3, shared - 2)
    if {word, other} <= day.vocabulary.names:
        return shared >= 5 and "" in endings  # America and American, but not Maria and Mario.
    return shared >= 4 and all(map(_ENGLISH_ENDING.fullmatch, endings))
