"""Dates as people and spreadsheets write them. One that could be read two ways is never guessed."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cache

from babel.dates import get_month_names
from dateutil import parser

from grillo_tasks.operations.readers.source import DateOrder, Source, Unreadable

_YEAR_FIRST = re.compile(r"(\d{4})[-/._年년] ?(\d\d?)[-/._月월] ?(\d\d?)(?!\d)[日일.]?")
_YEAR_LAST = re.compile(r"(?<![\d:])(\d\d?)([-/._]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_MONTH_LANGUAGES = ("de", "es", "fr", "it", "nl", "pl", "pt", "ru", "sv", "tr", "uk")
_MAX_CHARS = 80


class NoDate(Unreadable):
    def __init__(self) -> None:
        super().__init__("is not a whole date, such as 2026-03-31, 31.03.2026 14:02 or 31 March 2026")


class Dates:
    """Reads one file's dates. `all_dates` goes through the file afresh, if its other dates must settle an order."""

    def __init__(self, source: Source, all_dates: Callable[[Source], Iterable[object]]) -> None:
        self._source, self._all_dates, self._order = source, all_dates, source.order

    def read(self, value: object) -> date | datetime:
        """A day, or a time that has a zone only if one was written."""
        written = self._parse(" ".join(str(value).split()))
        if not 1000 <= written.year <= 9000:
            raise Unreadable("is not between the years 1000 and 9000")
        return written

    def _parse(self, text: str) -> date | datetime:
        if len(text) > _MAX_CHARS:
            raise NoDate
        if re.fullmatch(r"\d+([.,]\d+)?", text) and not re.fullmatch(r"\d{8}", text):
            return _from_number(float(text.replace(",", ".")))
        if found := _YEAR_FIRST.search(text) or _YEAR_LAST.search(text):
            try:
                text = _with_iso_day(found, *found.groups()) if found.re is _YEAR_FIRST else self._year_last(found)
            except Unreadable:
                # This raises NoDate if no day would make a date of the text, as with "Python 3.13.11".
                _from_words(_with_iso_day(found, "2000", "1", "1"))
                raise
        # Python alone would take the week 2026-W13 for its Monday, and the time 14.02 for a moment after 14:00.
        if _PLAIN_ISO.fullmatch(text):
            with suppress(ValueError):
                return (date if len(text) <= 10 else datetime).fromisoformat(text)
        return _from_words(text)

    def _year_last(self, found: re.Match[str]) -> str:
        first, separator, second, year = found.groups()
        if len(year) == 2:
            if not self._source.order:
                raise _two_ways(found[0])
            year = str(datetime.strptime(year, "%y").replace(tzinfo=UTC).year)
        # Everyone who writes dots puts the day first.
        order = self._source.order or (DateOrder.DAY_FIRST if separator == "." else _order_of(found))
        if not order and int(first) != int(second):
            order = self._order = self._order or self._order_of_file(found[0])
        day, month = (second, first) if order == DateOrder.MONTH_FIRST else (first, second)
        return _with_iso_day(found, year, month, day)

    def _order_of_file(self, written: str) -> DateOrder:
        orders = set()
        with suppress(Unreadable):  # The reading itself names a later fault, when it gets there.
            for value in self._all_dates(Source(self._source.path, self._source.zone)):
                found = _YEAR_LAST.search(str(value)[:_MAX_CHARS])
                if found and found[2] != "." and len(found[4]) == 4 and (order := _order_of(found)):
                    orders.add(order)
        if len(orders) != 1:
            raise _two_ways(written)
        self._source.remark(f"Dates such as {written} were read {min(orders)}, as the other dates are written.")
        return min(orders)


def _order_of(found: re.Match[str]) -> DateOrder | None:
    return DateOrder.DAY_FIRST if int(found[1]) > 12 else DateOrder.MONTH_FIRST if int(found[3]) > 12 else None


def _two_ways(written: str) -> Unreadable:
    return Unreadable(
        f"{written} is ambiguous: it could be read two ways. "
        "Give --dates day-first or --dates month-first, or write it as 2026-03-31"
    )


def _with_iso_day(found: re.Match[str], year: str, month: str, day: str) -> str:
    try:
        iso = date(int(year), int(month), int(day)).isoformat()
    except ValueError:
        raise Unreadable(f"{found[0]} is no day of the calendar") from None
    return found.string[: found.start()] + iso + found.string[found.end() :]


def _from_number(number: float) -> datetime:
    """Unix time, in seconds or milliseconds."""
    if number < 1e8:
        raise Unreadable("is a number, perhaps a spreadsheet's count of days; format the column as dates")
    if 2e10 < number < 1e12 or number >= 1e13:  # Such as 202603311402, which as milliseconds would fall in 1976.
        raise NoDate
    return datetime.fromtimestamp(number / 1000 if number > 2e10 else number, UTC)


def _from_words(text: str) -> date | datetime:
    # To dateutil, as to POSIX, GMT+1 is an hour behind. To everyone else it is ahead.
    text = re.sub(r"(?:GMT|UTC) ?([+-][\d:]+)( \(.*\))?", r" \1", text)
    # A part that the text lacks is taken from the default, so two defaults show which parts it has.
    defaults = datetime.fromisoformat("2000-01-01T00:00"), datetime.fromisoformat("2004-03-02T01:00")
    try:
        one, other = (_parser().parse(text, default, tzinfos=_zone) for default in defaults)
    except Unreadable:
        raise
    except ValueError, ArithmeticError:
        raise NoDate from None
    if one.date() != other.date() or str(one.year) not in text:
        raise NoDate
    return one if one.hour == other.hour else one.date()


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is None and name:
        raise Unreadable(f"the zone {name} could be read two ways; write its offset, such as +01:00")
    return None if offset is None else timezone(timedelta(seconds=offset))


@cache
def _parser() -> parser.parser:
    names = [get_month_names("wide", locale=language) for language in _MONTH_LANGUAGES]

    class Words(parser.parserinfo):
        JUMP = [*parser.parserinfo.JUMP, "de", "г", "um"]  # noqa: RUF012
        MONTHS = [  # noqa: RUF012
            (*english, *(months[number] for months in names))
            for number, english in enumerate(parser.parserinfo.MONTHS, 1)
        ]

    return parser.parser(Words())
