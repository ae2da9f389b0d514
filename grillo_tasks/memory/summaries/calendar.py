"""The words and numbers by which a summary may give its day's date. The names are CLDR's."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache

from babel import Locale

from grillo_tasks.text.words import fold

_DAYS_AWAY = {
    -1: re.compile("yesterday|last night|gestern|hier|ieri|ayer|ontem|gisteren|вчера|昨[日夜晩天]|きのう|어제"),
    1: re.compile("tomorrow|morgen|demain|domani|manana|amanha|завтра|明[日天]|あした|내일"),
}


def days_meant(times: Sequence[datetime], folded_text: str) -> list[datetime]:
    """These times, and the days before or after them if the text speaks of yesterday or tomorrow."""
    steps = [0, *(step for step, word in _DAYS_AWAY.items() if word.search(folded_text))]
    return [at + timedelta(days=step) for at in times for step in steps]


def date_words(times: Sequence[datetime], code: str) -> set[str]:
    """The folded names of these dates' months and weekdays, whole and short."""
    keys = {key for at in times for key in (("month", at.month), ("weekday", at.weekday()))}
    return {name for key in keys for width in ("wide", "abbreviated") for name in _names(code, width)[key]}


def date_numbers(times: Sequence[datetime]) -> set[int]:
    return {part for at in times for part in (at.year, at.month, at.day, at.hour, at.hour % 12 or 12, at.minute)}


@cache
def names(code: str) -> frozenset[str]:
    """The folded names of all months and weekdays."""
    return frozenset().union(*_names(code, "wide").values())


@cache
def _names(code: str, width: str) -> dict[tuple[str, int], set[str]]:
    locale = Locale.parse(code)
    return {
        (kind, number): {fold(forms[context][width][number]).rstrip(".") for context in ("format", "stand-alone")}
        for kind, forms in (("month", locale.months), ("weekday", locale.days))
        for number in forms["format"][width]
    }
