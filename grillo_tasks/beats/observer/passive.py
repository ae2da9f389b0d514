"""Passive memories: each human line of an active chat, stored once."""

import json
from datetime import datetime, timedelta

from sqlalchemy import exists, select

from grillo_tasks.chats import facts, records
from grillo_tasks.chats.history import SPEAKER, human
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.chats.verdicts import muted, unroutable
from grillo_tasks.memory.recall.documents import TWO_LINES_BEFORE
from grillo_tasks.memory.recall.shelves import PASSIVE_SOURCE
from grillo_tasks.settings import settings
from grillo_tasks.store import bulk, host
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.store.host_tables import HistoryLine, StoredMemory
from grillo_tasks.store.tables import Chat, NotedLine
from grillo_tasks.text.clean import REMOVED, clean

PER_RUN = 10_000
MIN_AGE = timedelta(minutes=5)
"""A younger line is still in the host's own context, which would recall it as a memory of itself."""
_PASSIVE = {
    StoredMemory.author: "observer",
    StoredMemory.source: PASSIVE_SOURCE,
    StoredMemory.tags: json.dumps(["grillo", "observer", "passive"]),
}


def store() -> int:
    """Gives how many were stored. A muted or unroutable chat's are passed over."""
    s = settings()
    if not s.observer_store_memories or s.forbids("write_memory"):
        return 0
    with transaction() as db:
        in_window = HistoryLine.created_at.between(
            db.now - timedelta(days=s.observer_activity_window_days), db.now - MIN_AGE
        )
        fresh = in_window & human(db) & ~exists().where(NotedLine.line_id == HistoryLine.id)
        found = db.tuples(
            select(HistoryLine.id, HistoryLine.interface_path)
            .where(fresh)
            .order_by(HistoryLine.created_at)
            .limit(PER_RUN)
        )
        rows = records.lock_all(db, (chat_key(path) for _, path in found))
        wanted = {chat.chat for chat in facts.of_rows(db, list(rows.values())) if not (muted(chat) or unroutable(chat))}
        # Read again under the locks, since a chat may have been forgotten, or another run may have taken a line.
        lines = db.tuples(
            select(HistoryLine.id, HistoryLine.interface_path, HistoryLine.created_at, SPEAKER)
            .add_columns(HistoryLine.message_text, TWO_LINES_BEFORE)
            .where(fresh, bulk.among(HistoryLine.id, (line_id for line_id, _ in found)))
            .order_by(HistoryLine.created_at)
        )
        db.run(bulk.insert([NotedLine.line_id], ([line[0]] for line in lines)))
        memories = [
            (at, chat, content)
            for _, path, at, speaker, text, before in lines
            if (chat := chat_key(path)) in wanted and (content := worded(db, rows[chat], at, speaker, text, before))
        ]
        db.run(bulk.insert([StoredMemory.created_at, StoredMemory.scope, StoredMemory.content], memories, _PASSIVE))
    return len(memories)


def worded(db: Db, chat: Chat, at: datetime, speaker: str, text: str, before: list[str]) -> str | None:
    """A line as a memory, which the host reads unfiltered. None for one that holds only secrets or orders."""
    bot_name = records.bot_name(db, chat)
    rows = clean(text, bot_name).split("\n")
    said = "\n".join(clean("\n".join([*reversed(before), *rows]), bot_name).split("\n")[-len(rows) :])
    if not said.replace(REMOVED, "").strip():
        return None
    return f"{at.astimezone(host.of(db).zone):%Y-%m-%d %H:%M %Z}, {speaker}: {said}"
