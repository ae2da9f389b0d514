"""Numbers, times and doses in a text that the day does not have, however either writes them."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache, partial

from unicode_rbnf import FormatPurpose

from grillo_tasks.compaction.memory import calendar
from grillo_tasks.compaction.memory.evidence import Evidence
from grillo_tasks.compaction.memory.language import Language
from grillo_tasks.compaction.memory.numerals import Number, numbers, spellings
from grillo_tasks.compaction.memory.words import fold, words

_DIGITS = re.compile(r"\d+(?:[.,]\d+)*")
_DOSE = re.compile(r"(?<![\d.,])(\d{1,9}(?:[.,]\d{1,9})?) ?(mg|mcg|μg|g|kg|ml)\b")
_COUNTER = re.compile("[人名本円銭元個个匹杯枚冊台回度歳才岁時点分秒日月年週件錠粒里合升泊軒句通キメグミ]")
_UNCOUNTED = ("二人", "2人", "1人", "1つ", "两人", "两个", "十分", "二度")
_HALF = re.compile(r"\b(?:half|halb|demie|mezza|media|meia)\b|半")
_THE = ("the ", "these ", "die ", "les ", "i ", "le ", "los ", "las ", "de ")
# These bear a number out, but claim none.
_LOOSE = {"couple": 2, "pair": 2, "twice": 2, "twins": 2, "thrice": 3, "decade": 10, "dozen": 12, "ふたり": 2}


def invented_numbers(text: str, day: Evidence, language: Language) -> Iterator[str]:
    code = language.code
    text = fold(text)
    values = cache(partial(_values, day, code))
    plain = set()
    if _DIGITS.search(text):
        plain = set(_DIGITS.findall(day.text))
        yield from _changed_doses(text, day)
        text = calendar.without_dates(text, day.days, code)
        for clock in calendar.CLOCK.finditer(text):
            hour, minute = int(clock[1]) % 12, int(clock[2])
            loosely = minute == 0 or (minute == 30 and _HALF.search(day.folded_text))  # "At seven", "half past seven".
            if (hour, minute) not in _clocks(day) and not (loosely and values() & {hour, hour + 12}):
                yield clock[0]
        text = calendar.CLOCK.sub(" ", text)
    elif code not in ("ja", "zh") and spellings(code).keys().isdisjoint(words(text)):
        return
    for number in numbers(text, code):
        written = text[number.start : number.end]
        if text[number.start : number.end + 1] in _UNCOUNTED:
            continue
        spelt = not written[0].isdigit() and (written in day.folded or _is_idiom(text, number, code))
        if not spelt and written not in plain and number.value not in values():
            yield written


def _changed_doses(text: str, day: Evidence) -> Iterator[str]:
    """The number and the unit may both be in the day, yet not together."""
    for dose in _DOSE.finditer(text):
        stated = {(amount.replace(",", "."), unit) for amount, unit in _DOSE.findall(day.folded_text)}
        said = dose[1].replace(",", "."), dose[2]
        if said not in stated and any(set(said) & set(pair) for pair in stated):
            yield dose[0]


def _is_idiom(text: str, number: Number, code: str) -> bool:
    """Whether a number word counts nothing new: "one evening", "the two of them", 十分 for "enough"."""
    value, start, end = number
    if code in ("ja", "zh"):
        return value <= 1 or not _COUNTER.match(text, end)
    return value <= 1 or (
        value == 2 and f" {text[max(start - 6, 0) : start]}".endswith(tuple(f" {the}" for the in _THE))
    )


def _clocks(day: Evidence) -> set[tuple[int, int]]:
    stated = re.findall(r"(\d\d?)[:.h時](\d\d)", day.folded_text)
    return {(at.hour % 12, at.minute) for at in day.times} | {(int(hour) % 12, int(minute)) for hour, minute in stated}


def _values(day: Evidence, code: str) -> set[Decimal | int]:
    text = day.folded_text
    values: set[Decimal | int] = {int(digits) * 1000 for digits in re.findall(r"(?<![\d.])(\d{1,3})k\b", text)}
    values.update(int(hour) % 12 for hour, _ in calendar.CLOCK.findall(text))
    values.update([30] if _HALF.search(text) else [])
    for each in {code, day.language.code}:
        others = _LOOSE | spellings(each, FormatPurpose.ORDINAL)
        values.update(others[word] for word in others.keys() & day.folded)
        values.update(number.value for number in numbers(text, each))
    return values
