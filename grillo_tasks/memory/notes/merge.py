"""Entering what a reading found among the notes that a chat already has."""

from collections.abc import Sequence

from rapidfuzz import fuzz
from sqlalchemy import exists, select

from grillo_tasks.chats import groups, plans, records
from grillo_tasks.memory.notes import book
from grillo_tasks.memory.notes.claims import Finding, bare
from grillo_tasks.store.db import Db
from grillo_tasks.store.notes import Note
from grillo_tasks.store.recall import HiddenSpan
from grillo_tasks.store.statuses import NoteKind
from grillo_tasks.store.tables import Chat

_NEAR_ENOUGH = 85


def enter(db: Db, row: Chat, found: Sequence[Finding]) -> None:
    """The caller holds the chat's lock."""
    for finding in found:
        notes = book.standing(db, row.chat)
        twins = [note for note in notes if note.kind is finding.kind and bare(note.text) == bare(finding.text)]
        replaced = {note.id: note for note in (*twins, *_named(finding.replaces, notes))}.values()
        # A line that came late, or was edited, does not undo what was said after it.
        outdated = any(note.said_at > finding.said.at for note in replaced)
        known = finding.kind is NoteKind.FACT and twins and len(replaced) == len(twins)
        if not (outdated or known or _is_over(db, row.chat, finding) or _was_deleted(db, row.chat, finding)):
            _add(db, row, finding, list(replaced))
    if found:
        book.tidy(db, row.chat)


def _add(db: Db, row: Chat, finding: Finding, replaced: list[Note]) -> None:
    said = finding.said
    what = {Note.kind: finding.kind, Note.text: finding.text, Note.date: finding.day}
    source = {Note.line_id: said.line.id, Note.quote: finding.quote, Note.speaker: said.speaker, Note.said_at: said.at}
    ended_at = db.now if _is_planned_in_another_thread(db, row, finding) else None
    book.add(db, row.chat, {**what, **source, Note.ended_at: ended_at}, replaced)
    if finding.kind is NoteKind.LEAVE_ALONE:
        # The "bye" that followed the wish is no new beginning.
        records.change(db, row.chat, {Chat.left_alone_at: max(said.at, row.read_until or said.at)})


def _named(replaces: str, notes: Sequence[Note]) -> list[Note]:
    """The note whose text this is, though a model may copy its kind and date too, or change a letter."""
    if not (wanted := bare(replaces)):
        return []
    whole = [note for note in notes if f" {bare(note.text)} " in f" {wanted} "]
    if whole:
        return [max(whole, key=lambda note: len(note.text))]
    best = max(notes, key=lambda note: fuzz.ratio(wanted, bare(note.text)), default=None)
    return [best] if best and fuzz.ratio(wanted, bare(best.text)) >= _NEAR_ENOUGH else []


def _is_over(db: Db, chat: str, finding: Finding) -> bool:
    """Whether it was asked about or replaced, and was found again only because its line was edited."""
    emptied = (Note.chat == chat) & (Note.line_id == finding.said.line.id) & (Note.text == "")
    return db.one(select(exists().where(emptied, Note.kind == finding.kind, Note.date == finding.day, book.OVER)))


def _was_deleted(db: Db, chat: str, finding: Finding) -> bool:
    """Whether the memory of its line was deleted before the line was read. A wish for quiet still holds."""
    then = (HiddenSpan.chat == chat) & (HiddenSpan.since <= finding.said.at) & (HiddenSpan.until > finding.said.at)
    return finding.kind in (NoteKind.FACT, NoteKind.PLAN) and db.one(select(exists().where(then)))


def _is_planned_in_another_thread(db: Db, row: Chat, finding: Finding) -> bool:
    """The same people read every thread of a group, so a person's plans of one day get one follow-up there."""
    if finding.kind is not NoteKind.PLAN or not row.whole_group:
        return False
    groups.lock(db, row.chat)
    threads = select(Chat.chat).where(Chat.whole_group == row.whole_group, Chat.chat != row.chat)
    same = (Note.kind == NoteKind.PLAN) & (Note.date == finding.day) & (Note.speaker == finding.said.speaker)
    return db.one(select(exists().where(Note.chat.in_(threads), same, Note.ended_at.is_(None) | plans.ASKED)))
