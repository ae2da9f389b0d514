"""A chat's row: finding it, locking it and changing it."""

from collections.abc import Iterable

from sqlalchemy import select, update

from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db, Values
from grillo_tasks.store.tables import Chat


def find(db: Db, chat: str) -> Chat | None:
    return db.row(select(Chat).where(Chat.chat == chat))


def lock(db: Db, chat: str) -> Chat:
    """Serialise what is said in a chat, stored for it or forgotten of it, until the transaction ends."""
    return lock_all(db, [chat])[chat]


def lock_all(db: Db, chats: Iterable[str]) -> dict[str, Chat]:
    """Gives their rows, and makes those that are missing. Call it once a transaction, before any other write.

    Every caller takes its chats in the same order, so two that overlap cannot deadlock.
    """
    rows = bulk.insert([Chat.chat], ([chat] for chat in sorted(set(chats))))
    locking = rows.on_conflict_do_update(index_elements=[Chat.chat], set_={Chat.muted: Chat.muted})
    return {row.chat: row for row in db.rows(locking.returning(Chat))}


def change(db: Db, chat: str, values: Values = {}) -> None:
    """Set columns of a chat that the caller has locked. The observer's next run judges it again."""
    db.run(update(Chat).where(Chat.chat == chat).values({Chat.review_at: db.now, **values}))
