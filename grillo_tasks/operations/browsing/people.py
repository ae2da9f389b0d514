"""Chats by the names of their people."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from sqlalchemy import select

from grillo_tasks.chats.paths import chat_key, is_public
from grillo_tasks.operations import chats
from grillo_tasks.operations.listings import Page
from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db
from grillo_tasks.store.tables import Chat
from grillo_tasks.text.words import fold


class Name(NamedTuple):
    person: str | None
    """Whoever wrote last."""
    group: bool


def names(db: Db, wanted: Iterable[str]) -> dict[str, Name]:
    """A chat's name for each of these keys that Grillo knows."""
    rows = db.tuples(select(Chat.chat, Chat.name, Chat.crowd).where(bulk.among(Chat.chat, set(wanted))))
    return {chat: Name(name, crowd or is_public(chat)) for chat, name, crowd in rows}


def matching(db: Db, search: str) -> list[str]:
    """The chats whose name or path holds every word of the search, whatever its case and accents."""
    words = _words(search)
    return [chat for chat, name in db.tuples(select(Chat.chat, Chat.name)) if _matches(words, chat, name)]


def directory(
    db: Db, search: str, verdict: str, kept: Collection[str], start: int, limit: int
) -> tuple[Page, Counter[str]]:
    """The chats that match, the one in which a person wrote last first, and how many of them have each verdict.

    The `kept` chats are listed whatever their verdict. It reads stored verdicts, so the caller first has them reviewed.
    """
    newest_first = select(Chat.chat, Chat.name, Chat.verdict).order_by(Chat.human_at.desc().nulls_last(), Chat.chat)
    words, rows = _words(search), db.tuples(newest_first.where(chats.is_known(db)))
    found = [(chat, standing) for chat, name, standing in rows if _matches(words, chat, name)]
    listed = [chat for chat, standing in found if not verdict or standing == verdict or chat in kept]
    page = listed[start : start + limit]
    shown: dict[str, dict[str, Any]] = {
        chat["interface_path"]: chat
        for chat in chats.of_rows(db, db.rows(select(Chat).where(bulk.among(Chat.chat, page))))
    }
    return (
        Page([shown[chat] for chat in page], start + limit if len(listed) > start + limit else None),
        Counter(str(standing) for _, standing in found if standing),
    )


def _words(search: str) -> list[str]:
    return [fold(chat_key(word)) for word in search.split()]


def _matches(words: list[str], chat: str, name: str | None) -> bool:
    text = fold(f"{name or ''} {chat}") if words else ""
    return all(word in text for word in words)
