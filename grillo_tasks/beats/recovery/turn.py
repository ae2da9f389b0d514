"""Whether a failure still leaves a reply owed."""

from datetime import datetime, timedelta

from grillo_tasks.beats.scene import LINES
from grillo_tasks.chats import facts
from grillo_tasks.chats.history import History, Line
from grillo_tasks.delivery.routes import unroutable
from grillo_tasks.settings import settings

TURN = timedelta(minutes=60)
"""How far before its failure a turn can lie. The host can write the row long after the message."""


def window() -> timedelta:
    return timedelta(minutes=settings().failure_recovery_window_min)


def not_owed(history: History, failed_at: datetime) -> tuple[str, str] | None:
    """The outcome that ends this failure with no reply, and the reason. None when a reply is owed."""
    db = history.db
    if not history.chat:
        return "unroutable", "the failure names no chat"
    if reason := unroutable(facts.of_route(db, history.chat, history.newest_human())):
        return "unroutable", reason
    if reason := settings().forbids("send_message"):
        return "failed", reason
    if db.value(
        "SELECT true FROM grillo.outbox WHERE chat = :chat AND reply_id IS NOT NULL AND said_at > :since LIMIT 1",
        chat=history.chat,
        since=db.now - window(),
    ):
        return "cooldown", "a recovered reply went to this chat within the window"
    return _no_open_turn(history.spoken(LINES), failed_at)


def _no_open_turn(lines: list[Line], failed_at: datetime) -> tuple[str, str] | None:
    if lines and lines[-1].at > failed_at:
        return "superseded", "the chat has a later line"
    if not any(not line.own and line.at > failed_at - TURN for line in lines):
        return "no_turn", "no person wrote in the hour before the failure"
    return ("superseded", "the host answered this turn") if lines[-1].own else None
