"""Whether a model's reply may become part of a memory."""

import re
from collections import Counter
from functools import lru_cache

from rapidfuzz import fuzz, process

from grillo_tasks.compaction.memory import prose
from grillo_tasks.compaction.memory.amounts import invented_numbers
from grillo_tasks.compaction.memory.day import NoMemory
from grillo_tasks.compaction.memory.evidence import Evidence
from grillo_tasks.compaction.memory.language import Language
from grillo_tasks.compaction.memory.names import bears, invented_names
from grillo_tasks.compaction.memory.words import NEGATION, fold, words

LONGEST_FAULT = 160
_PLACEHOLDER = re.compile(r"\[[^\[\]]{0,40}\]|<[^<>]{1,40}>|[{}]|\"\w{1,20}\" ?:|```")
_SHOP_TALK = frozenset(("diary", "summary", "summarize", "summarise", "summarizing", "json", "user", "entry", "tags"))
_FIRST_PERSON = re.compile(r"\bI\b")
_SWAPS = ({"he", "she"}, {"him", "her"}, {"his", "her"})
_RUN = 5
"""Words in a row that are no accident when they come twice."""


def check(summary: str, instructions: str, day: Evidence) -> bool:
    """Whether a summary has enough in common with the day to replace it. Raises NoMemory if it may not be used at all.

    The detail is worded for the model, which reads it on the retry, as well as for the operator.
    """
    if garbling := _garbling(summary, instructions, day):
        raise NoMemory("unparseable", garbling)
    language = day.language_for(summary)
    if language is None:
        raise NoMemory("anchors_failed", "it is not in the diary's language")
    if invented := _inventions(summary, day, language):
        raise NoMemory("anchors_failed", f"the diary does not mention {', '.join(invented)}"[:LONGEST_FAULT])
    if _twists(summary, day, language):
        raise NoMemory("anchors_failed", "it copies a sentence but changes who did it, or whether it happened")
    if _impersonates(summary, day):
        raise NoMemory("anchors_failed", 'it says "I" for several people')
    # A large model's summaries share 38% or more of their telling words with the day. A few words prove nothing.
    shared, telling = day.support(summary, language)
    about_the_task = telling >= 6 and not _SHOP_TALK.intersection(words(summary.lower())) <= day.folded
    if (telling >= 14 and shared < 0.22 * telling) or (about_the_task and shared < 0.3 * telling):
        raise NoMemory("anchors_failed", "it is not about this diary")
    return telling < 7 or shared >= 0.15 * telling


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
    return list(dict.fromkeys([*invented_names(text, day, language), *invented_numbers(text, day, language)]))


def _garbling(summary: str, instructions: str, day: Evidence) -> str | None:
    said = words(summary.lower())
    if not any(map(str.isalpha, said)) or said in (["summary"], ["string"], ["none"], ["null"], ["n", "a"]):
        return "it has no whole sentence"
    if any(mark not in day.text for mark in _PLACEHOLDER.findall(summary)):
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


def _twists(summary: str, day: Evidence, language: Language) -> bool:
    """Whether a sentence is the day's own but for a "not", or with "he" for "she". Small models copy like that."""
    changed = [sentence for sentence in map(str.strip, prose.split(summary)) if sentence[:-1] not in day.text]
    for sentence in changed:
        if match := process.extractOne(sentence, day.sentences.keys(), scorer=fuzz.ratio, score_cutoff=80):
            ours, theirs = words(sentence.lower()), words(match[0].lower())
            if bool(NEGATION.search(sentence)) != bool(NEGATION.search(match[0])):
                stems = [
                    {term.stem[:4] for term in map(language.term, each) if term.rarity > 0.7} for each in (ours, theirs)
                ]
                if stems[0] == stems[1]:
                    return True
            elif len(ours) == len(theirs):
                differences = [set(pair) for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
                if differences and all(pair in _SWAPS for pair in differences):
                    return True
    return False


def _impersonates(summary: str, day: Evidence) -> bool:
    """Whether it runs several speakers' own sentences together, with nothing to tell who said which."""
    if ": " not in day.text or any(mark in summary for mark in ':"“'):
        return False
    own = filter(_FIRST_PERSON.search, prose.split(summary))
    copies = (process.extractOne(each, day.sentences.keys(), scorer=fuzz.ratio, score_cutoff=70) for each in own)
    return len({day.sentences[copy[0]] for copy in copies if copy} - {""}) > 1
