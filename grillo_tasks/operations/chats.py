"""Chats, for an operator: listing them, why one is held, and its switches."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, func, select

from grillo_tasks.chats import facts, hours, records
from grillo_tasks.chats.facts import NEVER, Facts, if_ever
from grillo_tasks.chats.history import History, Line
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.chats.verdicts import Rules, Verdict
from grillo_tasks.operations.listings import Page
from grillo_tasks.store.db import Db, Values
from grillo_tasks.store.statuses import NoteKind, Standing
from grillo_tasks.store.tables import Chat

SHOWN_LINES = 8


def directory(db: Db, search: str, after: str, limit: int) -> Page:
    """Verdicts, by path. A `search` with a slash is the start of a path; any other, a part of one in any case.

    It reads the chats' rows alone, so the caller first has them catch up.
    """
    if "/" in search:
        matches = Chat.chat.startswith(chat_key(search), autoescape=True)
    else:
        matches = Chat.chat.icontains(search, autoescape=True)
    rows = db.rows(select(Chat).where(is_known(db), matches, Chat.chat > after).order_by(Chat.chat).limit(limit + 1))
    return Page(of_rows(db, rows[:limit]), rows[limit - 1].chat if len(rows) > limit else None)


def is_known(db: Db) -> ColumnElement[bool]:
    """The test for a chat that has a line, or a switch that was set."""
    switched = Chat.muted | (Chat.muted_until > db.now) | func.coalesce(Chat.timezone, Chat.persona).is_not(None)
    return (func.cardinality(Chat.paths) > 0) | switched


def of_rows(db: Db, rows: Sequence[Chat]) -> list[dict[str, Any]]:
    rules = Rules.current(db)
    return [_shown(chat, rules) for chat in facts.of_rows(db, rows)]


def why(db: Db, path: str, count: int = SHOWN_LINES) -> dict[str, Any]:
    """The verdict, when it ends, and the newest lines. Those that caused it are marked, and included however old."""
    rules, history = Rules.current(db), History(db, chat_key(path))
    chat = facts.of_history(history)
    verdict = rules.verdict(chat)
    causes = [line for at in _cause_times(chat, verdict) if at > NEVER and (line := history.first_since(at))]
    lines = sorted({*causes, *history.recent(count)}, key=lambda line: line.at)
    answers = [line.at for line in history.conversation(count) if line.own and line.id is not None]
    answered_until = max(answers, default=NEVER)
    role = "context" if rules.is_answered_live(chat) else "target"
    return {**_shown(chat, rules), "lines": [_line(line, role, answered_until, line in causes) for line in lines]}


def change(db: Db, path: str, switches: Values) -> dict[str, Any]:
    """Gives the chat's verdict."""
    chat = chat_key(path)
    if Chat.muted in switches:  # With a time, this is a mute until then. Without one, it replaces any such mute.
        until = switches.get(Chat.muted_until)
        switches = {**switches, Chat.muted: switches[Chat.muted] and not until, Chat.muted_until: until}
    if switches:
        records.lock(db, chat)
        records.change(db, chat, switches)
    known = facts.of_history(History(db, chat))
    return _shown(known, Rules.current(db))


def _shown(chat: Facts, rules: Rules) -> dict[str, Any]:
    muted_until = chat.muted_until if chat.muted_until > rules.now else None
    return {
        "interface_path": chat.chat,
        "name": chat.name,
        **rules.verdict(chat).shown(),
        "next_at": rules.next_at(chat),
        "muted": chat.muted or muted_until is not None,
        "muted_until": muted_until,
        "hours": hours.chart(chat.hours),
        "usual_hours": sorted(rules.usual_hours(chat)),
        "timezone": chat.timezone,
        "last_human_at": if_ever(chat.human_at),
        "last_own_at": if_ever(chat.own_at),
        "unanswered": len(chat.unanswered()),
    }


def _cause_times(chat: Facts, verdict: Verdict) -> list[datetime]:
    return {
        Standing.MUTED: [] if chat.muted or verdict.until else [chat.stopped_at or chat.left_alone_at],
        Standing.INACTIVE: [chat.human_at],
        Standing.LIVE_CONVERSATION: [max(chat.human_at, chat.own_at)],
        Standing.UNANSWERED_LIMIT: chat.unanswered(),
        Standing.AWAITING_REPLY: [chat.own_at],
        Standing.ASKED_TO_WAIT: [
            note.said_at for note in chat.dated_notes if note.kind is NoteKind.WAIT and note.line_id
        ],
        Standing.GROUP_GAP: [max(chat.outreach, default=NEVER)],
        Standing.NOTHING_TO_SAY: [chat.human_at],
    }.get(verdict.name, [])


def _line(line: Line, role: str, answered_until: datetime, cause: bool) -> dict[str, Any]:
    return {
        "created_at": line.at,
        "sender_name": line.speaker,
        "text": line.text,
        "role": "own" if line.own else role,
        "answered": not line.own and line.at < answered_until,
        "cause": cause,
        "unconfirmed": line.id is None,
    }
