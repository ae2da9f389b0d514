"""Entering what a reading found among the notes that a chat already has."""

from collections.abc import Sequence

from rapidfuzz import fuzz
from sqlalchemy import exists, select

from grillo_tasks.chats import plans, records
from grillo_tasks.memory.notes import book
from grillo_tasks.memory.notes.claims import Finding, bare
from grillo_tasks.store.db import Db
from grillo_tasks.store.notes import Note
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
        if not (outdated or known or _was_asked_about(db, row.chat, finding)):
            _add(db, row, finding, list(replaced))
    if found:
        book.tidy(db, row.chat)


def _add(db: Db, row: Chat, finding: Finding, replaced: list[Note]) -> None:
    said = finding.said
    what = {Note.kind: finding.kind, Note.text: finding.text, Note.date: finding.day}
    source = {Note.line_id: said.line.id, Note.quote: finding.quote, Note.speaker: said.speaker, Note.said_at: said.at}
    book.add(db, row.chat, {**what, **source}, replaced)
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


def _was_asked_about(db: Db, chat: str, finding: Finding) -> bool:
    """Whether this plan has had its follow-up, and was found again only because its line was edited."""
    same = (Note.chat == chat) & (Note.line_id == finding.said.line.id) & (Note.date == finding.day)
    return finding.kind is NoteKind.PLAN and db.one(select(exists().where(same, plans.ASKED)))
