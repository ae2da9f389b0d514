"""What Grillo holds of a chat besides its verdict, and what it tried to write there."""

from collections.abc import Callable
from datetime import datetime

from sqlalchemy import ColumnElement, select

from grillo_tasks.beats.registry import LEDGERS
from grillo_tasks.operations import beats, chats
from grillo_tasks.operations.listings import Item
from grillo_tasks.store.db import Db
from grillo_tasks.store.ledgers import Message, Owed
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
    return _newest_first(db, lambda table: table.chat == chat, 1)


def failed_since(db: Db, since: datetime, limit: int) -> list[Item]:
    """The newest of those attempts that failed, in any chat."""
    return _newest_first(db, lambda table: (table.settled_at > since) & table.went_wrong(), limit)[:limit]


def _newest_first(db: Db, test: Callable[[type[Owed]], ColumnElement[bool]], of_each: int) -> list[Item]:
    found = [
        attempt | {"ledger": ledger.name}
        for ledger in LEDGERS
        if ledger.message_link is not None
        for attempt in beats.attempts(db, ledger, test(ledger.table), ledger.table.id.desc(), of_each)
    ]
    return sorted(found, key=lambda attempt: attempt["at"], reverse=True)
