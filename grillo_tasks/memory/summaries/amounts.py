"""Numbers and doses in a sentence that the day does not have, however either writes them."""

import re
from collections.abc import Iterator

from grillo_tasks.memory.summaries import calendar
from grillo_tasks.memory.summaries.evidence import Evidence
from grillo_tasks.text.numbers import numbers
from grillo_tasks.text.words import fold, words

_UNITS = {
    "mg": r"mg|mill?igram[a-z]*|мг|ミリク.?ラム|毫克",
    "mcg": r"mcg|μg|mi[ck]rogram[a-z]*",
    "ml": r"ml|mill?ilit[a-z]*|мл|毫升",
    "iu": r"iu",
    "g": r"g|gramm?[eios]{0,2}",
}
_DOSE = re.compile(
    r"(?<![\d.,])(\d{1,9}(?:[.,]\d{1,9})?)[ -]?"
    rf"(?:{'|'.join(f'(?P<{unit}>{forms})' for unit, forms in _UNITS.items())})(?![a-z])"
)
_DOTTED_DATE = re.compile(r"\b(\d\d?)\.(\d\d?)\.")
_DATE_OR_TIME = re.compile(r"\d[-/:]\d|\d(?:st|nd|rd|th)\b|\d ?(?:[ap]\.?m\b|uhr|[日月時点号일월시])")
_COUNTS_NOTHING_NEW = re.compile(
    r"(?:\b(?:the|these|die|les|los|las) (?:two|zwei|deux|dos)\b|\b(?:two|three|four) (?:friends|people|colleagues)\b)"
)
# A Han numeral is often part of a word, as in 十分 for "enough". Before one of these it counts something.
_HAN_COUNT = re.compile("[名本円銭元匹杯枚冊台回歳才岁時点秒日月年週件錠粒里泊軒]")


def doses(folded: str) -> set[tuple[str, str]]:
    """Each amount and unit in a folded text, in one spelling."""
    return {(dose[1].replace(",", "."), dose.lastgroup or "") for dose in _DOSE.finditer(folded)}


def invented_amounts(sentence: str, day: Evidence) -> Iterator[str]:
    """What a sentence counts or doses, and the day does not."""
    code = day.vocabulary.code
    text = _DOTTED_DATE.sub(r"\1/\2/", _COUNTS_NOTHING_NEW.sub(" ", fold(sentence)))
    # The number and the unit may both be in the day, yet not together.
    if (said := doses(text)) and (given := doses(day.folded_text)):
        yield from (" ".join(dose) for dose in said - given if any(set(dose) & set(other) for other in given))
    for value, start, end in numbers(text, code):
        written = text[start:end]
        in_words = not written[0].isdigit()
        if written in day.folded_words or (value <= 1 and (in_words or not value)):
            continue
        if in_words and code in ("ja", "zh") and not _HAN_COUNT.match(text, end):
            continue
        dated = _DATE_OR_TIME.search(text) or not calendar.names(code).isdisjoint(words(text))
        if not (dated and not in_words and value in calendar.date_numbers(day.days)) and value not in day.values:
            yield written
