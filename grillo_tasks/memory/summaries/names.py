"""Names in a text that the day does not have, in any form."""

import re
from collections.abc import Iterator

import regex
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Prefix

from grillo_tasks.memory.summaries import calendar
from grillo_tasks.memory.summaries.evidence import Evidence
from grillo_tasks.memory.summaries.language import Language, ends_compounds, is_in_english
from grillo_tasks.text.words import fold, words

_CAPITALISED = regex.compile(r"(?<![\p{Lu}\p{Ll}\p{M}\d])\p{Lu}[\p{Lu}\p{Ll}\p{M}]+")
_OPENING = re.compile(r"(?:^|[.!?…:\n。！？\"“„«‘(—]|\s['-])[\W_]*$")
_TITLE = re.compile(r"\b(?:Mrs?|Ms|Dr|St|Prof|Herrn?|Frl|Fräulein|(?<!e )(?<!er )Frau)\.? $")
_TITLES = frozenset(("mr", "mrs", "ms", "dr"))
_ARTICLE = re.compile(
    r"\b(?:d(?:er|ie|as|e[mns])|[kms]?ein\w{0,2}|ihr\w{0,2}|[ai]m|[ai]ns|zu[mr]|beim|vom) (?-i:[a-zäöü]+e[mnrs]? )?$",
    re.IGNORECASE,
)
_ENGLISH_ENDING = re.compile(r"(?:[aeoy]|ie)?(?:s|d|i?ans?|ns?|ese|ish|ing|ers?)?")
# Before a title or a word for a place, or in the script for foreign words.
_JAPANESE_NAME = regex.compile(
    r"(?<![お御]|\p{Han})(?:\p{Han}{2,4}(?<![医者屋員師手家婦長主那])(?=さん|くん|ちゃん)|\p{Han}{2,3}(?=[氏君県市駅](?!\p{Han})|先生))"
    r"|[\p{Katakana}ー]{2,}(?=さん|くん|ちゃん|氏)"
    # Weaker signs, which count only after a character that ends many surnames.
    r"|(?<!\p{Han})\p{Han}{0,2}[田藤山川木村野井原島崎林森橋](?=さん|くん|ちゃん|[部課社]長|と[会話])"
)
_UNDECLINED = ("it", "es", "fr", "pt", "nl")


def invented_names(text: str, day: Evidence, language: Language) -> Iterator[str]:
    """A capital marks a name, but not at the start of a sentence, nor in German: there the word itself must tell."""
    for match in _CAPITALISED.finditer(text):
        word = match[0]
        if word in day.written:
            continue
        near_miss = language.code in _UNDECLINED and _is_near_miss(fold(word), day, language)
        if not near_miss and bears(day, word, language):
            continue
        before = text[max(match.start() - 32, 0) : match.start()]
        if near_miss or _TITLE.search(before) or calendar.is_name(fold(word), language.code):
            yield word
        elif language.capitalises_nouns:
            if _is_german_name(word, bool(_ARTICLE.search(before)), language):
                yield word
        elif not _OPENING.search(before) or (language.is_name(word) and (day.listed or language is not day.language)):
            yield word
    if language.code not in ("en", "de"):  # Elsewhere, weekdays and months have no capital.
        dates = (word for word in words(text) if word.islower() and calendar.is_name(fold(word), language.code))
        yield from (word for word in dates if not bears(day, word, language))
    if not text.isascii():
        yield from (name for name in uncased_names(text, language.code) if fold(name) not in day.folded_text)
        yield from calendar.other_weekdays(fold(text), day.folded_text, day.days, language.code)


def uncased_names(text: str, code: str) -> list[str]:
    """The names that can be told in a script without capitals."""
    return calendar.places(text, code) + _JAPANESE_NAME.findall(text)


def _is_near_miss(word: str, day: Evidence, language: Language) -> bool:
    """Whether a folded word is one of the day's names with another ending. Giulio is not Giulia."""
    kin = [other for other in day.written if fold(other[:3]) == word[:3] and _inflects(word, fold(other), language)]
    named = (other.istitle() and re.search(rf"[\w,] {other}\b", day.text) for other in kin)
    return word not in day.folded and bool(kin) and all(named)


def _is_german_name(word: str, after_article: bool, language: Language) -> bool:
    folded = fold(word)
    if word in calendar.place_names("de"):
        return True
    if after_article:
        likely = folded in language.names
    else:
        likely = language.is_name(word) or (not language.declines(folded) and is_in_english(word))
    return likely and not ends_compounds(word)


def bears(day: Evidence, word: str, language: Language) -> bool:
    """Whether the day, or its date, has this word in some form."""
    word = fold(word)
    if word in day.folded or word in _TITLES or (word.endswith("s") and word[:-1].upper() in day.written):
        return True
    if word in calendar.words_for(day.times, language.code):
        return True
    kin = [other for other in day.folded if other.startswith(word[:3])]
    if calendar.is_name(word, language.code):
        # "Fri" and "thurs" are short for a day, but "sat" and "sun" are words.
        short = any(word.startswith(other) and (len(other) > 3 or other.capitalize() in day.written) for other in kin)
        declined = language.code not in ("en", "de") and any(_inflects(word, other, language) for other in kin)
        return short or declined or f"{word}s" in kin or word in calendar.words_for(day.days, language.code)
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
