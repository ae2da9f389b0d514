"""Finding a chat's memories, each filtered as it is read."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select

from grillo_tasks.chats import records
from grillo_tasks.chats.history import History
from grillo_tasks.memory.recall.finding import Search
from grillo_tasks.memory.recall.shelves import SHARED, SHARED_MEMORY, Shelf, owners
from grillo_tasks.memory.recall.terms import asked_for
from grillo_tasks.memory.summaries import split_memory
from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import StoredMemory
from grillo_tasks.text.clean import REMOVED, clean

_PASSAGES_A_MEMORY = 10


class Found(NamedTuple):
    id: int
    created_at: datetime
    content: str
    summary: str
    quotes: list[str]
    tags: str | None
    emotion: str | None
    source: str | None


def search(db: Db, chat: str, query: str = "", limit: int = 20) -> list[Found]:
    """The best match first, or the newest with no query."""
    bot_name = records.bot_name(db, records.find(db, chat))
    own = StoredMemory.scope == chat
    theirs = select(StoredMemory).where(own | SHARED_MEMORY if SHARED in owners(chat) else own)
    if query.strip():
        ids = _best(Search(History(db, chat), bot_name, (Shelf.PASSIVE, Shelf.MEMORY)), query, limit)
        rows = sorted(db.rows(theirs.where(bulk.among(StoredMemory.id, ids))), key=lambda row: ids.index(row.id))
    else:
        rows = list(db.rows(theirs.order_by(StoredMemory.created_at.desc(), StoredMemory.id.desc()).limit(limit)))
    return [_filtered(row, bot_name) for row in rows]


def _best(finding: Search, query: str, limit: int) -> list[int]:
    """A memory is as good as the passage of it that covers most of the query. Of two such, the later comes first."""
    count = limit * _PASSAGES_A_MEMORY + 50
    found = [each for some in finding.find(asked_for(query), count, count) for each in some if each.hit.cover]
    found.sort(key=lambda each: (round(each.hit.cover, 3), each.document.at), reverse=True)
    return list(dict.fromkeys(each.document.id for each in found))[:limit]


def _filtered(row: StoredMemory, bot_name: str) -> Found:
    content = clean(row.content, bot_name)
    summary, quotes = split_memory(content)
    quotes = [quote for quote in quotes if not quote.endswith(f"“{REMOVED}”")]
    tags, emotion = (text and clean(text, bot_name) for text in (row.tags, row.emotion))
    return Found(row.id, row.created_at, content, summary, quotes, tags, emotion, row.source)
