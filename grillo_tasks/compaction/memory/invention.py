"""What a text says that the day does not bear out: names, numbers, and the language itself."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from os.path import commonpath

import regex
from rapidfuzz import fuzz, process
from unicode_rbnf import FormatPurpose

from grillo_tasks.compaction.memory import calendar
from grillo_tasks.compaction.memory.day import Entry
from grillo_tasks.compaction.memory.language import language_of, votes
from grillo_tasks.compaction.memory.numerals import LOOSE, numbers, spellings
from grillo_tasks.compaction.memory.words import fold, words

_CAPITALISED = regex.compile(r"(?<![\p{Lu}\p{Ll}\p{M}\d])\p{Lu}[\p{Lu}\p{Ll}\p{M}]+")
_OPENING = re.compile(r"(?:^|[.!?…:\n。！？\"“„«‘(—]|\s['-])[\W_]*$")
_TITLE = re.compile(r"\b(?:Mrs?|Ms|Dr|St|Prof|Herrn?|Frau|Frl|Fräulein)\.? $")
_TITLES = frozenset(("mr", "mrs", "ms", "dr"))
_ARTICLE = re.compile(
    r"\b(?:d(?:er|ie|as|em|en|es)|(?:k|m|s)?ein\w{0,2}|ihr\w{0,2}|[aiu]m|[ai]ns|zu[mr]|beim|vom) $", re.I
)
_ENGLISH_ENDING = re.compile(r"(?:[aeoy]|ie)?(?:s|d|i?ans?|ns?|ese|ish|ing|ers?)?")
_JAPANESE_NAME = regex.compile(
    r"(\p{Han}{2,4}|[\p{Katakana}ー]{2,})(?=さん|くん|ちゃん)|(\p{Han}{2,3})(?=[氏君様県市駅]|先生)|([\p{Katakana}ー]{3,})"
)
_COUNTER = re.compile("[人名本円銭元個个匹杯枚冊台回度歳才岁時点分秒日月年週件錠粒里合升泊軒句通キメグミ]")
_SCRIPTS = {
    name: regex.compile(rf"\p{{{name}}}+")
    for name in words("Latin Cyrillic Greek Arabic Hebrew Han Hiragana Hangul Thai Devanagari Bengali Tamil")
}


class Evidence:
    """A day, ready to check texts against. Whatever is costly is worked out only when a text calls for it."""

    def __init__(self, entries: Sequence[Entry], author: str) -> None:
        self.times = [entry.at for entry in entries]
        self.text = "\n".join([author, *(text for entry in entries for text in (entry.content, entry.thought))])
        self.written = set(words(self.text))
        self.folded = set(map(fold, self.written))
        self.votes = votes(self.written)
        self.language = language_of(self.votes)

    def changes_language(self, text: str) -> bool:
        """Whether the text is in a script or a language that the day has next to none of."""
        if not (text.isascii() and self.text.isascii()):
            script, letters = max(((name, _letters(name, text)) for name in _SCRIPTS), key=lambda pair: pair[1])
            sample = self.text[:: len(self.text) // 400 + 1]
            if letters * 3 > len(text) and _letters(script, sample) * 12 < len(sample):
                return True
            if script in ("Han", "Hiragana"):  # Japanese has kana, and Chinese has none.
                kana, days = _letters("Hiragana", text), _letters("Hiragana", sample)
                return (kana > 4 and not days) or (not kana and letters > 20 and days * 5 > len(sample))
        tally = votes(words(text))
        code = language_of(tally).code if not tally else max(tally, key=tally.__getitem__)
        own = self.language.code
        return tally[code] >= 2 * tally[own] + 2 and self.votes[code] * 2 < self.votes[own] and self.votes[own] >= 5

    def inventions(self, text: str) -> list[str]:
        """The names and numbers in the text that the day lacks."""
        return list(dict.fromkeys([*self._names(text), *self._numbers(text)]))

    def bears_label(self, label: str) -> bool:
        """Whether a tag or a feeling is free of inventions. Labels are often in lower case, names included."""
        strangers = [word for word in words(label) if word.isalpha() and not self._bears(word)]
        return not any(map(self.language.is_name, strangers)) and not self.inventions(label.capitalize())

    def _names(self, text: str) -> Iterator[str]:
        for match in _CAPITALISED.finditer(text):
            word = match[0]
            if word in self.written or self._bears(word):
                continue
            before = text[max(match.start() - 12, 0) : match.start()]
            if _TITLE.search(before) or calendar.is_name(fold(word), self.language.code):
                yield word
            elif self.language.capitalises_nouns:
                if self.language.is_name(word) and not _ARTICLE.search(before):
                    yield word
            elif not _OPENING.search(before) or (self._listed and self.language.is_name(word)):
                yield word
        if not text.isascii():
            yield from (place for place in calendar.places(text, self.language.code) if place not in self.text)
            for match in _JAPANESE_NAME.finditer(text):
                loan = match[3] and fold(match[3]) in self.language.zipf
                if not loan and match[0][-2:] not in self.text and fold(match[0]) not in self._folded_text:
                    yield match[0]

    def _bears(self, word: str) -> bool:
        """Whether the day, or its date, has this word in some form."""
        word = fold(word)
        if word in self.folded or word in _TITLES or word in self._date_words:
            return True
        kin = [other for other in self.folded if other.startswith(word[:3])]
        return any(self._inflects(word, other) for other in kin) or bool(
            len(word) > 5 and process.extractOne(word, kin, scorer=fuzz.ratio, score_cutoff=90)
        )

    def _inflects(self, word: str, other: str) -> bool:
        shared = len(commonpath((word, other)))
        ends = word[shared:], other[shared:]
        if len(other) in (3, 4, 5) and not ends[1] and calendar.is_name(word, self.language.code):
            return other.capitalize() in self.written  # "Fri" for Friday.
        if self.language.code != "en":
            return shared >= 3 and max(map(len, ends)) <= min(3, shared - 2)
        if {word, other} <= self.language.names and set(ends) != {"", "s"}:
            return shared >= 5 and "" in ends  # America and American, but not Maria and Mario.
        return (shared >= 4 or set(ends) == {"", "s"}) and all(map(_ENGLISH_ENDING.fullmatch, ends))

    def _numbers(self, text: str) -> Iterator[str]:
        code = self.language.code
        text = fold(text)
        if any(map(str.isdigit, set(text))):
            text = calendar.without_dates(text, self._days, code)
            for clock in calendar.CLOCK.finditer(text):
                if not self._bears_clock(int(clock[1]), int(clock[2])):
                    yield clock[0]
            text = calendar.CLOCK.sub(" ", text)
        elif text.isascii() and spellings(code).keys().isdisjoint(words(text)):
            return
        for value, start, end in numbers(text, code):
            written = text[start:end]
            if written in self.folded or (not written[0].isdigit() and self._idiom(text, value, start, end)):
                continue
            if value not in self._values:
                yield written

    def _idiom(self, text: str, value: Decimal, start: int, end: int) -> bool:
        """Whether a number word counts nothing new: "one evening", "the two of them", 十分 for "enough"."""
        if value <= 1:
            return True
        if self.language.code in ("ja", "zh"):
            return text[start : end + 1] in ("二人", "两人", "两个", "十分") or not _COUNTER.match(text, end)
        return value == 2 and text.endswith(("the ", "die ", "les ", "i ", "le ", "los ", "las ", "de "), 0, start)

    def _bears_clock(self, hour: int, minute: int) -> bool:
        clocks = [(at.hour, at.minute) for at in self.times]
        if any((hour % 12, minute) == (h % 12, m) for h, m in clocks):
            return True
        hours = {hour, hour % 12 or 12, hour % 12 + 12}
        stated = {(int(h), int(m)) for h, m in re.findall(r"(\d\d?)[:.h時](\d\d)", self._folded_text)}
        return any((h, minute) in stated or (minute in (0, 30) and h in self._values) for h in hours)

    @cached_property
    def _folded_text(self) -> str:
        return fold(self.text)

    @cached_property
    def _values(self) -> set[Decimal | int]:
        code, text = self.language.code, self._folded_text
        others = LOOSE | spellings(code, FormatPurpose.ORDINAL)
        values: set[Decimal | int] = {others[word] for word in others.keys() & self.folded}
        values.update(number.value for number in numbers(text, code))
        values.update(int(digits) * 1000 for digits in re.findall(r"(?<![\d.])(\d{1,3})k\b", text))
        values.update(int(hour) % 12 for hour, _ in calendar.CLOCK.findall(text))
        return values

    @cached_property
    def _days(self) -> list[datetime]:
        return calendar.days_meant(self.times, self.text)

    @cached_property
    def _date_words(self) -> set[str]:
        return calendar.words_for(self._days, self.language.code)

    @cached_property
    def _listed(self) -> bool:
        """Whether the word list knows this day's language well enough for an unlisted word to mean something."""
        return len(self.folded & self.language.zipf.keys()) >= 0.6 * len(self.folded)


def _letters(script: str, text: str) -> int:
    return sum(map(len, _SCRIPTS[script].findall(text)))
