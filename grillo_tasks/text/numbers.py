"""The numbers in a text, however they are written: 1,200, twelve hundred, zwölfhundert, 千二百."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from unicode_rbnf import FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from grillo_tasks.text.loading import loaded_once
from grillo_tasks.text.words import fold, words

_HAN = "〇零一二两兩三四五六七八九十廿百千万萬億亿"
_TOKEN = re.compile(
    rf"(?P<digits>\d{{1,3}}(?:[,.' ]\d{{3}})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)?)|(?P<han>[{_HAN}])|[^\W\d_{_HAN}]+"
)
_GROUPING = re.compile(r"[,.' ](?=\d{3}(?!\d))")
_SCALES = (100, 1000, 10**4, 10**6, 10**8, 10**9)
_JOINERS = ("", "-", "and", "und", "et", "y", "e")
_LOOSE = {"couple": 2, "pair": 2, "twice": 2, "twins": 2, "decade": 10, "dozen": 12, "zweit": 2, "dritt": 3}
_HALF = re.compile(r"\b(?:half|halb|demie?|mezz[ao]|medi[ao]|mei[ao])\b|半")
_HOUR = re.compile(r"(\d\d?)(?=:\d\d| ?pm\b)")
_SHORT_SCALES = {"k": 10**3, "grand": 10**3, "m": 10**6, "mil": 10**6, "mln": 10**6, "b": 10**9, "bn": 10**9}
_SHORT_AMOUNT = re.compile(rf"(?<![\d.])(\d{{1,3}}(?:\.\d\d?)?) ?({'|'.join(_SHORT_SCALES)})\b")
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
_CLDR = {"nb": "no", "sh": "hr"}


class Number(NamedTuple):
    value: Decimal
    start: int
    end: int


@loaded_once()
def spellings(code: str, purpose: FormatPurpose = FormatPurpose.CARDINAL) -> dict[str, int]:
    """Folded number words and their values, from CLDR's rules for spelling numbers out."""
    code = _CLDR.get(code, code)
    if code not in RbnfEngine.get_supported_languages():
        return {}
    engine, table = RbnfEngine.for_language(code), dict[str, int]()
    cardinal = purpose is FormatPurpose.CARDINAL
    for value in (*range(1000), *range(1000, 100_000, 1000), 10**6, 10**9) if cardinal else range(1, 32):
        with suppress(RbnfError, ValueError):
            for text in engine.format_number(value, purpose).text_by_ruleset.values():
                *before, last = fold(text).replace("-", " ").split() or [""]
                if not before or value in _SCALES:
                    table.setdefault(last, value)
    if cardinal and code == "de":
        table |= {"hundert": 100, "tausend": 1000}
        table |= {f"{word}mal": value for word, value in table.items() if value < 100}
    return table


def _digits(text: str) -> Decimal:
    if not text.startswith("0"):
        text = _GROUPING.sub("", text)
    whole, _, fraction = re.sub("[,' ]", ".", text).partition(".")
    return Decimal(f"{whole}.{fraction.replace('.', '')}"[:100].rstrip("."))


def numbers(text: str, code: str) -> Iterator[Number]:
    """Each number in a folded text. Neighbours that make one number, such as "two hundred and 5", come as one."""
    table = spellings(code)
    parts: list[Decimal] = []
    start = end = 0
    for token in _TOKEN.finditer(text):
        if token["digits"]:
            value = _digits(token[0])
        elif token["han"]:
            value = Decimal(int(unicodedata.numeric(token[0], 2)))
        elif token[0] in table:
            value = Decimal(table[token[0]])
        else:
            continue
        near = parts and token.start() - end <= 5 and text[end : token.start()].strip(" ") in _JOINERS
        scales = not token["digits"] and (value in _SCALES or (token["han"] and value == 10))
        if near and scales and parts[-1] < value and token.start() - end <= 1:
            parts = [part for part in parts if part >= value] + [sum(part for part in parts if part < value) * value]
        elif near and not text[end - 1].isdigit() and parts[-1] >= 10 and _fills(parts[-1], value):
            parts.append(value)
        else:
            if parts:
                yield Number(sum(parts, Decimal()), start, end)
            parts, start = [value], token.start()
        end = token.end()
    if parts:
        yield Number(sum(parts, Decimal()), start, end)


def values_in(text: str, code: str) -> set[Decimal]:
    """Every value that a folded text bears out, however loosely: 3 for "third", 12 for "a dozen", 3 for "15:00"."""
    values = {number.value for number in numbers(text, code)}
    if _HALF.search(text):  # "26 and a half", "half past seven".
        values |= {Decimal(30), Decimal("0.5"), *(value + Decimal("0.5") for value in values)}
    loose = _LOOSE | spellings(code, FormatPurpose.ORDINAL)
    others = [loose[word] for word in loose.keys() & words(text)]
    others += (int(digits) for digits in re.findall(r"\d{1,9}", text))  # The parts of "4.3.2026".
    others += ((int(hour) + 12) % 24 for hour in _HOUR.findall(text))
    values.update(_digits(digits) * _SHORT_SCALES[scale] for digits, scale in _SHORT_AMOUNT.findall(text))
    return values.union(map(Decimal, others))


def doses(folded: str) -> set[tuple[str, str]]:
    """Each amount and unit in a folded text, in one spelling."""
    return {(dose[1].replace(",", "."), dose.lastgroup or "") for dose in _DOSE.finditer(folded)}


def _fills(round_number: Decimal, value: Decimal) -> bool:
    """Whether the value fits in the other's trailing zeros, as five does after twenty."""
    return str(int(round_number)).endswith("0" * len(str(int(value))))
