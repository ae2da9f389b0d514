"""What Grillo holds of one chat, besides its verdict."""

from sqlalchemy import select

from grillo_tasks.beats.registry import LEDGERS
from grillo_tasks.operations import beats, chats
from grillo_tasks.operations.listings import Item
from grillo_tasks.store.db import Db
from grillo_tasks.store.ledgers import Message
from grillo_tasks.store.tables import Chat, Compaction


def exists(db: Db, chat: str) -> bool:
    """Whether it has a line, a switch, a message or a memory."""
    traces = (
        select(Chat.chat).where(Chat.chat == chat, chats.is_known(db)),
        *(select(table.chat).where(table.chat == chat).limit(1) for table in (Message, Compaction)),
    )
    return any(map(db.value, traces))


def last_attempts(db: Db, chat: str) -> list[Item]:
    """The newest row of each ledger that writes messages, such as a draft or an owed reply, and how it ended."""
    found = [
        attempt | {"ledger": ledger.name}
        for ledger in LEDGERS
        if ledger.message_link is not None
        for attempt in beats.attempts(db, ledger, ledger.table.chat == chat, ledger.table.id.desc(), 1)
    ]
    return sorted(found, key=lambda attempt: attempt["at"], reverse=True)
