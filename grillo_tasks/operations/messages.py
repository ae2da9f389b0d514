"""Sending a message by hand, looking one up, and deciding on a proposal."""

from typing import Any

from sqlalchemy import select

from grillo_tasks.beats.registry import OUTBOX
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.delivery import outbox
from grillo_tasks.jobs import queues
from grillo_tasks.operations import beats
from grillo_tasks.operations.inputs import NewMessage
from grillo_tasks.store.db import Column, Db, transaction
from grillo_tasks.store.ledgers import Message
from grillo_tasks.store.statuses import Cause


def send(message: NewMessage) -> int:
    """Put a message in the outbox, from which it meets the gates. Gives its id, or that of its first posting."""
    posting: dict[Column, object] = {Message.posted_id: message.id}
    with transaction() as db:
        if message.send_at and message.send_at > db.now:
            posting |= {Message.due_at: message.send_at, Message.expires_at: message.send_at + outbox.MESSAGE_LIFE}
            posting |= {Message.cause: Cause.LATER, Message.detail: "waiting for its time"}
        message_id = outbox.add(db, message.interface_path, message.text, message.beat_type, posting)
        if message_id is None:
            first = (Message.chat == chat_key(message.interface_path)) & (Message.posted_id == message.id)
            return db.one(select(Message.id).where(first))
    queues.try_to_queue([OUTBOX], wake=message.send_at is not None)
    return message_id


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
