"""Numbers and doses in a sentence that the day does not have, however either writes them."""

import re
from collections.abc import Iterator

from grillo_tasks.memory.summaries import calendar
from grillo_tasks.memory.summaries.evidence import Evidence
from grillo_tasks.text.numbers import doses, numbers
from grillo_tasks.text.words import fold, words

_DOTTED_DATE = re.compile(r"\b(\d\d?)\.(\d\d?)\.")
_DATE_OR_TIME = re.compile(r"\d[-/:]\d|\d(?:st|nd|rd|th)\b|\d ?(?:[ap]\.?m\b|uhr|[日月時点号일월시])")
_COUNTS_NOTHING_NEW = re.compile(
    r"(?:\b(?:the|these|die|les|los|las) (?:two|zwei|deux|dos)\b|\b(?:two|three|four) (?:friends|people|colleagues)\b)"
)
# A Han numeral is often part of a word, as in 十分 for "enough". Before one of these it counts something.
_HAN_COUNT = re.compile("[名本円銭元匹杯枚冊台回歳才岁時点秒日月年週件錠粒里泊軒]")


def invented_amounts(sentence: str, day: Evidence) -> Iterator[str]:
    """What a sentence counts or doses, and the day does not."""
    code = day.vocabulary.code
    text = _DOTTED_DATE.sub(r"\1/\2/", _COUNTS_NOTHING_NEW.sub(" ", fold(sentence)))
    # The number and the unit may both be in the day, yet not together.
    for amount, unit in doses(text):
        if (amount, unit) not in day.doses and any(amount in dose or unit in dose for dose in day.doses):
            yield f"{amount} {unit}"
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
