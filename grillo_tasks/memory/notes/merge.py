"""Entering what a reading found among the notes that a chat already has."""

from collections.abc import Sequence

from rapidfuzz import fuzz
from sqlalchemy import bindparam, exists, select

from grillo_tasks.chats import groups, records
from grillo_tasks.memory.notes import book, threads
from grillo_tasks.memory.notes.claims import Finding, bare
from grillo_tasks.store.db import Db
from grillo_tasks.store.notes import Note
from grillo_tasks.store.recall import HiddenSpan
from grillo_tasks.store.statuses import NoteKind
from grillo_tasks.store.tables import Chat

_NEAR_ENOUGH = 85
_OVER = select(
    exists().where(
        Note.chat == bindparam("chat"),
        Note.line_id == bindparam("line_id"),
        Note.text == "",
        Note.kind == bindparam("kind"),
        Note.date.is_not_distinct_from(bindparam("day")),
        book.OVER,
    ),
    exists().where(
        HiddenSpan.chat == bindparam("chat"), HiddenSpan.since <= bindparam("at"), HiddenSpan.until > bindparam("at")
    ),
)


def enter(db: Db, row: Chat, found: Sequence[Finding]) -> None:
    """The caller holds the chat's lock."""
    if found:
        groups.lock(db, row.chat)  # Before any note is written, since a finding can end a plan of another thread.
    for finding in found:
        notes = book.standing(db, row.chat)
        twins = [note for note in notes if note.kind is finding.kind and bare(note.text) == bare(finding.text)]
        replaced = {note.id: note for note in (*twins, *_named(finding.replaces, notes))}.values()
        # A line that came late, or was edited, does not undo what was said after it.
        outdated = any(note.said_at > finding.said.at for note in replaced)
        known = finding.kind is NoteKind.FACT and twins and len(replaced) == len(twins)
        if not (outdated or known or _is_over(db, row.chat, finding)):
            _add(db, row, finding, list(replaced))
    if found:
        book.tidy(db, row.chat)


def _add(db: Db, row: Chat, finding: Finding, replaced: list[Note]) -> None:
    said = finding.said
    what = {Note.kind: finding.kind, Note.text: finding.text, Note.date: finding.day}
    source = {Note.line_id: said.line.id, Note.quote: finding.quote, Note.speaker: said.speaker, Note.said_at: said.at}
    elsewhere = threads.elsewhere(db, row, finding)
    told_twice = finding.kind is NoteKind.PLAN and any(plan.date == finding.day for plan in elsewhere)
    note = book.add(db, row.chat, {**what, **source, Note.ended_at: db.now if told_twice else None}, replaced)
    threads.end_what_is_outdated(db, note, elsewhere)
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
    """Whether it was asked about or replaced before its line was edited, or its line's memory was deleted.

    A wish for quiet holds even then.
    """
    line = finding.said.line
    ((over, deleted),) = db.tuples(_OVER, chat=chat, line_id=line.id, at=line.at, kind=finding.kind, day=finding.day)
    return bool(over or (deleted and finding.kind in (NoteKind.FACT, NoteKind.PLAN)))
