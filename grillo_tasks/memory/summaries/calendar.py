"""A day's own date and time, in the ways that a summary may write them. The names are CLDR's."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache

from babel import Locale
from babel.core import get_global

from grillo_tasks.text.words import fold

CASELESS = ("ja", "zh", "ko", "ar", "fa", "ur", "he", "hi", "bn", "ta")
CLOCK = re.compile(r"(?<![\d:])([012]?\d):([0-5]\d)(?::\d\d)?(?!\d)")
_NUMERIC_DATE = re.compile(r"(?<![\d.,])\d{1,4}(?:[-/]\d\d?(?:[-/]\d{1,4})?|\.\d\d?\.\d{0,4})(?!\d)")
_DAY = re.compile(r"(?<![\d.,:])\d{1,4}(?![.,:]?\d)")
_ORDINAL = re.compile(r"st\b|nd\b|rd\b|th\b|日|일|号")
_HOUR = re.compile(r" ?(?:[ap]\.?m\b|o.clock|uhr|h\b|時|点|시)")
_NEIGHBOUR = re.compile(r"(?:\.|er|st|nd|rd|th)? (?:of |de |di )?(\w+)")
# Whole folded words, then what is looked for anywhere in the text.
_NEXT_DOOR = {
    -1: ("yesterday gestern hier ieri ayer ontem gisteren вчера", "ast night|昨日|昨夜|昨晩|昨天|きのう|어제"),
    1: ("tomorrow morgen demain domani manana amanha завтра", "明日|明天|あした|내일"),
}
# Japan's prefectures and largest cities, less those that are words too. Babel has nothing below a country.
_JAPAN = (
    "北海道 青森 岩手 宮城 秋田 山形 福島 茨城 栃木 群馬 埼玉 千葉 神奈川 新潟 富山 石川 福井 山梨 長野 岐阜 静岡 愛知 "
    "滋賀 京都 大阪 兵庫 奈良 和歌山 鳥取 島根 岡山 広島 山口 徳島 香川 愛媛 高知 福岡 佐賀 長崎 熊本 宮崎 鹿児島 沖縄 "
    "札幌 仙台 横浜 川崎 名古屋 神戸"
)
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


def other_weekdays(text: str, source: str, times: Sequence[datetime], code: str) -> list[str]:
    """In Japanese, Chinese or Korean, the weekdays of a folded text that neither its source nor these dates have."""
    found = []
    for weekday in set(range(7)) - {at.weekday() for at in times} if code in ("ja", "zh", "ko") else ():
        forms = [name.replace("曜日", "曜") for name in sorted(_names(code)["weekday", weekday]) if len(name) > 1]
        if not any(form in source for form in forms):
            found += [form for form in forms if form in text]
    return found


def days_meant(times: Sequence[datetime], text: str, folded_words: set[str]) -> list[datetime]:
    """These times, and the days before or after them if the text speaks of yesterday or tomorrow."""
    steps = [0]
    for step, (whole, anywhere) in _NEXT_DOOR.items():
        if not folded_words.isdisjoint(whole.split()) or any(sign in text for sign in anywhere.split("|")):
            steps.append(step)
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


@cache
def place_names(code: str) -> set[str]:
    """Countries, and the cities that time zones are named for."""
    locale = _locale(code)
    countries = {name for key, name in locale.territories.items() if key.isalpha()}
    # A locale lists only the cities that it spells its own way.
    zones = (re.fullmatch(r"(?:Africa|America|Asia|Europe)/(\w+)", zone) for zone in get_global("zone_territories"))
    usual = {zone[1].replace("_", " ") for zone in zones if zone}
    usual.update(_JAPAN.split() if code == "ja" else ())
    return countries | usual | {zone["city"] for zone in locale.time_zones.values() if "city" in zone}


def places(text: str, code: str) -> list[str]:
    """The countries and large cities named in a text whose script has no capitals to give them away."""
    pattern = _places(code)
    return pattern.findall(text) if pattern else []


@cache
def _places(code: str) -> re.Pattern[str] | None:
    if code not in CASELESS:
        return None
    names = place_names(code)
    # Shorter names are everyday words too, or parts of them.
    shortest = 2 if code in ("ja", "zh") else 4
    listed = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True) if len(name) >= shortest)
    # Few places in a text can start a name, and only there are the hundreds of names tried.
    listed = f"(?=[{re.escape(''.join(sorted({name[0] for name in names})))}])(?:{listed})"
    return re.compile(rf"(?<![ァ-ー]){listed}(?![ァ-ー])" if shortest == 2 else rf"\b{listed}\b")
