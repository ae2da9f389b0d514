"""Whether a failure still leaves a reply owed."""

from datetime import datetime, timedelta

from sqlalchemy import select

from grillo_tasks.beats.scene import LINES
from grillo_tasks.chats import facts
from grillo_tasks.chats.history import History, Line
from grillo_tasks.chats.verdicts import unroutable
from grillo_tasks.settings import settings
from grillo_tasks.store.ledgers import Message
from grillo_tasks.store.statuses import Status

TURN = timedelta(minutes=60)
"""How far before its failure a turn can lie. The host can write the row long after the message."""


def window() -> timedelta:
    return timedelta(minutes=settings().failure_recovery_window_min)


def not_owed(history: History, failed_at: datetime) -> tuple[Status, str] | None:
    """The outcome that ends this failure with no reply, and the reason. None when a reply is owed."""
    db = history.db
    if not history.chat:
        return Status.UNROUTABLE, "the failure names no chat"
    if reason := unroutable(facts.of_route(db, history.chat, history.newest_human())):
        return Status.UNROUTABLE, reason
    if reason := settings().forbids("send_message"):
        return Status.FAILED, reason
    replies = select(Message.id).where(Message.chat == history.chat, Message.reply_id.is_not(None))
    if db.value(replies.where(Message.said_at > db.now - window()).limit(1)):
        return Status.COOLDOWN, "a recovered reply went to this chat within the window"
    return _no_open_turn(history.conversation(LINES), failed_at)


def _no_open_turn(lines: list[Line], failed_at: datetime) -> tuple[Status, str] | None:
    if lines and lines[-1].at > failed_at:
        return Status.SUPERSEDED, "the chat has a later line"
    if not any(not line.own and line.at > failed_at - TURN for line in lines):
        return Status.NO_TURN, "no person wrote in the hour before the failure"
    return (Status.SUPERSEDED, "the host answered this turn") if lines[-1].own else None
