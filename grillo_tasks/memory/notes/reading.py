"""The reading call: unread lines and the current notes in, and what the model claims out."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated

from pydantic import BeforeValidator, Field

from grillo_tasks.cortex import budget, prompts
from grillo_tasks.cortex.client import Ask
from grillo_tasks.cortex.replies import ListOf, Reply, Text
from grillo_tasks.memory.notes.book import MAX_CHARS
from grillo_tasks.memory.notes.unread import Said, shown
from grillo_tasks.store.notes import Note
from grillo_tasks.store.statuses import NoteKind

MOST_CLAIMS = 8
REPLY_TOKENS = 1000

_Sentence = Annotated[Text, Field(json_schema_extra={"maxLength": MAX_CHARS})]


def _kind(value: object) -> str:
    return "_".join(str(value).lower().replace("-", " ").split())


class Claim(Reply):
    """A note as the model gave it. The quote comes first, so that a model finds the words before it judges them."""

    quote: _Sentence
    kind: Annotated[NoteKind, BeforeValidator(_kind)]
    text: _Sentence
    date: Annotated[Text, Field(json_schema_extra={"maxLength": 10})] = ""
    replaces: _Sentence = ""


class Claims(Reply):
    notes: Annotated[ListOf[Claim], Field(json_schema_extra={"maxItems": MOST_CLAIMS})]


class Page:
    """The oldest unread lines that fit one call, under the notes that they may end."""

    def __init__(self, unread: Sequence[Said], notes: Sequence[Note], window: int) -> None:
        self.system = prompts.render("notes")
        self.reply_tokens = min(REPLY_TOKENS, window // 4)
        room = budget.room(self.system, reply_tokens=self.reply_tokens, window=window)
        listed = _fitting([_listed(note) for note in notes], room // 3)
        opening = "\n".join(["Current notes:", *(listed or ["none"]), "", "New lines:"])
        room -= budget.tokens(opening)
        texts = [shown(said, before) for said, before in zip(unread, [None, *unread], strict=False)]
        texts = _fitting(texts, room) or [budget.clip(texts[0], room - 1)]
        self.lines = unread[: len(texts)]
        self.is_the_last = len(texts) == len(unread)
        self.user = "\n".join([opening, *texts])

    def claims(self, ask: Ask) -> list[Claim]:
        return ask(self.system, self.user, Claims, max_tokens=self.reply_tokens, temperature=0).notes


def _listed(note: Note) -> str:
    return f"- {note.kind}{f' {note.date}' if note.date else ''}: {note.text}"


def _fitting(texts: list[str], room: int) -> list[str]:
    """The first of these lines that fit in so many tokens."""
    totals = accumulate(budget.tokens(text) + 1 for text in texts)
    return texts[: sum(total <= room for total in totals)]
