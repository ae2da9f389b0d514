"""Whether a model's reply may become part of a memory."""

import re
from collections import Counter
from functools import lru_cache

from grillo_tasks.memory.summaries import drift
from grillo_tasks.memory.summaries.day import NoMemory
from grillo_tasks.memory.summaries.evidence import Evidence
from grillo_tasks.memory.summaries.language import Language
from grillo_tasks.memory.summaries.names import bears, invented_names
from grillo_tasks.text.sentences import sentences
from grillo_tasks.text.words import fold, words

LONGEST_FAULT = 160
_PLACEHOLDER = re.compile(r"\[[^\[\]]{0,40}\]|<[^<>]{1,40}>|[{}]|\"\w{1,20}\" ?:|```")
_REFUSAL = re.compile(
    r"(?:(?:I['’]m |I am )?[sS]orry, (?:but )?)?I (?:can['’]t|cannot) (?:help(?! but)|assist|comply|summari[sz]e)\b"
)
_SHOP_TALK = frozenset(("diary", "summary", "summarize", "summarise", "summarizing", "json", "user", "entry", "tags"))
_RUN = 5
"""Words in a row that are no accident when they come twice."""


def check(summary: str, instructions: str, day: Evidence, part: Evidence) -> bool:
    """Whether a summary is sound enough to replace the day. Raises NoMemory if it may not be used at all.

    `part` is what the model read of the day. A refusal's detail is worded for the model too, which reads it on a retry.
    """
    if (refusal := _REFUSAL.match(summary)) and refusal[0] not in day.text and len(sentences(summary)) == 1:
        raise NoMemory("declined", "it is a refusal, not a summary")
    if garbling := _garbling(summary, instructions, day):
        raise NoMemory("unparseable", garbling)
    language = day.language_for(summary)
    if language is None:
        raise NoMemory("anchors_failed", "it is not in the diary's language")
    if invented := _inventions(summary, day, language):
        raise NoMemory("anchors_failed", f"the diary does not mention {', '.join(invented)}"[:LONGEST_FAULT])
    if drift.twists(summary, part, language):
        raise NoMemory("anchors_failed", "it copies a sentence but changes who did it, or whether it happened")
    # A large model's summaries share 38% or more of their telling words with the day. A few words prove nothing.
    shared, telling = day.support(summary, language)
    if (telling >= 14 and shared < 0.22 * telling) or _reviews_the_text(summary, day, language):
        raise NoMemory("anchors_failed", "it is not about what happened")
    return (telling < 7 or shared >= 0.15 * telling) and not drift.miscredits(summary, part, language)


def is_tag(tag: str, day: Evidence) -> bool:
    """Tags are often in lower case, names included, so any word that could be a name must be in the day."""
    return _is_label(tag, day) and len(tag.split()) <= 4 and not any(map(day.language.is_name, _strangers(tag, day)))


def is_feeling(feeling: str, day: Evidence) -> bool:
    """Small models put a stray sentence here. Words for moods are often too rare to be listed, so those pass."""
    stray = feeling.endswith((".", "!", "?")) and 3 < len(feeling.split()) < 12
    return _is_label(feeling, day) and not stray and day.language.names.isdisjoint(map(fold, _strangers(feeling, day)))


def _is_label(label: str, day: Evidence) -> bool:
    return label[:1].isalnum() and any(map(str.isalpha, label)) and not _inventions(label, day, day.language)


def _strangers(label: str, day: Evidence) -> list[str]:
    """The label's words that the day lacks, in scripts that write names with capitals."""
    cased = [word for word in words(label) if word.isalpha() and word.lower() != word.upper()]
    return [word for word in cased if not bears(day, word, day.language)]


def _inventions(text: str, day: Evidence, language: Language) -> list[str]:
    return list(dict.fromkeys([*invented_names(text, day, language), *day.figures.invented(text, language.code)]))


def _reviews_the_text(summary: str, day: Evidence, language: Language) -> bool:
    """Whether a sentence speaks of "the diary" or the like, and says of it what the day does not."""
    for sentence in sentences(summary):
        if not _SHOP_TALK.intersection(words(sentence.lower())) <= day.folded:
            shared, telling = day.support(sentence, language)
            if telling >= 6 and shared < 0.3 * telling:
                return True
    return False


def _garbling(summary: str, instructions: str, day: Evidence) -> str | None:
    said = words(summary.lower())
    if not any(map(str.isalpha, said)) or said in (["summary"], ["string"], ["none"], ["null"], ["n", "a"]):
        return "it has no whole sentence"
    if any(fold(mark) not in day.folded_text for mark in _PLACEHOLDER.findall(summary)):
        return "it holds a placeholder or markup"
    runs = Counter(_runs(said))
    if len(runs) < 0.6 * runs.total() and summary[:-1] not in day.text:
        return "it repeats itself"
    if any(not day.folded.issuperset(run) for run in _instruction_runs(instructions) & runs.keys()):
        return "it repeats the instructions"
    if len(_SHOP_TALK.intersection(said) - day.folded) > 1:
        return "it describes the text instead of telling what happened"
    return None


def _runs(said: list[str]) -> list[tuple[str, ...]]:
    return list(zip(*(said[offset:] for offset in range(_RUN)), strict=False))


@lru_cache(maxsize=8)
def _instruction_runs(instructions: str) -> frozenset[tuple[str, ...]]:
    return frozenset(_runs(words(instructions.lower())))
