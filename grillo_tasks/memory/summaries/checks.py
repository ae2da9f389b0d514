"""What code can tell of a model's reply, without understanding it."""

import re
from collections import Counter
from functools import lru_cache

from grillo_tasks.cortex import prompts
from grillo_tasks.memory.summaries.amounts import invented_amounts
from grillo_tasks.memory.summaries.day import NoMemory
from grillo_tasks.memory.summaries.evidence import Evidence
from grillo_tasks.memory.summaries.names import has_word, invented_names
from grillo_tasks.text.clean import REMOVED
from grillo_tasks.text.language import language_of
from grillo_tasks.text.words import fold, is_unspaced, words, words_or_characters

_PLACEHOLDER = re.compile(r"\[[^\[\]]{0,40}\]|<[^<>]{1,40}>|[{}]|\"\w{1,20}\" ?:|```")
_APOLOGY = re.compile(
    r"(?:i['’]m |i am |we['’]re |we are )?sorry[,.!].{0,12}|as an ai\b|error\b|.{0,80}\btry again (?:later|in a)"
    r"|i (?:can['’]t|cannot) (?:help(?! but)|assist|comply|summari)"
    r"|.{0,12}\b(?:service|model) is (?:busy|overl|unavail)"
)
_ABOUT_THE_TEXT = frozenset(("diary", "summary", "summarize", "summarise", "json", "user", "entry", "tags"))
_RUN = 5
"""Words in a row that are no accident when they come twice."""


def refuse_unless_a_summary(summary: str, day: Evidence) -> None:
    """Raise NoMemory for a reply that is no summary of this day at all. The model reads the detail on a retry."""
    folded = fold(summary)
    said = words_or_characters(folded)
    runs = Counter(_runs(said))
    if (apology := _APOLOGY.match(folded)) and apology[0] not in day.folded_text:
        raise NoMemory("declined", "it is an apology, not a summary")
    if not any(map(str.isalpha, said)) or said in (["summary"], ["string"], ["none"], ["null"], ["n", "a"]):
        raise NoMemory("unparseable", "it has no whole sentence")
    if len(runs) < 0.6 * runs.total() and folded[:-1] not in day.folded_text:
        raise NoMemory("unparseable", "it repeats itself")
    if any(not day.folded_words.issuperset(run) for run in _instruction_runs(prompts.wording("summary")) & runs.keys()):
        raise NoMemory("unparseable", "it repeats the instructions")
    if len(_ABOUT_THE_TEXT.intersection(said) - day.folded_words) > 1:
        raise NoMemory("unparseable", "it describes the text instead of telling what happened")
    # A day may mix languages, so a summary that is mostly in the day's own words is in one of them.
    foreign = sum(word not in day.folded_text for word in said) > 0.4 * len(said)
    if foreign and day.language and language_of(summary) not in (None, day.language):
        raise NoMemory("anchors_failed", "it is not in the diary's language")


def invents(sentence: str, day: Evidence) -> bool:
    """Whether a sentence has a name, a number or a placeholder that the day lacks, or had something removed."""
    return (
        any(invented_names(sentence, day))
        or any(invented_amounts(sentence, day))
        or any(fold(mark) not in day.folded_text for mark in _PLACEHOLDER.findall(sentence))
        or REMOVED in sentence
    )


def is_off_topic(summary: str, day: Evidence) -> bool:
    """A large model's summaries share 38% or more of their rarer words with the day. A few words prove nothing."""
    rarer = {word.stem for word in map(day.vocabulary.word, words(summary)) if word.rarity > 0.3}
    shared = sum(stem in day.folded_text for stem in rarer)
    return len(rarer) >= 7 and shared < 0.15 * len(rarer) and not is_unspaced(summary)


def is_tag(tag: str, day: Evidence) -> bool:
    """Tags are often in lower case, names included, so any word that could be a name must be in the day."""
    cased = (word for word in words(tag) if word.isalpha() and word.lower() != word.upper())
    named = any(day.vocabulary.is_name(word) and not has_word(day, word) for word in cased)
    return _is_label(tag, day) and len(tag.split()) <= 4 and not named


def is_feeling(feeling: str, day: Evidence) -> bool:
    """Small models put a stray sentence here."""
    return _is_label(feeling, day) and not (feeling.endswith((".", "!", "?")) and 3 < len(feeling.split()) < 12)


def _is_label(label: str, day: Evidence) -> bool:
    echoed = " " in label and label in prompts.wording("summary") and fold(label) not in day.folded_text
    return label[:1].isalnum() and any(map(str.isalpha, label)) and not echoed and not invents(label, day)


def _runs(said: list[str]) -> list[tuple[str, ...]]:
    return list(zip(*(said[offset:] for offset in range(_RUN)), strict=False))


@lru_cache(maxsize=8)
def _instruction_runs(instructions: str) -> frozenset[tuple[str, ...]]:
    return frozenset(_runs(words(fold(instructions))))
