"""A chat's row: finding it, locking it and changing it."""

from collections.abc import Iterable

from sqlalchemy import ARRAY, Text, any_, bindparam, cast, false, func, select
from sqlalchemy.dialects.postgresql import insert

from grillo_tasks.store import host
from grillo_tasks.store.db import Db, Values
from grillo_tasks.store.tables import Chat

_FIND = select(Chat).where(Chat.chat == bindparam("chat"))
_CHATS = cast(bindparam("chats"), ARRAY(Text))
_FIND_ALL = select(Chat).where(Chat.chat == any_(_CHATS))
LOCK_KNOWN = _FIND_ALL.order_by(Chat.chat.collate("C")).with_for_update(key_share=True)
"""As `lock_all`, in the same order and at half the cost, for `chats` that are known to have rows."""
_ADD = insert(Chat.table()).from_select(["chat"], select(func.unnest(_CHATS)))
_LOCK_ONE = _ADD.on_conflict_do_update(index_elements=[Chat.chat], set_={Chat.muted: Chat.muted}).returning(Chat)
# This locks the rows without rewriting them. It cannot return them, but for many rows a second statement costs less.
_LOCK_ALL = _ADD.on_conflict_do_update(index_elements=[Chat.chat], set_={Chat.muted: Chat.muted}, where=false())


def find(db: Db, chat: str) -> Chat | None:
    return db.row(_FIND, chat=chat)


def bot_name(db: Db, row: Chat | None) -> str:
    """What the bot is called in this chat."""
    return row.bot_name if row and row.bot_name else host.of(db).name


def lock(db: Db, chat: str) -> Chat:
    """Serialise what is said in a chat, stored for it or forgotten of it, until the transaction ends."""
    return db.rows(_LOCK_ONE, chats=[chat])[0]


def lock_all(db: Db, chats: Iterable[str]) -> dict[str, Chat]:
    """Gives their rows, and makes those that are missing. Call it once a transaction, before any other write.

    Every caller takes its chats in the same order, so two that overlap cannot deadlock.
    """
    names = sorted(set(chats))
    db.run(_LOCK_ALL, chats=names)
    return {row.chat: row for row in db.rows(_FIND_ALL, chats=names)}


def change(db: Db, chat: str, values: Values = {}) -> None:
    """Set columns of a chat that the caller has locked. The observer's next run judges it again."""
    db.change(Chat, chat, {Chat.review_at: db.now, **values})
