"""Chats by the names of their people."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Select,
    SQLColumnExpression,
    and_,
    case,
    func,
    literal,
    literal_column,
    select,
    true,
)

from grillo_tasks.chats.paths import chat_key, is_public
from grillo_tasks.operations import chats
from grillo_tasks.operations.listings import Page
from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db
from grillo_tasks.store.tables import Chat

MAX_WORDS = 8
"""A search looks for this many of its words."""


class Name(NamedTuple):
    person: str | None
    """Whoever wrote last."""
    group: bool


def names(db: Db, wanted: Iterable[str]) -> dict[str, Name]:
    """A chat's name for each of these keys that Grillo knows."""
    rows = db.tuples(select(Chat.chat, Chat.name, Chat.crowd).where(bulk.among(Chat.chat, set(wanted))))
    return {chat: Name(name, crowd or is_public(chat)) for chat, name, crowd in rows}


def matching(search: str) -> Select[str]:
    """The chats whose name or path holds every word of the search, whatever its case and accents."""
    return select(Chat.chat).where(_test(search))


def directory(
    db: Db, search: str, verdict: str, kept: Collection[str], start: int, limit: int
) -> tuple[Page, Counter[str]]:
    """The chats that match, the one in which a person wrote last first, and how many of them have each verdict.

    The `kept` chats are listed whatever their verdict. It reads stored verdicts, so the caller first has them reviewed.
    """
    test = chats.is_known(db) & _test(search)
    counts = db.tuples(select(Chat.verdict, func.count()).where(test).group_by(Chat.verdict))
    if verdict:
        test &= (Chat.verdict == verdict) | Chat.chat.in_(kept)
    found = select(Chat).where(test).order_by(Chat.human_at.desc().nulls_last(), Chat.chat)
    rows = db.rows(found.offset(start).limit(limit + 1))
    return (
        Page(chats.of_rows(db, rows[:limit]), start + limit if len(rows) > limit else None),
        Counter({str(standing): count for standing, count in counts if standing}),
    )


def _test(search: str) -> ColumnElement[bool]:
    is_ascii = func.octet_length(Chat.name) == func.length(Chat.name)  # Such a name skips the costly part.
    text = func.lower(func.concat(case((is_ascii, Chat.name), else_=_without_accents(Chat.name)), " ", Chat.chat))
    words = (func.lower(_without_accents(literal(chat_key(word)))) for word in search.split()[:MAX_WORDS])
    return and_(true(), *(func.strpos(text, word) > 0 for word in words))


def _without_accents(text: SQLColumnExpression[Any]) -> ColumnElement[str]:
    return func.regexp_replace(func.normalize(text, literal_column("NFKD")), "[\u0300-\u036f]", "", "g")
