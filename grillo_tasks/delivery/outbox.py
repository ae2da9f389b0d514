"""Putting messages in the outbox, and deciding on proposals."""

from datetime import datetime, timedelta

from grillo_tasks.chats.paths import chat_key
from grillo_tasks.jobs.owed import OUTBOX
from grillo_tasks.store.db import Db

MESSAGE_LIFE = timedelta(hours=1)
PROPOSAL_LIFE = timedelta(days=1)


def add(
    db: Db,
    path: str,
    text: str,
    beat_type: str,
    *,
    proposed: bool = False,
    expires_at: datetime | None = None,
    **origin: object,
) -> int | None:
    """Owe a message, and give its id. `origin` holds the columns that tie it to a draft or a reply.

    None when the chat already has an open message from a draft, or from a reply, like this one.
    """
    message = {
        "chat": chat_key(path),
        "path": path,
        "text": text,
        "beat_type": beat_type,
        "expires_at": expires_at or db.now + (PROPOSAL_LIFE if proposed else MESSAGE_LIFE),
        **({"status": "proposed", "due_at": None} if proposed else {}),
        **origin,
    }
    message_id: int | None = db.insert("grillo.outbox", message, unless_taken=True)
    return message_id


def approve(db: Db, message_id: int) -> bool:
    """Let a proposal go to the gates. False if it is not a waiting proposal."""
    sql = "UPDATE grillo.outbox SET status = 'pending', due_at = now() WHERE id = :id AND status = 'proposed'"
    return bool(db.run(sql, id=message_id).rowcount)


def reject(db: Db, message_id: int) -> bool:
    where = "id = :id AND status = 'proposed'"
    return bool(OUTBOX.settle_all(db, where, "'rejected'", "'rejected by the operator'", id=message_id))
