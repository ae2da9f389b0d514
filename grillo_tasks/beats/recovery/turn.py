"""Whether a failure still leaves a reply owed. It does until the bot has really answered, or its window closes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import bindparam, select

from grillo_tasks.beats.recovery import apologies
from grillo_tasks.chats import facts
from grillo_tasks.chats.history import History, Line
from grillo_tasks.chats.verdicts import unroutable
from grillo_tasks.delivery.policy import MANUAL, SEARCH_RESULT
from grillo_tasks.memory.recall.terms import filed_under
from grillo_tasks.settings import settings
from grillo_tasks.store.ledgers import Message, OwedReply
from grillo_tasks.store.statuses import Status
from grillo_tasks.text.sentences import QUESTION
from grillo_tasks.text.words import fold, words

RECOVERY = "recovery"
"""The type of its messages."""
_ANSWERS = (MANUAL, SEARCH_RESULT)
TURN = timedelta(minutes=60)
"""How far before its failure a turn can lie. The host can write the row long after the message."""
HOST_WAIT = timedelta(seconds=30)
"""How long the host gets to answer a line that the asker adds after the failure."""
LINES = 200
"""How far back a turn is looked for. A busy group can say much while a reply waits."""

_SENT = (
    select(Message.beat_type, Message.said_at, Message.line_id, Message.seen_id, OwedReply.asker_id)
    .outerjoin(OwedReply, OwedReply.id == Message.reply_id)
    .where(Message.chat == bindparam("chat"), Message.said_at > bindparam("since"), Message.id != bindparam("besides"))
)


@dataclass(frozen=True)
class FailedTurn:
    failure_id: int
    chat: str
    failed_at: datetime
    posted: bool = False
    line_id: int | None = None
    """The history's id of the line that failed, if the host named one."""

    @classmethod
    def of(cls, reply: OwedReply) -> FailedTurn:
        return cls(reply.failure_id, reply.chat, reply.failed_at, reply.posted, reply.line_id)


class Sent(NamedTuple):
    """A message of Grillo's own that has reached the chat, or may have."""

    beat_type: str
    at: datetime
    line_id: int | None
    seen_id: int | None
    asker_id: str | None


class Over(NamedTuple):
    status: Status
    reason: str


class Later(NamedTuple):
    until: datetime
    reason: str
    for_the_gap: bool = False


class Open(NamedTuple):
    asked: Line
    added: list[Line]
    """What its writer has added since."""
    lines: list[Line]
    """The chat for the prompt."""
    left_out: list[Line]
    """Bystanders' later lines. Without them, the model answers the asker."""


def window() -> timedelta:
    return timedelta(minutes=settings().failure_recovery_window_min)


def look_at(history: History, turn: FailedTurn) -> Over | Later | Open:
    db = history.db
    if not history.chat:
        return Over(Status.UNROUTABLE, "the failure names no chat")
    lines = history.conversation(LINES)
    if any(line.own and abs(line.at - turn.failed_at) <= apologies.NEAR for line in lines):
        apologies.mark_near(history, turn.failed_at)
        lines = history.conversation(LINES)
    newest_human = next((line for line in reversed(lines) if not line.own), None)
    if reason := unroutable(facts.of_route(history, newest_human)):
        return Over(Status.UNROUTABLE, reason)
    if reason := settings().forbids("send_message"):
        return Over(Status.FAILED, reason)
    since = turn.failed_at - max(TURN, window())
    sent = [
        Sent._make(row) for row in db.tuples(_SENT, chat=history.chat, since=since, besides=history.besides_message)
    ]
    return judge(turn, lines, sent, db.now)


def judge(turn: FailedTurn, lines: Sequence[Line], sent: Sequence[Sent], now: datetime) -> Over | Later | Open:
    """A pure function of the chat's lines, oldest first, and of what Grillo has sent there."""
    ours = {None, *(message.line_id for message in sent)}
    everything, lines = lines, [line for line in lines if line.id not in ours]
    asked = _asked(turn, lines)
    if asked is None or asked.id is None:
        return Over(Status.NO_TURN, "the turn that failed is not in the history")
    replies = [message for message in sent if message.beat_type == RECOVERY]
    if any((reply.seen_id or 0) >= asked.id and reply.asker_id in (asked.sender_id, None) for reply in replies):
        return Over(Status.COOLDOWN, "a recovered reply has answered this turn")
    if answered_at := _answered_at(turn, asked, lines, sent):
        if answered_at > turn.failed_at:
            return Over(Status.SUPERSEDED, "the host answered this turn")
        return Over(Status.NO_TURN, "every line was answered before the failure, so its turn is not in the history")
    if not turn.posted and replies and (until := max(reply.at for reply in replies) + window()) > now:
        return Later(until, "a recovered reply went to this chat within the window", for_the_gap=True)
    added = [line for line in lines if line.at > asked.at and line.sender_id == asked.sender_id]
    if added and added[-1].at > turn.failed_at and (until := added[-1].at + HOST_WAIT) > now:
        return Later(until, "they wrote again, and the host may yet answer")
    others = [line for line in everything if line.at > asked.at and not line.own and line not in added]
    return Open(asked, added, [line for line in everything if line.at <= asked.at or line not in others], others)


def _asked(turn: FailedTurn, lines: Sequence[Line]) -> Line | None:
    if turn.line_id is not None:
        return next((line for line in lines if line.id == turn.line_id and not line.own), None)
    before = (line for line in reversed(lines) if not line.own and turn.failed_at - TURN < line.at <= turn.failed_at)
    return next(before, None)


def _answered_at(turn: FailedTurn, asked: Line, lines: Sequence[Line], sent: Sequence[Sent]) -> datetime | None:
    """When the bot first answered. An outreach or a reminder is no answer, but the operator's own message can be."""
    answers = [line.at for line in _answers_to(asked, lines)]
    answers += [message.at for message in sent if message.beat_type in _ANSWERS and message.at > asked.at]
    answers.sort()
    if turn.line_id is not None:
        # The host says that this very line failed, so what it wrote until then, or just after, was for earlier lines.
        unanswered = _unanswered_before(asked, lines, sent)
        answers = [
            at
            for count, at in enumerate(answers)
            if at > turn.failed_at and (count >= unanswered or at > turn.failed_at + apologies.NEAR)
        ]
    return min(answers, default=None)


def _answers_to(asked: Line, lines: Sequence[Line]) -> Iterator[Line]:
    """The host's later lines, less those that plainly go to someone else."""
    for before, line in pairwise([asked, *(line for line in lines if line.at > asked.at)]):
        if line.own and not _goes_to_another(asked, before, line):
            yield line


def _goes_to_another(asked: Line, before: Line, line: Line) -> bool:
    """It follows a bystander's question, or names them, and neither line speaks of the asker or their subject."""
    if before.own or before.sender_id == asked.sender_id:
        return False
    named = set(words(fold(before.speaker))) <= set(words(fold(line.text)))
    on_the_subject = set(filed_under(f"{asked.speaker} {asked.text}")) & set(filed_under(f"{before.text} {line.text}"))
    return bool(named or QUESTION.search(before.text)) and not on_the_subject


def _unanswered_before(asked: Line, lines: Sequence[Line], sent: Sequence[Sent]) -> int:
    """How many earlier lines the host may still be answering."""
    answers = [line.at for line in lines if line.own]
    answers += [message.at for message in sent if message.beat_type in (RECOVERY, *_ANSWERS)]
    since = max([asked.at - TURN, *(at for at in answers if at < asked.at)])
    return sum(since < line.at < asked.at for line in lines)
