"""The gates at the send. The world may have changed since the message was written."""

from dataclasses import dataclass

from grillo_tasks.chats import facts
from grillo_tasks.chats.history import History, Line
from grillo_tasks.chats.paths import is_public
from grillo_tasks.delivery.gates.outreach import ELIGIBLE, Rules
from grillo_tasks.delivery.gates.repeat import Repeat, find_repeat
from grillo_tasks.delivery.gates.said import OUTBOUND, RECENT_LINES, own_repeat
from grillo_tasks.delivery.routes import unroutable
from grillo_tasks.settings import settings
from grillo_tasks.store.db import Row


@dataclass(frozen=True)
class Stop:
    """A message ends with `status`, or waits so many seconds."""

    status: str
    detail: str
    matched: str | None = None
    wait: float | None = None


def check(history: History, message: Row, newest_human: Line | None) -> Stop | None:
    """What stops this message, if anything. The caller holds the chat's lock."""
    if reason := settings().forbids("send_message"):
        return Stop("rejected", reason)
    if reason := unroutable(facts.of_route(history.db, message.chat, newest_human)):
        return Stop("rejected", f"unroutable: {reason}")
    if message.seen_id is not None and history.moved_on(message.seen_id, message.seen_at):
        return Stop("stale", "the chat moved on after this was drafted")
    if repeat := own_repeat(history, message.text, message.beat_type):
        return _duplicate(repeat, "the bot's own line")
    if message.beat_type == "observer":
        return _outreach(history, message)
    if message.beat_type not in OUTBOUND and is_public(message.chat):
        return _public(history, message)
    return None


def _duplicate(repeat: Repeat, whose: str) -> Stop:
    return Stop("duplicate", f"repeats {whose}, by {repeat.by} ({repeat.score:.2f})", repeat.line)


def _outreach(history: History, message: Row) -> Stop | None:
    rules = Rules.current(history.db)
    verdict = rules.verdict(facts.of(history.db, [message.chat], besides_message=message.id)[0])
    if verdict is ELIGIBLE:
        return None
    detail = f"{verdict.name}: {verdict.reason}"
    if verdict.name != "quiet_hours":
        return Stop("rejected" if verdict.name == "muted" else "stale", detail)
    return Stop(
        "expired", detail, wait=verdict.until - rules.now if verdict.until < message.expires_at.timestamp() else None
    )


def _public(history: History, message: Row) -> Stop | None:
    lines = history.recent(RECENT_LINES)
    if repeat := find_repeat(message.text, [line.text for line in lines if not line.own], by_meaning=False):
        return _duplicate(repeat, "a recent line of this public chat")
    if lines and lines[-1].own:
        return Stop("rejected", "the bot spoke last in this public chat")
    return None
