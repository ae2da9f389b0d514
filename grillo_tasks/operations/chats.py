"""One chat, for an operator: why it is held, and its switches."""

from datetime import datetime
from typing import Any

from grillo_tasks.chats import facts
from grillo_tasks.chats import records as chats
from grillo_tasks.chats.facts import Facts, moment
from grillo_tasks.chats.history import History, Line
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.delivery.gates.outreach import Rules, Verdict
from grillo_tasks.store.db import Db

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
