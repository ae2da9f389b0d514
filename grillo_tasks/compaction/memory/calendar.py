"""A day's own date and time, in the ways that a summary may write them. The names are CLDR's."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache

from babel import Locale
from babel.core import get_global

from grillo_tasks.compaction.memory.words import fold

CLOCK = re.compile(r"(?<![\d:])([012]?\d):([0-5]\d)(?::\d\d)?(?!\d)")
_NUMERIC_DATE = re.compile(r"(?<![\d.,])\d{1,4}(?:[-/]\d\d?(?:[-/]\d{1,4})?|\.\d\d?\.\d{0,4})(?!\d)")
_DAY = re.compile(r"(?<![\d.,:])\d{1,4}(?![.,:]?\d)")
_ORDINAL = re.compile(r"st\b|nd\b|rd\b|th\b|日|일|号")
_HOUR = re.compile(r" ?(?:[ap]\.?m\b|o.clock|uhr|h\b|時|点|시)")
_NEIGHBOUR = re.compile(r"(?:\.|er|st|nd|rd|th)? (?:of |de |di )?(\w+)")
_NEXT_DOOR = {
    -1: re.compile(
        r"\b(?:yesterday|last night|gestern|hier|ieri|ayer|ontem|gisteren|вчера)\b|昨[日夜晩天]|きのう|어제", re.I
    ),
    1: re.compile(r"\b(?:tomorrow|morgen|demain|domani|mañana|amanhã|завтра)\b|明[日天]|あした|내일", re.I),
}
_CLOCK_WORDS = ("am", "pm", "uhr")


@cache
def _locale(code: str) -> Locale:
    return Locale.parse({"sh": "hr"}.get(code, code))


@cache
def _names(code: str, widths: tuple[str, ...] = ("wide", "abbreviated")) -> dict[tuple[str, int], set[str]]:
    """The folded names of each month (1 to 12) and weekday (Monday is 0)."""
    names: dict[tuple[str, int], set[str]] = {}
    for kind, contexts in (("month", _locale(code).months), ("weekday", _locale(code).days)):
        for context in ("format", "stand-alone"):
            for width in widths:
                for number, name in contexts[context][width].items():
                    names.setdefault((kind, number), set()).add(fold(name).rstrip("."))
    return names


def is_name(word: str, code: str) -> bool:
    """Whether a folded word names a month or a weekday."""
    return word in _full_names(code)


@cache
def _full_names(code: str) -> frozenset[str]:
    return frozenset().union(*_names(code, ("wide",)).values())


def days_meant(times: Sequence[datetime], text: str) -> list[datetime]:
    """These times, and the days before or after them if the text speaks of yesterday or tomorrow."""
    steps = [0, *(step for step, said in _NEXT_DOOR.items() if said.search(text))]
    return [at + timedelta(days=step) for at in times for step in steps]


def words_for(times: Sequence[datetime], code: str) -> set[str]:
    """The folded words that these dates bear out."""
    keys = {key for at in times for key in (("month", at.month), ("weekday", at.weekday()))}
    return {name for key in keys for name in _names(code)[key]}.union(_CLOCK_WORDS)


def without_dates(text: str, times: Sequence[datetime], code: str) -> str:
    """A folded text less its mentions of these dates. On the 25th, "25 May" goes, but "25 euros" stays."""
    dates = {(at.year, at.month, at.day) for at in times}
    hours = {hour for at in times for hour in (at.hour, at.hour % 12 or 12)}

    def numeric(match: re.Match[str]) -> str:
        parts = sorted(map(int, re.findall(r"\d+", match[0])))
        own = any(parts in map(sorted, ((y, m, d), (y % 100, m, d), (m, d))) for y, m, d in dates)
        return " " if own else match[0]

    def single(match: re.Match[str]) -> str:
        value, (start, end) = int(match[0]), match.span()
        following = _NEIGHBOUR.match(text, end)
        around = {following[1] if following else "", *text[max(start - 16, 0) : start].replace(".", "").split()[-2:]}
        # "The 4th" is this day's date, unless another month stands beside it.
        ordinal = _ORDINAL.match(text, end) and not any(around & _names(code)["month", each] for each in range(1, 13))
        for year, month, day in dates:
            dated = value == day and (ordinal or around & _names(code)["month", month])
            if dated or value == year or (value == month and text.startswith(("月", "월"), end)):
                return " "
        return " " if value in hours and _HOUR.match(text, end) else match[0]

    text = _NUMERIC_DATE.sub(numeric, text)
    return _DAY.sub(single, text)


def place_names(code: str) -> set[str]:
    """Countries, and the cities that time zones are named for."""
    locale = _locale(code)
    countries = {name for key, name in locale.territories.items() if key.isalpha()}
    # A locale lists only the cities that it spells its own way.
    zones = (re.fullmatch(r"(?:Africa|America|Asia|Europe)/(\w+)", zone) for zone in get_global("zone_territories"))
    usual = {zone[1].replace("_", " ") for zone in zones if zone}
    return countries | usual | {zone["city"] for zone in locale.time_zones.values() if "city" in zone}


def places(text: str, code: str) -> list[str]:
    """The countries and large cities named in a text whose script has no capitals to give them away."""
    pattern = _places(code)
    return pattern.findall(text) if pattern else []


@cache
def _places(code: str) -> re.Pattern[str] | None:
    if code not in ("ja", "zh", "ko", "ar", "fa", "ur", "he", "hi", "bn", "ta"):
        return None
    names = place_names(code)
    # Shorter names are everyday words too, or parts of them.
    shortest = 2 if code in ("ja", "zh") else 4
    listed = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True) if len(name) >= shortest)
    return re.compile(rf"(?<![ァ-ー])(?:{listed})(?![ァ-ー])" if shortest == 2 else rf"\b(?:{listed})\b")
