"""Which of a chat's lines the observer has yet to read, and how a model is shown them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from itertools import accumulate, pairwise

from sqlalchemy import ARRAY, BigInteger, ColumnElement, any_, bindparam

from grillo_tasks.chats import records
from grillo_tasks.chats.history import OWN, History, Line, LockedHistory, human
from grillo_tasks.cortex.turns import plain_name
from grillo_tasks.memory.notes.book import zone_of
from grillo_tasks.store.host_tables import HistoryLine
from grillo_tasks.store.tables import Chat
from grillo_tasks.text.clean import REMOVED, clean
from grillo_tasks.text.sentences import sentences
from grillo_tasks.text.words import words

# A reading takes the newest lines within all three bounds, so a long history costs no more than a busy day.
MOST_LINES, MOST_CHARS, OLDEST = 400, 32_000, timedelta(days=90)
LINE_CHARS = 2000
CLOSING_LINES, CLOSING_SPAN = 4, timedelta(minutes=30)

_SHORT_ANSWER_WORDS, _QUESTION_CHARS = 5, 120
_CLEANED_CHARS = 20_000
_LISTED = HistoryLine.id == any_(bindparam("ids", type_=ARRAY(BigInteger)))
_OWN_BETWEEN = OWN & HistoryLine.created_at.between(bindparam("since"), bindparam("until"))


@dataclass(frozen=True)
class Said:
    """A person's line, as a model may see it."""

    line: Line
    at: datetime
    """In the chat's zone."""
    speaker: str
    text: str
    question: str = ""
    """What the bot had asked, if this is too short an answer to be understood alone."""
    closing: bool = False
    """Whether it is one of the last things that was said in the chat."""


def take(history: LockedHistory) -> list[Said]:
    """The unread lines, oldest first. They stay unread until `mark_read`."""
    db, row = history.db, history.row
    known = {"read_id": row.read_id, "read_until": row.read_until, "ids": row.unread_ids}
    lines = history.read(_unread(human(db)), MOST_LINES, oldest=False, since=db.now - OLDEST, **known)
    said = _shown(history, row, lines) if lines else []
    sizes = accumulate(len(each.text) for each in reversed(said))
    said = said[len(said) - sum(size <= MOST_CHARS for size in sizes) :]
    marks = {
        Chat.read_id: max(row.read_id, history.newest_id()) if lines else row.read_id,
        Chat.read_until: max(filter(None, [row.read_until, row.human_at, *(line.at for line in lines)]), default=None),
        Chat.unread_ids: [each.line.id for each in said],
    }
    if any(getattr(row, column.key) != value for column, value in marks.items()):
        records.change(db, row.chat, marks)
    return said


def mark_read(history: LockedHistory, said: Sequence[Said], failures: int) -> tuple[Collection[Line], bool]:
    """Gives those of the lines that are still as they were read, and whether any line is still unread.

    One that was edited meanwhile stays unread. `failures` count against the next lines.
    """
    stored = history.read(_LISTED, len(said), ids=[each.line.id for each in said])
    same = {each.line for each in said}.intersection(stored)
    done = {line.id for line in same}
    left = [each for each in history.row.unread_ids if each not in done]
    records.change(history.db, history.chat, {Chat.unread_ids: left, Chat.read_failures: failures})
    return same, bool(left)


def closing_lines(history: History) -> list[Line]:
    """The last things that people said in the chat."""
    last = history.read(human(history.db), CLOSING_LINES)
    return [line for line in last if line.at >= last[-1].at - CLOSING_SPAN]


def shown(said: Said, before: Said | None) -> str:
    """A line of a prompt, under its day and hour unless the line before it has the same."""
    same_hour = before and (before.at.date(), before.at.hour) == (said.at.date(), said.at.hour)
    heading = "" if same_hour else f"[{said.at:%A %Y-%m-%d %H:%M}]\n"
    question = f"(The bot asks: {said.question})\n" if said.question else ""
    return f"{heading}{question}{said.speaker}: {said.text}"


@cache
def _unread(person: ColumnElement[bool]) -> ColumnElement[bool]:
    """A line's time counts too, since it can commit after a line with a higher id."""
    later = (HistoryLine.id > bindparam("read_id")) | (HistoryLine.created_at > bindparam("read_until"))
    return person & (later | _LISTED) & (HistoryLine.created_at > bindparam("since"))


def _shown(history: History, row: Chat, theirs: list[Line]) -> list[Said]:
    own = history.read(_OWN_BETWEEN, 2 * MOST_LINES, since=theirs[0].at - timedelta(days=1), until=theirs[-1].at)
    lines, zone = sorted([*theirs, *own], key=lambda line: line.at), zone_of(history.db, row)
    closing = {line.id for line in closing_lines(history)}
    said = []
    cleaned = zip(lines, _cleaned(lines, records.bot_name(history.db, row)), strict=True)
    for (before, asked), (line, text) in pairwise([(theirs[0], ""), *cleaned]):
        count = len(words(text.replace(REMOVED, "")))
        if line.own or not count or text.startswith("/"):
            continue
        answers = before.own and asked.endswith(("?", "？")) and count <= _SHORT_ANSWER_WORDS
        question = sentences(asked)[-1][-_QUESTION_CHARS:] if answers else ""
        at = line.at.astimezone(zone)
        said.append(Said(line, at, plain_name(line.speaker), text[:LINE_CHARS], question, line.id in closing))
    return said


def _cleaned(lines: list[Line], bot_name: str) -> list[str]:
    """Each on one line. They are cleaned together, since a bare password is known by the question before it."""
    flat = [" ".join(clean(line.text[:_CLEANED_CHARS], bot_name).split()) for line in lines]
    together = clean("\n".join(flat), bot_name).split("\n")
    return together if len(together) == len(flat) else flat
