"""Sending a message by hand, looking one up, and deciding on a proposal."""

from typing import Any

from grillo_tasks import queues
from grillo_tasks.delivery import outbox
from grillo_tasks.jobs.owed import OUTBOX
from grillo_tasks.operations.inputs import NewMessage
from grillo_tasks.store.db import Db, transaction

COLUMNS = "id, status, detail, path AS interface_path, beat_type, text, matched, created_at, due_at, settled_at"


def send(message: NewMessage) -> int:
    """Put a message in the outbox, from which it meets the gates. Gives its id."""
    with transaction() as db:
        message_id = outbox.add(db, message.interface_path, message.text, message.beat_type)
    assert message_id, "only the message of a draft or a reply can clash"
    queues.nudge(OUTBOX)
    return message_id


def find(db: Db, message_id: int) -> dict[str, Any] | None:
    row = db.row(f"SELECT {COLUMNS} FROM grillo.outbox WHERE id = :id", id=message_id)
    return row._asdict() if row else None


def decide(message_id: int, *, approve: bool) -> bool:
    """False if the message is not a waiting proposal. An approved one passes the gates again."""
    with transaction() as db:
        decided = (outbox.approve if approve else outbox.reject)(db, message_id)
    queues.nudge(OUTBOX)
    return decided
