"""Putting messages in the outbox, and deciding on proposals."""

from datetime import timedelta

from sqlalchemy import update

from grillo_tasks.chats.paths import chat_key
from grillo_tasks.chats.routes import BY_PREFIX, route_of
from grillo_tasks.jobs import holds, owed
from grillo_tasks.store.db import Db, Values
from grillo_tasks.store.ledgers import Message
from grillo_tasks.store.statuses import Cause, Status

MESSAGE_LIFE = timedelta(hours=1)
PROPOSAL_LIFE = timedelta(days=1)
_PROBED_WITHIN = timedelta(minutes=2)


def add(db: Db, path: str, text: str, beat_type: str, origin: Values = {}, *, proposed: bool = False) -> int | None:
    """Owe a message, and give its id. `origin` holds the columns that tie it to a draft or a reply.

    None when the chat already has an open message from a draft, or a reply like this one, or one with its posted id.
    """
    route = BY_PREFIX.get(path.partition("/")[0])  # This process may lack a token that the workers have.
    message = {
        Message.chat: chat_key(path),
        Message.path: path,
        Message.platform: route.name if route else "",
        Message.text: text,
        Message.beat_type: beat_type,
        Message.status: Status.PROPOSED if proposed else Status.PENDING,
        Message.created_at: db.now,
        Message.due_at: None if proposed else db.now,
        Message.expires_at: db.now + (PROPOSAL_LIFE if proposed else MESSAGE_LIFE),
        **origin,
    }
    return db.add_unless_taken(Message, message)


def approve(db: Db, message_id: int) -> bool:
    """Let a proposal go to the gates. False if it is not a waiting proposal."""
    return _decide(db, message_id, {Message.status: Status.PENDING, Message.due_at: db.now})


def reject(db: Db, message_id: int) -> bool:
    reason = {Message.cause: Cause.OPERATOR, Message.detail: "rejected by the operator"}
    return _decide(db, message_id, {Message.status: Status.REJECTED, Message.settled_at: db.now, **reason})


def cancel(db: Db, message_id: int) -> bool:
    """Take back a message of which nothing has been sent. False once it is too late."""
    unsent = (Message.id == message_id) & Message.status.in_([Status.PENDING, Status.PROPOSED])
    return bool(owed.settle_all(db, Message, unsent, Status.CANCELLED, "cancelled before it was sent"))


def waits_for_a_setting(db: Db, chat: str) -> str | None:
    """Why a message to this chat is not worth writing yet: its platform is refusing those that are already written."""
    hold = (route := route_of(chat)) and holds.find(db, route.scope)
    return hold.reason if hold and hold.misconfigured and hold.struck_at > db.now - _PROBED_WITHIN else None


def _decide(db: Db, message_id: int, values: Values) -> bool:
    proposal = update(Message).where(Message.id == message_id, Message.status == Status.PROPOSED)
    return bool(db.run(proposal.values(dict(values))))
