"""Sending a message by hand or again, looking one up, and deciding on a proposal."""

from datetime import datetime
from typing import Any

from sqlalchemy import func, select, update

from grillo_tasks.beats.registry import OUTBOX
from grillo_tasks.chats import records
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.delivery import outbox
from grillo_tasks.delivery.transports import transport_for
from grillo_tasks.jobs import queues
from grillo_tasks.operations import beats
from grillo_tasks.operations.inputs import NewMessage
from grillo_tasks.store.db import Db, Values, transaction
from grillo_tasks.store.ledgers import Message
from grillo_tasks.store.notes import Note
from grillo_tasks.store.statuses import Cause, Status
from grillo_tasks.store.tables import Chat

IN_DOUBT = (Message.status == Status.UNCERTAIN) & Message.said_at.is_not(None)
"""The test for a message that may have arrived, and was not sent again."""


def send(message: NewMessage) -> int:
    """Put a message in the outbox, from which it meets the gates. Gives its id, or that of its first posting."""
    with transaction() as db:
        posting = {Message.posted_id: message.id, **_not_before(db, message.send_at)}
        message_id = outbox.add(db, message.interface_path, message.text, message.beat_type, posting)
        if message_id is None:
            first = (Message.chat == chat_key(message.interface_path)) & (Message.posted_id == message.id)
            return db.one(select(Message.id).where(first))
    queues.try_to_queue([OUTBOX], wake=message.send_at is not None)
    return message_id


def _not_before(db: Db, at: datetime | None) -> Values:
    if not at or at <= db.now:
        return {}
    waiting = {Message.cause: Cause.LATER, Message.detail: "waiting for its time"}
    return {Message.due_at: at, Message.expires_at: at + outbox.MESSAGE_LIFE, **waiting}


def find(db: Db, message_id: int) -> dict[str, Any] | None:
    message = db.row(select(Message).where(Message.id == message_id))
    return shown(message) if message else None


def shown(message: Message) -> dict[str, Any]:
    return {
        "id": message.id,
        "status": message.status,
        "detail": message.detail,
        "interface_path": message.path,
        "beat_type": message.beat_type,
        "text": message.text,
        "model": message.model,
        "matched": message.matched,
        "created_at": message.created_at,
        "due_at": message.due_at,
        "expires_at": message.expires_at,
        "settled_at": message.settled_at,
    }


def is_moving(db: Db, message_id: int) -> bool:
    """Whether it may settle within moments. It waits behind earlier messages to its chat, so those count too."""
    its_chat = select(Message.chat).where(Message.id == message_id).correlate(None).scalar_subquery()
    line = (Message.id <= message_id) & (Message.chat == its_chat) & Message.settled_at.is_(None)
    return beats.progress(db, OUTBOX, line).moving > 0


def decide(message_id: int, *, approve: bool) -> bool:
    """False if the message is not a waiting proposal. An approved one passes the gates again."""
    with transaction() as db:
        decided = (outbox.approve if approve else outbox.reject)(db, message_id)
    queues.try_to_queue([OUTBOX])
    return decided


def in_doubt(db: Db, message: NewMessage) -> int | None:
    """The id of a message with these very words that may or may not have reached this chat."""
    same = (Message.chat == chat_key(message.interface_path)) & (Message.text == message.text)
    return db.value(select(func.max(Message.id)).where(same, IN_DOUBT))


def can_send_again(message: Message) -> bool:
    """A duplicate or a stale message would only meet the same gate again."""
    lost = message.status in (Status.UNCERTAIN, Status.REJECTED, Status.EXPIRED, Status.CANCELLED)
    return lost and message.cause is not Cause.SENT_AGAIN


def send_again(message_id: int) -> int | None:
    """Take the operator's word that a message never arrived, and put a copy of it through the gates.

    Gives the copy's id, or None if the message is not one to send again. That can be done once.
    """
    that_one = select(Message).where(Message.id == message_id)
    with transaction() as db:
        if message := db.row(that_one):
            records.lock(db, message.chat)
            message = db.row(that_one)
        if not (message and can_send_again(message)):
            return None
        # With no `said_at`, the gates no longer count it as said, and so do not take the copy for a repeat of it.
        replaced = {Message.cause: Cause.SENT_AGAIN, Message.said_at: None}
        db.run(update(Message).where(Message.id == message_id).values(replaced))
        records.change(db, message.chat, {Chat.closed_at: None})  # If the chat is still closed, the platform says so.
        seen = {} if message.parts_sent else {Message.seen_id: message.seen_id, Message.seen_at: message.seen_at}
        copy = outbox.add(
            db, message.path, _yet_to_arrive(message), message.beat_type, {**seen, **_not_before(db, message.due_at)}
        )
        # Whether a plan has had its follow-up is now read from the copy.
        its_plans = (Note.chat == message.chat) & (Note.message_id == message_id)
        db.run(update(Note).where(its_plans).values({Note.message_id: copy}))
    queues.try_to_queue([OUTBOX], wake=True)
    return copy


def _yet_to_arrive(message: Message) -> str:
    if message.parts_sent and (transport := transport_for(message.path)):
        return "\n".join(transport.split(message.text)[message.parts_sent :])
    return message.text
