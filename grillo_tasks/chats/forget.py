"""Forgetting a chat."""

from typing import Any

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.dialects.postgresql import insert

from grillo_tasks.chats import groups, heard, records
from grillo_tasks.chats.paths import chat_key, paths_of
from grillo_tasks.jobs import holds
from grillo_tasks.store import host
from grillo_tasks.store.db import Db, Values
from grillo_tasks.store.declared import Row, own_tables
from grillo_tasks.store.host_tables import (
    Activity,
    ArchivedEntry,
    DiaryEntry,
    Failure,
    HistoryLine,
    IndexEntry,
    StoredMemory,
)
from grillo_tasks.store.ledgers import Owed
from grillo_tasks.store.recall import Segment
from grillo_tasks.store.tables import Chat, Compaction, Hold

OWN_DIARY = "grillo"
"""The `interface` of a diary row that belongs to the chat in its `chat_id`."""

_SWITCHES = (Chat.muted, Chat.muted_until, Chat.timezone, Chat.persona, Chat.bot_name)
DERIVED = (Segment,)
"""Tables that only help to search the others. They are forgotten like any other, but not exported."""

_COUNTED_AS: dict[type[Row], str] = {
    HistoryLine: "lines",
    DiaryEntry: "diary",
    ArchivedEntry: "diary",
    StoredMemory: "memories",
}


def activity_note(chat: str) -> str:
    """What SyntH's History page shows of an outreach, in place of the prompt."""
    return f"Grillo reached out to {chat}."


def holdings(db: Db, chat: str) -> dict[type[Row], ColumnElement[bool]]:
    """Every table that holds something of a chat, with the test for its rows, in an order that is safe to delete in.

    Owed work comes first: a write that is under way finishes before that goes, and any later one is fenced off.
    """
    bot = host.of(db)
    own: dict[type[Row], ColumnElement[bool]] = {
        table: table.table().c.chat == chat for table in own_tables() if "chat" in table.table().c
    }
    found = dict(pair for pair in own.items() if issubclass(pair[0], Owed))
    found[HistoryLine] = HistoryLine.interface_path.in_(paths_of(db, chat))
    found[Failure] = Failure.interface_path.in_(paths_of(db, chat, Failure.interface_path))
    found[StoredMemory] = StoredMemory.scope == chat
    found[IndexEntry] = IndexEntry.id.in_(select(Compaction.index_id).where(Compaction.chat == chat))
    for diary in (DiaryEntry, ArchivedEntry) if bot.own else ():
        found[diary] = (diary.interface == OWN_DIARY) & (diary.chat_id == chat)
    if bot.has(Activity):
        found[Activity] = Activity.prompt_text == activity_note(chat)
    found[Hold] = Hold.scope == holds.of_chat(chat)
    return found | own


def forget(db: Db, path: str, *, mute: bool = True) -> dict[str, Any]:
    """Delete a chat's history, own diary, memories and records. Gives counts of what went.

    Without `mute`, as for a bot's own reset command, the chat goes on with the switches that it had.
    """
    chat = chat_key(path)
    row = records.lock(db, chat)
    groups.lock(db, chat)
    said = heard.in_whole_history(db, chat, paths_of(db, chat), row)
    deleted = dict.fromkeys(("lines", "diary", "memories", "records"), 0)
    for table, test in holdings(db, chat).items():
        deleted[_COUNTED_AS.get(table, "records")] += db.run(delete(table).where(test))
    switches = {Chat.muted: True} if mute else {column: getattr(row, column.key) for column in _SWITCHES}
    opt_outs = {column: getattr(said, column.key) for column in heard.OPT_OUTS}
    kept: Values = {Chat.chat: chat, Chat.review_at: db.now, Chat.forgotten_at: db.now, **switches, **opt_outs}
    db.run(insert(Chat).values(dict(kept)))
    return {
        "interface_path": chat,
        "muted": mute or row.muted,
        "deleted": deleted,
        "note": "The shared diary and its memories stay, and may still speak of this chat.",
    }
