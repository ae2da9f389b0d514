"""Forgetting a chat."""

from typing import Any

from grillo_tasks.chats import facts
from grillo_tasks.chats import records as chats
from grillo_tasks.chats.facts import moment
from grillo_tasks.chats.paths import chat_key, paths_of
from grillo_tasks.delivery.record import activity_note
from grillo_tasks.jobs.owed import LEDGERS
from grillo_tasks.store import host
from grillo_tasks.store.db import Db


def forget(db: Db, path: str) -> dict[str, Any]:
    """Delete a chat's history, own diary, memories and records, and leave it muted. Gives counts of what went."""
    chat, bot = chat_key(path), host.of(db)
    db.lock("forget")
    chats.lock(db, chat)
    known = facts.of(db, [chat])[0]
    # Its owed work goes first. A write that is under way finishes before this, and any later one is fenced off.
    records = sum(
        db.run(f"DELETE FROM grillo.{ledger.name} WHERE chat = :chat", chat=chat).rowcount for ledger in LEDGERS
    )
    paths = paths_of(db, chat)

    def delete(rows: str, **values: object) -> int:
        return db.run(f"DELETE FROM {rows}", chat=chat, **values).rowcount

    gone = {"lines": delete("chat_history_cache WHERE interface_path = ANY(:paths)", paths=paths), "diary": 0}
    gone["memories"] = delete("memories WHERE scope = :chat")
    delete("archived_memories WHERE id IN (SELECT index_id FROM grillo.compactions WHERE chat = :chat)")
    records += delete("grillo.compactions WHERE chat = :chat")
    records += delete("llm_failure_log WHERE interface_path = ANY(:paths)", paths=paths_of(db, chat, "llm_failure_log"))
    for table in ("ai_diary", "ai_diary_archive") if bot.own else ():
        gone["diary"] += delete(f"{table} WHERE interface = 'grillo' AND chat_id = :chat")
    if "grillo_activity_log" in bot.columns:
        records += delete("grillo_activity_log WHERE prompt_text = :note", note=activity_note(chat))
    delete("grillo.chats WHERE chat = :chat")
    # A person's /stop is their word, and outlasts the line that held it.
    chats.note(
        db, chat, muted=True, forgotten_at=db.now, stop_at=moment(known.stop_at), start_at=moment(known.start_at)
    )
    return {
        "interface_path": chat,
        "muted": True,
        "deleted": {**gone, "records": records},
        "note": "The shared diary and its memories stay, and may still speak of this chat.",
    }
