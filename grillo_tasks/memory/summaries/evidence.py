"""A day, ready to check a summary against. Whatever is costly is worked out only when a summary calls for it."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

import regex

from grillo_tasks.memory.summaries import calendar
from grillo_tasks.memory.summaries.amounts import Figures
from grillo_tasks.memory.summaries.day import Entry
from grillo_tasks.memory.summaries.language import Language, language_or_english
from grillo_tasks.memory.summaries.passages import spoken
from grillo_tasks.text.language import language_of
from grillo_tasks.text.sentences import sentences
from grillo_tasks.text.words import STEM_LETTERS, fold, words, words_or_characters

_HAN = regex.compile(r"\p{Han}")


class Evidence:
    def __init__(self, entries: Sequence[Entry], author: str) -> None:
        self.author = author
        self.times = [entry.at for entry in entries]
        self.text = "\n".join([author, *(text for entry in entries for text in (entry.content, entry.thought))])
        self.size = sum(len(entry.content.strip()) + len(entry.thought.strip()) for entry in entries)
        self.written = set(words(self.text))
        self.folded = set(map(fold, self.written))
        self._code = language_of(self.text[len(author) :])
        self.language = language_or_english(self._code)

    def part(self, text: str) -> "Evidence":
        """What the model read in one call. Comparing each part with every sentence of a long day would be quadratic."""
        return self if len(text) >= self.size else Evidence([Entry(self.times[0], text)], self.author)

    def language_for(self, text: str) -> Language | None:
        """The language of a text about this day, or None if the day has next to none of it. A day may mix several."""
        code = language_of(text)
        if code in (None, self._code):
            return self.language
        said = set(words_or_characters(fold(text)))
        shared = sum(word in self.folded_text for word in said)
        return None if self._code and shared < 0.6 * len(said) else language_or_english(code)

    def support(self, text: str, language: Language) -> tuple[int, int]:
        """How many of a text's telling words the day has in some form, and how many it has in all."""
        terms = {term.stem for term in map(language.term, words(text)) if term.rarity > 0.3}
        terms = {term for term in terms if not "ぁ" <= term[0] <= "ん"}  # Runs of kana are mostly grammar.
        missing = terms - self._stems
        if missing and language.code != "en":  # Compounds hold words inside them.
            missing = {term for term in missing if term not in self.folded_text}
        # A rewording in Han characters joins the same characters into other words.
        missing = {term for term in missing if term.isascii() or not any(c in self.text for c in _HAN.findall(term))}
        return len(terms) - len(missing), len(terms)

    @cached_property
    def _stems(self) -> set[str]:
        return {word[:STEM_LETTERS] for word in self.folded}

    @cached_property
    def folded_text(self) -> str:
        return fold(self.text)

    @cached_property
    def sentences(self) -> dict[str, str]:
        """Each sentence, and its speaker."""
        said = map(spoken, self.text.split("\n"))
        return {sentence.strip(): speaker for speaker, text in said for sentence in sentences(text)}

    @cached_property
    def figures(self) -> Figures:
        return Figures(self.text, self.folded, self.days, self.language.code, self._count_names)

    def _count_names(self) -> int:
        return sum(self.language.term(word).name_opening == 1 for word in self.written)

    @cached_property
    def listed(self) -> bool:
        """Whether the word list knows this day's language well enough for an unlisted word to mean something."""
        return 2 * len(self.folded & self.language.zipf.keys()) >= len(self.folded)

    @cached_property
    def days(self) -> list[datetime]:
        """The dates that a summary may name."""
        return calendar.days_meant(self.times, self.text, self.folded)
