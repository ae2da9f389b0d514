"""Numbers, times and doses in a text that the day does not have, however either writes them."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from decimal import Decimal
from functools import cached_property

from unicode_rbnf import FormatPurpose

from grillo_tasks.memory.summaries import calendar
from grillo_tasks.text.numbers import Number, numbers, spellings
from grillo_tasks.text.words import fold, words

_DIGITS = re.compile(r"\d+(?:[.,]\d+)*")
_UNITS = {
    "mg": r"mg|mill?igram[a-z]*|мг|ミリク.?ラム|毫克",
    "mcg": r"mcg|μg|mi[ck]rogram[a-z]*",
    "ml": r"ml|mill?ilit[a-z]*|мл|毫升",
    "iu": r"iu",
    "g": r"g|gramm?[eios]{0,2}",
    "kg": r"kg|kilos?|kilogram[a-z]*",
}
_DOSE = re.compile(
    r"(?<![\d.,])(\d{1,9}(?:[.,]\d{1,9})?)[ -]?"
    rf"(?:{'|'.join(f'(?P<{unit}>{forms})' for unit, forms in _UNITS.items())})(?![a-z])"
)
_PEOPLE = re.compile(r" (?:friends|people|freunde\w*|amic\w+|amie?s|amig\w+|person\w+|vrienden|друз\w+)\b")
_TIMES = re.compile(r"(?<=mal)| ?(?:x|mal|times|volte|fois|veces|vezes|keer|раза?)\b|[回次]")
_COUNTER = re.compile("[人名本円銭元個个匹杯枚冊台回度歳才岁時点分秒日月年週件錠粒里合升泊軒句通キメグミ]")
_UNCOUNTED = ("二人", "2人", "1人", "1つ", "两人", "两个", "十分", "二度")
_HALF = re.compile(r"\b(?:half|halb|demie|mezza|media|meia)\b|半")
_THE = ("the ", "these ", "die ", "les ", "i ", "le ", "los ", "las ", "de ")
# These bear a number out, but claim none.
_LOOSE = {"couple": 2, "pair": 2, "twice": 2, "twins": 2, "thrice": 3, "decade": 10, "dozen": 12, "ふたり": 2}
_LOOSE |= {"zweit": 2, "dritt": 3, "viert": 4}


def doses(text: str) -> dict[tuple[str, str], str]:
    """Each amount and unit in a folded text, in one spelling, and how the text writes it."""
    return {(dose[1].replace(",", "."), dose.lastgroup or ""): dose[0] for dose in _DOSE.finditer(text)}


class Figures:
    """A day's numbers. `days` are the dates that a summary may name, `code` its language; `names` counts names."""

    def __init__(
        self, text: str, folded_words: set[str], days: list[datetime], code: str, names: Callable[[], int]
    ) -> None:
        self._source = text
        self._words = folded_words
        self._days = days
        self._code = code
        self._names = names
        self._values_by_code: dict[str, set[Decimal | int]] = {}

    def invented(self, text: str, code: str) -> Iterator[str]:
        """What a text in this language counts, times or doses, and the day does not."""
        text = fold(text)
        if _DIGITS.search(text):
            yield from self._changed_doses(text)
            text = calendar.without_dates(text, self._days, code)
            clocks = calendar.CLOCK.finditer(text)
            yield from (clock[0] for clock in clocks if not self._has_clock(int(clock[1]) % 12, int(clock[2])))
            text = calendar.CLOCK.sub(" ", text)
        elif code not in ("ja", "zh") and spellings(code).keys().isdisjoint(words(text)):
            return
        for number in numbers(text, code):
            written = text[number.start : number.end]
            if text[number.start : number.end + 1] in _UNCOUNTED:
                continue
            if number.value > 1 and _TIMES.match(text, number.end) and self._times and number.value not in self._times:
                yield written  # "Three times a day" for "twice a day", although the day has some other three.
                continue
            if written[0].isdigit() and written in self._digits:
                continue
            if not written[0].isdigit() and (written in self._words or _is_idiom(text, number, code)):
                continue
            if _PEOPLE.match(text, number.end) and number.value <= min(self._names(), 5):
                continue  # "Three friends" counts those whom the day names.
            if number.value not in self._values(self._code) and number.value not in self._values(code):
                yield written

    def _changed_doses(self, text: str) -> Iterator[str]:
        """The number and the unit may both be in the day, yet not together."""
        for said, written in doses(text).items():
            if said not in self._doses and any(set(said) & set(pair) for pair in self._doses):
                yield written

    def _has_clock(self, hour: int, minute: int) -> bool:
        if any((hour, minute) == (at.hour % 12, at.minute) for at in self._days) or (hour, minute) in self._clocks:
            return True
        loosely = minute == 0 or (minute == 30 and self._has_half)  # "At seven", "half past seven".
        return loosely and not self._values(self._code).isdisjoint((hour, hour + 12))

    def _values(self, code: str) -> set[Decimal | int]:
        if code not in self._values_by_code:
            others = _LOOSE | spellings(code, FormatPurpose.ORDINAL)
            self._values_by_code[code] = {
                *(number.value for number in numbers(self._text, code)),
                *(others[word] for word in others.keys() & self._words),
                *(int(digits) * 1000 for digits in re.findall(r"(?<![\d.])(\d{1,3})k\b", self._text)),
                *(int(hour) % 12 for hour, _ in calendar.CLOCK.findall(self._text)),
                *([30] if self._has_half else []),
            }
        return self._values_by_code[code]

    @cached_property
    def _text(self) -> str:
        return fold(self._source)

    @cached_property
    def _digits(self) -> set[str]:
        return set(_DIGITS.findall(self._source))

    @cached_property
    def _doses(self) -> set[tuple[str, str]]:
        return set(doses(self._text))

    @cached_property
    def _times(self) -> set[Decimal | int]:
        counted = (number.value for number in numbers(self._text, self._code) if _TIMES.match(self._text, number.end))
        loose = (_LOOSE[word] for word in self._words & {"twice", "thrice"})
        return {*(value for value in counted if value > 1), *loose}

    @cached_property
    def _clocks(self) -> set[tuple[int, int]]:
        return {(int(hour) % 12, int(minute)) for hour, minute in re.findall(r"(\d\d?)[:.h時](\d\d)", self._text)}

    @cached_property
    def _has_half(self) -> bool:
        return bool(_HALF.search(self._text))


def _is_idiom(text: str, number: Number, code: str) -> bool:
    """Whether a number word counts nothing new: "one evening", "the two of them", 十分 for "enough"."""
    value, start, end = number
    if code in ("ja", "zh"):
        return value <= 1 or not _COUNTER.match(text, end)
    return value <= 1 or (
        value == 2 and f" {text[max(start - 6, 0) : start]}".endswith(tuple(f" {the}" for the in _THE))
    )
