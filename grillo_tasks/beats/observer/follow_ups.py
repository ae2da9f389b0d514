"""Finding the chats with a plan to ask about, and keeping count of the tries."""

from collections.abc import Sequence

from sqlalchemy import select, update

from grillo_tasks.chats import facts, plans
from grillo_tasks.chats.verdicts import Rules
from grillo_tasks.memory.notes import book
from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db
from grillo_tasks.store.notes import Note
from grillo_tasks.store.statuses import NoteKind, Standing
from grillo_tasks.store.tables import Chat


def due(db: Db, rules: Rules) -> list[str]:
    """The eligible chats that are owed a follow-up."""
    today = db.now.date()  # In UTC, which is less than a day from every zone's.
    lately = Note.date.between(today - plans.OVERDUE - 2 * plans.DAY, today)
    planned = select(Note.chat).where(Note.kind == NoteKind.PLAN, plans.STANDS, lately)
    rows = db.rows(select(Chat).where(Chat.chat.in_(planned), Chat.verdict == Standing.ELIGIBLE).order_by(Chat.chat))
    return [chat.chat for chat in facts.of_rows(db, rows) if rules.plans_due(chat)] if rows else []


def still_stand(db: Db, asked: Sequence[Note]) -> bool:
    """Whether these plans are as they were when a follow-up was begun."""
    stored = (book.find(db, plan.id) for plan in asked)
    return all(now and not now.ended_at and now.date == plan.date for plan, now in zip(asked, stored, strict=True))


def tried(db: Db, asked: Sequence[Note], message_id: int | None = None) -> None:
    """Whether a plan has had its follow-up is read from this message, so one that is never sent loses nothing."""
    if asked:
        values = {Note.tries: Note.tries + 1, Note.tried_at: db.now, Note.message_id: message_id}
        db.run(update(Note).where(bulk.among(Note.id, (plan.id for plan in asked))).values(values))
