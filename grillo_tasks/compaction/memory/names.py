"""Names in a text that the day does not have, in any form."""

import re
from collections.abc import Iterator

import regex
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Prefix

from grillo_tasks.compaction.memory import calendar
from grillo_tasks.compaction.memory.evidence import Evidence
from grillo_tasks.compaction.memory.language import Language
from grillo_tasks.compaction.memory.words import fold

_CAPITALISED = regex.compile(r"(?<![\p{Lu}\p{Ll}\p{M}\d])\p{Lu}[\p{Lu}\p{Ll}\p{M}]+")
_OPENING = re.compile(r"(?:^|[.!?…:\n。！？\"“„«‘(—]|\s['-])[\W_]*$")
_TITLE = re.compile(r"\b(?:Mrs?|Ms|Dr|St|Prof|Herrn?|Frl|Fräulein)\.? $")
_TITLES = frozenset(("mr", "mrs", "ms", "dr"))
_ARTICLE = re.compile(
    r"\b(?:d(?:er|ie|as|e[mns])|[kms]?ein\w{0,2}|ihr\w{0,2}|[ai]m|[ai]ns|zu[mr]|beim|vom) (?-i:[a-zäöü]+e[mnrs]? )?$",
    re.IGNORECASE,
)
_ENGLISH_ENDING = re.compile(r"(?:[aeoy]|ie)?(?:s|d|i?ans?|ns?|ese|ish|ing|ers?)?")
# Before a title or a word for a place, or in the script for foreign words.
_JAPANESE_NAME = regex.compile(
    r"(?<![お御]|\p{Han})(?:\p{Han}{2,4}(?=さん|くん|ちゃん)|\p{Han}{2,3}(?=[氏君県市駅](?!\p{Han})|先生))"
    r"|[\p{Katakana}ー]{2,}(?=さん|くん|ちゃん|氏)"
)


def invented_names(text: str, day: Evidence, language: Language) -> Iterator[str]:
    """A capital marks a name, but not at the start of a sentence, nor in German: there the word itself must tell."""
    for match in _CAPITALISED.finditer(text):
        word = match[0]
        if word in day.written or bears(day, word, language):
            continue
        before = text[max(match.start() - 32, 0) : match.start()]
        if _TITLE.search(before) or calendar.is_name(fold(word), language.code):
            yield word
        elif language.capitalises_nouns:
            if language.is_name(word) and not _ARTICLE.search(before):
                yield word
        elif not _OPENING.search(before) or (language.is_name(word) and (day.listed or language is not day.language)):
            yield word
    if not text.isascii():
        uncased = calendar.places(text, language.code) + _JAPANESE_NAME.findall(text)
        yield from (name for name in uncased if fold(name) not in day.folded_text)


def bears(day: Evidence, word: str, language: Language) -> bool:
    """Whether the day, or its date, has this word in some form."""
    word = fold(word)
    if word in day.folded or word in _TITLES:
        return True
    if word in calendar.words_for(day.times, language.code):
        return True
    kin = [other for other in day.folded if other.startswith(word[:3])]
    if calendar.is_name(word, language.code):
        short = any(word.startswith(other) and other.capitalize() in day.written for other in kin)  # "Fri"
        return short or f"{word}s" in kin or word in calendar.words_for(day.days, language.code)
    if any(_inflects(word, other, language) for other in kin):
        return True
    return len(word) > 5 and process.extractOne(word, kin, scorer=fuzz.ratio, score_cutoff=90) is not None


def _inflects(word: str, other: str, language: Language) -> bool:
    shared = Prefix.similarity(word, other)
    ends = {word[shared:], other[shared:]}
    if ends == {"", "s"}:
        return True
    if language.code in ("en", "de") and {word, other} <= language.names:
        return shared >= 5 and "" in ends  # America and American, but not Maria and Mario.
    if language.code == "en":
        return shared >= 4 and all(map(_ENGLISH_ENDING.fullmatch, ends))
    return max(map(len, ends)) <= min(3, shared - 2)
