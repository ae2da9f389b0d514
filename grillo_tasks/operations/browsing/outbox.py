"""Messages, with what an operator needs to judge each one."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, and_, func, select, true

from grillo_tasks.beats.scene import LINES
from grillo_tasks.chats.history import History
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.chats.routes import route_of
from grillo_tasks.jobs import holds
from grillo_tasks.operations import messages
from grillo_tasks.operations.browsing import people
from grillo_tasks.operations.listings import Item, Page, newest, paged
from grillo_tasks.store.db import Db
from grillo_tasks.store.ledgers import Draft, Message
from grillo_tasks.store.notes import Note
from grillo_tasks.store.statuses import Status


@dataclass(frozen=True)
class Wanted:
    """What is empty matches every message."""

    status: str = ""
    path: str = ""
    search: str = ""
    """A person's name, a part of a path, or words of the message."""
    kept: Collection[int] = ()
    """Messages that the operator has just acted on. They are listed whatever their status."""


def listed(db: Db, wanted: Wanted, before: int | None, limit: int) -> tuple[Page, Counter[str]]:
    """The newest messages that match, and how many of each status would."""
    matches = _test(wanted)
    counts = db.tuples(select(Message.status, func.count()).where(matches).group_by(Message.status))
    if wanted.status:
        matches &= (Message.status == wanted.status) | Message.id.in_(wanted.kept)
    rows = db.rows(newest(select(Message).where(matches), Message.id, before, limit))
    items = (_shown(db, row, explained=row.status is Status.PROPOSED or row.id in wanted.kept) for row in rows)
    return paged(items, limit), Counter({str(status): count for status, count in counts})


def count_in_doubt(db: Db, since: datetime) -> int:
    return db.one(select(func.count()).where(messages.IN_DOUBT, Message.settled_at > since))


def _test(wanted: Wanted) -> ColumnElement[bool]:
    test = Message.chat == chat_key(wanted.path) if wanted.path else true()
    if words := wanted.search.split()[: people.MAX_WORDS]:
        says_so = and_(*(Message.text.icontains(word, autoescape=True) for word in words))
        return test & (Message.chat.in_(people.matching(wanted.search)) | says_so)
    return test


def _shown(db: Db, message: Message, *, explained: bool) -> Item:
    return messages.shown(message) | {
        "chat": message.chat,
        "cause": message.cause,
        "detail": message.detail or _platform_fault(db, message),
        "can_send_again": messages.can_send_again(message),
        "origin": _origin(db, message) if explained else None,
    }


def _platform_fault(db: Db, message: Message) -> str | None:
    """While a platform is held, its messages are not tried, and so have no reason of their own for waiting."""
    if message.status is not Status.PENDING or not (route := route_of(message.path)):
        return None
    return next((hold.reason for hold in holds.in_force(db, [route.scope]).values()), None)


def _origin(db: Db, message: Message) -> dict[str, Any] | None:
    """The draft, the plan and the lines from which the model wrote a message. None for one that it did not write."""
    if message.seen_id is None or message.seen_at is None:
        return None
    history = History(db, message.chat)
    return {
        "draft": db.row(select(Draft).where(Draft.id == message.draft_id)),
        "plan": db.row(select(Note).where(Note.chat == message.chat, Note.message_id == message.id)),
        "lines": history.conversation_until(message.seen_id, LINES),
        "moved_on": message.status is Status.PROPOSED and history.moved_on(message.seen_id, message.seen_at),
    }
