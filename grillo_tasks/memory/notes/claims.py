"""Checking what a model claims against the lines that it read. Code decides what a note may hold, and for how long."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from grillo_tasks.chats import plans
from grillo_tasks.cortex import prompts
from grillo_tasks.memory.notes import signs
from grillo_tasks.memory.notes.book import MAX_CHARS
from grillo_tasks.memory.notes.reading import Claim
from grillo_tasks.memory.notes.unread import Said
from grillo_tasks.store.statuses import NoteKind
from grillo_tasks.text.clean import REMOVED, clean
from grillo_tasks.text.negation import NEGATION
from grillo_tasks.text.words import fold, is_unspaced, stem, words_or_characters

# The longest wait that a line can bear out: one that names a time, one such as "I cannot talk", and a mere goodbye.
# Any other line bears out only the shortest.
NAMED_WAIT, REFUSING_WAIT, GOODBYE_WAIT = timedelta(days=60), timedelta(days=7), timedelta(days=2)

_SHORTEST_QUOTE = _SHORTEST_WORD = 4
_EXAMPLE = re.compile(r'"text": "([^"]+)"')
_LABEL = re.compile(r"^[^:：]{1,64}[:：] *")


@dataclass(frozen=True)
class Finding:
    """A claim that a person's line bears out."""

    said: Said
    quote: str
    kind: NoteKind
    text: str
    day: date | None = None
    replaces: str = ""


def findings(claims: Sequence[Claim], lines: Sequence[Said], *, bot_name: str, group: bool) -> list[Finding]:
    """In the order of their lines."""
    found = [finding for claim in claims for finding in _checked(claim, lines, bot_name, group)]
    wishes = [said for said in lines if said.closing and signs.is_plain_wish(said.text)]
    if wishes and not any(finding.kind is NoteKind.LEAVE_ALONE for finding in found):
        said = wishes[-1]
        found.append(
            Finding(said, said.text[-MAX_CHARS:], NoteKind.LEAVE_ALONE, f"{said.speaker} asked to be left alone.")
        )
    return sorted(found, key=lambda finding: finding.said.at)


def bare(text: str) -> str:
    """Its words alone, so that case, accents and punctuation make no difference."""
    return " ".join(words_or_characters(fold(text)))


def _checked(claim: Claim, lines: Sequence[Said], bot_name: str, group: bool) -> Iterator[Finding]:
    text = " ".join(clean(claim.text, bot_name).split())[:MAX_CHARS]
    # A model may copy the speaker's name with the line.
    quotes = (claim.quote, _LABEL.sub("", claim.quote))
    quote, said = next(((quote, said) for quote in quotes if (said := _source(quote, lines))), ("", None))
    if said is None or not bare(text) or REMOVED in text or _copies_the_example(text, said):
        return
    if claim.kind is NoteKind.PLAN and not (claim.replaces or _bears_out_a_plan(said, text)):
        return
    kind, day = claim.kind, None
    if kind is NoteKind.LEAVE_ALONE and not said.closing:
        return  # They have written again since.
    if kind is NoteKind.LEAVE_ALONE and not signs.may_be_a_wish(said.text):
        kind = NoteKind.WAIT
    if kind is NoteKind.WAIT and not (day := _end_of_wait(claim, said, group)):
        return
    if kind is NoteKind.PLAN and not (day := _day(claim, said)):
        kind = NoteKind.FACT
    yield Finding(said, " ".join(quote.split())[:MAX_CHARS], kind, text, day, claim.replaces)


def _source(quote: str, lines: Sequence[Said]) -> Said | None:
    """The newest line that holds these words."""
    wanted = bare(quote)
    for said in reversed(lines):
        line = bare(said.text)
        if wanted == line or (len(wanted) >= _SHORTEST_QUOTE and f" {wanted} " in f" {line} "):
            return said
    return None


def _copies_the_example(text: str, said: Said) -> bool:
    """A small model may give the prompt's own note, under a real name and a real quote."""
    examples = (bare(example).partition(" ")[2] for example in _EXAMPLE.findall(prompts.wording("notes")))
    return any(example and example in bare(text) and not _share_a_word(example, said) for example in examples)


def _bears_out_a_plan(said: Said, text: str) -> bool:
    """A follow-up puts the note to the person, so its line must name a time, or at least the same thing."""
    return (
        signs.names_a_time(said.text) or bool(signs.day_named(said.text, said.at.date())) or _share_a_word(text, said)
    )


def _share_a_word(text: str, said: Said) -> bool:
    return not _stems(text).isdisjoint(_stems(f"{said.question} {said.text}") - _stems(said.speaker))


def _stems(text: str) -> set[str]:
    return {stem(word) for word in words_or_characters(text) if len(word) >= _SHORTEST_WORD or is_unspaced(word)}


def _day(claim: Claim, said: Said) -> date | None:
    """The model's date, if it is a possible one. A small model tends to copy the line's own, or to give "Friday"."""
    today, claimed = said.at.date(), None
    with suppress(ValueError):
        claimed = date.fromisoformat(claim.date[:10])
    if claimed is None or claimed == today:
        return signs.day_named(claim.date, today) or signs.day_named(claim.quote, today) or claimed
    return claimed if today < claimed <= today + plans.FARTHEST else None


def _end_of_wait(claim: Claim, said: Said, group: bool) -> date | None:
    """One member's absence holds no group, and a goodbye holds no chat in which people went on writing."""
    today, day = said.at.date(), _day(claim, said)
    words = f"{said.question} {said.text}"
    if not signs.may_be_leaving(words):
        return today if said.closing else None
    if day and not group and signs.names_a_time(words):
        return min(day, today + NAMED_WAIT)
    if not said.closing:
        return None
    if NEGATION.search(said.text) and not group:
        return min(day or date.max, today + REFUSING_WAIT)
    return min(day or today + timedelta(days=1), today + GOODBYE_WAIT)
