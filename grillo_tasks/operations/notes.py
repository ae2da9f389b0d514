"""Notes, for an operator or a host: listing, adding, correcting and removing them, and the follow-ups to come."""

import datetime as dt
from typing import Any, NamedTuple

from sqlalchemy import select, true

from grillo_tasks.chats import facts, plans, records
from grillo_tasks.chats.history import History
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.chats.verdicts import Rules
from grillo_tasks.memory.notes import book
from grillo_tasks.settings import GrilloError
from grillo_tasks.store.db import Db, Values
from grillo_tasks.store.notes import Note
from grillo_tasks.store.statuses import NoteKind
from grillo_tasks.store.tables import Chat
from grillo_tasks.text.clean import REMOVED, clean
from grillo_tasks.text.words import words

Json = dict[str, Any]

_DATED = (NoteKind.PLAN, NoteKind.WAIT)


class FollowUp(NamedTuple):
    chat: str
    note_id: int
    text: str
    date: dt.date | None
    due_at: dt.datetime
    """Every gate of the chat still applies then."""


def listed(db: Db, path: str) -> list[Json]:
    return [shown(note) for note in book.current(History(db, chat_key(path)))]


def add(db: Db, path: str, kind: NoteKind, text: str, date: dt.date | None = None) -> Json:
    """Adding a current note again gives that note, so a retry is safe."""
    row = records.lock(db, chat_key(path))
    values = _checked(db, row.chat, kind, text, date)
    for note in book.current(History(db, row.chat)):
        if (note.kind, note.text, note.date) == (kind, values[Note.text], date):
            return shown(note)
    return _kept(db, book.add(db, row.chat, values))


def correct(db: Db, note_id: int, **changes: Any) -> Json | None:
    """Change a note's `kind`, `text` or `date`. None if there is no such note, or it has ended."""
    if not (note := _locked(db, note_id)) or note.ended_at:
        return None
    kind = changes.get("kind", note.kind)
    date = changes.get("date", note.date if kind in _DATED else None)
    return _kept(db, book.correct(db, note, _checked(db, note.chat, kind, changes.get("text", note.text), date)))


def remove(db: Db, note_id: int) -> Json | None:
    """Gives the note that went, or None if there was none."""
    if not (note := _locked(db, note_id)):
        return None
    book.remove(db, note)
    return shown(note)


def coming(db: Db, limit: int = 50, chat: str | None = None) -> list[FollowUp]:
    """The follow-ups that are due or still to come, the earliest first."""
    planned = select(Note.chat).where(
        Note.kind == NoteKind.PLAN,
        plans.STANDS,
        Note.date >= db.now.date() - plans.OVERDUE - plans.DAY,
        Note.chat == chat_key(chat) if chat else true(),
    )
    rows = db.rows(select(Chat).where(Chat.chat.in_(planned.order_by(Note.date).limit(2 * limit))))
    rules = Rules.current(db)
    found = (
        FollowUp(known.chat, plan.id, plan.text, plan.date, due_at)
        for known in facts.of_rows(db, rows)
        for due_at, _, plan in rules.follow_ups(known)
    )
    return sorted(found, key=lambda each: (each.due_at, each.note_id))[:limit]


def shown(note: Note) -> Json:
    fields = (Note.id, Note.kind, Note.text, Note.date, Note.quote, Note.speaker, Note.said_at, Note.created_at)
    return {"interface_path": note.chat} | {field.key: getattr(note, field.key) for field in fields}


def _locked(db: Db, note_id: int) -> Note | None:
    if note := book.find(db, note_id):
        records.lock(db, note.chat)
    return note and book.find(db, note_id)


def _checked(db: Db, chat: str, kind: NoteKind, text: str, date: dt.date | None) -> Values:
    if (kind in _DATED) != (date is not None):
        raise GrilloError(f"date: a {kind} note {'needs one' if date is None else 'has none'}")
    text = " ".join(clean(text, records.bot_name(db, records.find(db, chat))).split())
    if not words(text.replace(REMOVED, "")):
        raise GrilloError("text: holds no words, or only a secret or an order to the bot")
    return {Note.kind: kind, Note.text: text[: book.MAX_CHARS], Note.date: date}


def _kept(db: Db, note: Note) -> Json:
    """Raises, and so undoes the change, if the note would not be a current one."""
    book.tidy(db, note.chat)
    stored = book.find(db, note.id)
    if stored and stored.ended_at and not (stored.message_id and note.kind is NoteKind.PLAN):
        most = book.MOST[note.kind]
        raise GrilloError(f"the note's date has passed, or this chat already has its {most} {note.kind} notes")
    return shown(note)
