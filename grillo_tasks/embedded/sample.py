"""The sample: fictional chats that show each verdict, a week of diary, and one failed turn.

In sample.json a line is [minutes ago, speaker, text], where the speaker `outreach` is the observer. A note is
[the place of its line, kind, text, days from today].
"""

import json
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import delete, insert

from grillo_tasks.beats import schedule
from grillo_tasks.beats.compaction import passes
from grillo_tasks.chats import records
from grillo_tasks.chats.facts import OUTREACH
from grillo_tasks.chats.forget import forget
from grillo_tasks.chats.history import History
from grillo_tasks.delivery import outbox
from grillo_tasks.memory import search as memories
from grillo_tasks.memory.notes import book
from grillo_tasks.operations import chats, intake
from grillo_tasks.operations.inputs import NewDiary, NewLine
from grillo_tasks.settings import settings
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.store.host_tables import Failure
from grillo_tasks.store.ledgers import Draft, Message
from grillo_tasks.store.notes import Note
from grillo_tasks.store.statuses import Status
from grillo_tasks.store.tables import Chat

DIARIST = "local/diary"
FAILED = "local/recipes"

_ZONES = [f"Etc/GMT{hours:+}" for hours in range(-12, 12)]


def prepare() -> None:
    """Write the sample afresh, dated from now. Whatever else was put in this store stays."""
    sample = json.loads(Path(__file__).with_suffix(".json").read_text("utf-8"))
    passes.cancel()
    with transaction() as db:
        schedule.set_paused(db, True)  # Until the beats have been shown: a tick would take their work.
        for chat in (DIARIST, *sample["chats"]):
            forget(db, chat)
            db.run(delete(Chat).where(Chat.chat == chat))
        for chat, story in sample["chats"].items():
            _add_chat(db, chat, story)
        oldest = db.now - timedelta(days=settings().compaction_age_days + len(sample["diary"]))
        days = enumerate(sample["diary"])
        intake.add_diary(
            db, [NewDiary(text=text, created_at=oldest + timedelta(days=n), interface_path=DIARIST) for n, text in days]
        )


def add_failure() -> None:
    with transaction() as db:
        failure = {Failure.failure_code: "timeout", Failure.stage: "llm_fallback", Failure.reason: "sample"}
        db.run(insert(Failure).values({**failure, Failure.interface_path: FAILED}))


def longest_memory() -> str | None:
    with transaction() as db:
        return max((str(memory.content) for memory in memories.search(db, DIARIST)), key=len, default=None)


def _add_chat(db: Db, chat: str, story: dict[str, Any]) -> None:
    for minutes, speaker, text in story["lines"]:
        at = db.now - timedelta(minutes=minutes)
        sender = "self" if speaker in ("self", "outreach") else f"user:{speaker}"
        intake.add_lines(
            db, [NewLine(interface_path=chat, sender_id=sender, sender_name=speaker, text=text, created_at=at)]
        )
        if speaker == "outreach":
            sent = {Message.status: Status.SENT, Message.created_at: at, Message.said_at: at, Message.settled_at: at}
            outbox.add(db, chat, text, OUTREACH, sent)
    if story.get("draft"):
        db.run(
            insert(Draft).values(
                {Draft.chat: chat, Draft.reactive: False, Draft.due_at: db.now + timedelta(minutes=30)}
            )
        )
    zone = _zone(db.now, night=story.get("night", False))
    chats.change(db, chat, {Chat.timezone: zone})
    _add_notes(History(db, chat), story.get("notes", ()), db.now.astimezone(ZoneInfo(zone)).date())


def _add_notes(history: History, notes: Sequence[tuple[int, str, str, int]], today: date) -> None:
    """The chat then counts as read. The sample's model is too small to find these notes, and slow to try."""
    db, lines = history.db, history.recent(100)
    for place, kind, text, days in notes:
        line = lines[place]
        source = {Note.line_id: line.id, Note.quote: line.text, Note.speaker: line.speaker, Note.said_at: line.at}
        book.add(db, history.chat, {Note.kind: kind, Note.text: text, Note.date: today + timedelta(days), **source})
    records.change(db, history.chat, {Chat.read_id: history.newest_id(), Chat.read_until: lines[-1].at})


def _zone(now: datetime, *, night: bool) -> str:
    """A zone in which it is now the middle of the quiet hours, or of the hours between them."""
    start, end = (clock.hour for clock in settings().outreach_quiet_hours or (time(22), time(8)))
    if not night:
        start, end = end, start
    middle = (start + (end - start) % 24 // 2) % 24
    return next(zone for zone in _ZONES if now.astimezone(ZoneInfo(zone)).hour == middle)
