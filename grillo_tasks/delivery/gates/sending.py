"""The gates at the send. The world may have changed since the message was written."""

from dataclasses import dataclass, field

from grillo_tasks.chats import facts, groups
from grillo_tasks.chats.history import History, Line
from grillo_tasks.chats.paths import is_public
from grillo_tasks.chats.verdicts import ELIGIBLE, GRACE, Rules, unroutable
from grillo_tasks.delivery.gates.repeat import Repeat, find_repeat
from grillo_tasks.delivery.gates.said import RECENT_LINES, own_repeat
from grillo_tasks.delivery.outbox import MESSAGE_LIFE
from grillo_tasks.delivery.policy import Policy
from grillo_tasks.settings import settings
from grillo_tasks.store.db import Values
from grillo_tasks.store.ledgers import Message
from grillo_tasks.store.statuses import Cause, Standing, Status


@dataclass(frozen=True)
class Stop:
    """The message ends with this status."""

    status: Status
    detail: str | None = None
    cause: Cause | None = None
    matched: str | None = None


@dataclass(frozen=True)
class Wait:
    """The message meets the gates again after so many seconds."""

    seconds: float
    detail: str
    cause: Cause | None = None
    values: Values = field(default_factory=dict)


def no_route(reason: str) -> Stop:
    return Stop(Status.REJECTED, f"unroutable: {reason}", Cause.UNROUTABLE)


def check(history: History, message: Message, policy: Policy, newest_human: Line | None) -> Stop | Wait | None:
    """What stops this message, if anything. The caller holds the chat's lock."""
    if reason := settings().forbids("send_message"):
        return Stop(Status.REJECTED, reason)
    if reason := unroutable(facts.of_route(history, newest_human)):
        return no_route(reason)
    if policy.is_stale(history, message):
        return Stop(Status.STALE, "the chat moved on after this was drafted")
    if not policy.asked_for:
        groups.lock(history.db, message.chat)
    if repeat := own_repeat(history, message.text, policy):
        in_doubt = any(line.text == repeat.line for line in history.unconfirmed)
        return _duplicate(repeat, "a message that may or may not have arrived" if in_doubt else "the bot's own line")
    if policy.outreach:
        return _outreach(history, message)
    if not policy.asked_for and (held := _unasked(history)):
        return held
    if policy.public_gates and is_public(message.chat):
        return _public(history, message)
    return None


def _duplicate(repeat: Repeat, whose: str) -> Stop:
    return Stop(Status.DUPLICATE, f"repeats {whose}, by {repeat.by} ({repeat.score:.2f})", matched=repeat.line)


def _outreach(history: History, message: Message) -> Stop | Wait | None:
    rules, known = Rules.current(history.db, grace=GRACE), facts.of_history(history)
    if (verdict := rules.verdict(known)) is ELIGIBLE:
        return None
    detail = f"{verdict.name}: {verdict.reason}"
    if verdict.name not in (Standing.QUIET_HOURS, Standing.UNUSUAL_HOUR):
        return Stop(Status.REJECTED if verdict.name is Standing.MUTED else Status.STALE, detail)
    if (next_at := rules.next_at(known)) and message.expires_at and next_at < message.expires_at:
        return Wait((next_at - history.db.now).total_seconds(), detail)
    return Stop(Status.EXPIRED, detail)


def _unasked(history: History) -> Stop | Wait | None:
    """A message that nobody asked for respects opt-outs and mutes, and waits for the morning."""
    rules, known = Rules.current(history.db), facts.of_history(history)
    if mute := rules.mute(known):
        return Stop(Status.REJECTED, f"{mute.name}: {mute.reason}")
    if (night := rules.asleep(known)) and night.until:
        seconds, detail = (night.until - rules.now).total_seconds(), f"{night.name}: {night.reason}"
        return Wait(seconds, detail, Cause.LATER, {Message.expires_at: night.until + MESSAGE_LIFE})
    return None


def _public(history: History, message: Message) -> Stop | None:
    lines = history.recent(RECENT_LINES)
    if repeat := find_repeat(message.text, [line.text for line in lines if not line.own], by_meaning=False):
        return _duplicate(repeat, "a recent line of this public chat")
    if lines and lines[-1].own:
        return Stop(Status.REJECTED, "the bot spoke last in this public chat")
    return None
