"""A day, ready to check a summary against. Whatever is costly is worked out only when a summary calls for it."""

import re
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from functools import cached_property

from grillo_tasks.memory.summaries import calendar
from grillo_tasks.memory.summaries.day import Entry, source_chars
from grillo_tasks.memory.summaries.vocabulary import vocabulary
from grillo_tasks.text.language import language_of
from grillo_tasks.text.numbers import doses, values_in
from grillo_tasks.text.words import fold, words

_INITIALS = re.compile(r"\b(?:[A-Z](?:\.?[A-Z]){1,4}|(?!my|by)[b-df-hj-np-tv-z]{2,4})\b")


class Evidence:
    def __init__(self, entries: Sequence[Entry], author: str) -> None:
        said = "\n".join(text for entry in entries for text in (entry.content, entry.thought))
        self.author = author
        self.size = source_chars(entries)
        self.language = language_of(said)
        self.vocabulary = vocabulary(self.language)
        self._text = f"{author}\n{said}"
        self.folded_text = fold(self._text)
        self._times = [entry.at for entry in entries]

    @cached_property
    def folded_words(self) -> set[str]:
        return set(words(self.folded_text))

    @cached_property
    def values(self) -> set[Decimal]:
        return values_in(self.folded_text, self.vocabulary.code)

    @cached_property
    def doses(self) -> set[tuple[str, str]]:
        return doses(self.folded_text)

    @cached_property
    def initials(self) -> set[str]:
        """The folded letters of each word such as "LA", "U.S." or "nyc"."""
        return {fold(word).replace(".", "") for word in _INITIALS.findall(self._text)}

    @cached_property
    def days(self) -> list[datetime]:
        """The dates that a summary may name."""
        return calendar.days_meant(self._times, self.folded_text)
