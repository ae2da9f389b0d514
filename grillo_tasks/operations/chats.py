"""One chat, for an operator: why it is held, its switches, and forgetting it."""

from datetime import datetime
from typing import Any

from grillo_tasks.delivery.gates.outreach import Rules, Verdict
from grillo_tasks.delivery.record import activity_note
from grillo_tasks.store import chats, facts, host
from grillo_tasks.store.db import Db
from grillo_tasks.store.facts import Facts, moment
from grillo_tasks.store.history import History, Line
from grillo_tasks.store.owed import LEDGERS
from grillo_tasks.store.paths import chat_key, paths_of

SHOWN_LINES = 8


def verdicts(db: Db, paths: list[str]) -> list[dict[str, Any]]:
    rules = Rules.current(db)
    return [_shown(chat, rules.verdict(chat)) for chat in facts.of(db, [chat_key(path) for path in paths])]


def why(db: Db, path: str) -> dict[str, Any]:
    """The verdict, when it ends, and the newest lines. Those that caused it are marked, and included however old."""
    rules, history = Rules.current(db), History(db, chat_key(path))
    chat = facts.of(db, [history.chat])[0]
    verdict = rules.verdict(chat)
    # Epoch seconds hold a time to within a microsecond, either way.
    causes = [
        line
        for at in _cause_times(chat, verdict)
        if (when := moment(at and at - 1e-6))
        for line in history.first_since(when)
    ]
    lines = sorted({*causes, *history.recent(SHOWN_LINES)}, key=lambda line: line.at)
    answered_until = max((line.at for line in history.spoken(SHOWN_LINES) if line.own), default=None)
    role = "context" if rules.is_answered_live(chat) else "target"
    return {**_shown(chat, verdict), "lines": [_line(line, role, answered_until, line in causes) for line in lines]}


def _shown(chat: Facts, verdict: Verdict) -> dict[str, Any]:
    return {
        "interface_path": chat.chat,
        **verdict.shown(),
        "muted": chat.muted,
        "timezone": chat.timezone,
        "last_human_at": moment(chat.human_at),
        "last_own_at": moment(chat.own_at),
        "unanswered": len(chat.unanswered()),
    }


def _cause_times(chat: Facts, verdict: Verdict) -> list[float]:
    return {
        "muted": [] if chat.muted else [chat.stop_at if chat.stop_at > chat.start_at else chat.left_alone_at],
        "inactive": [chat.human_at],
        "live_conversation": [max(chat.human_at, chat.own_at)],
        "unanswered_limit": chat.unanswered(),
        "awaiting_reply": [chat.own_at],
        "group_gap": [max(chat.outreach, default=0)],
    }.get(verdict.name, [])


def _line(line: Line, role: str, answered_until: datetime | None, cause: bool) -> dict[str, Any]:
    return {
        "created_at": line.at,
        "sender_name": line.speaker,
        "text": line.text,
        "role": "own" if line.own else role,
        "answered": not line.own and answered_until is not None and line.at < answered_until,
        "cause": cause,
    }


def change(db: Db, path: str, **switches: object) -> dict[str, Any]:
    """Set `muted`, `timezone` or `persona`. Gives the chat's verdict."""
    if switches:
        chats.lock(db, chat_key(path))
        chats.note(db, chat_key(path), **switches)
    return verdicts(db, [path])[0]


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
