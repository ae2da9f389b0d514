"""A chat's notes: reading the current ones, and changing them. Whoever changes them holds the chat's lock."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from sqlalchemy import bindparam, delete, insert, select, update

from grillo_tasks.chats import plans, records
from grillo_tasks.chats.history import History
from grillo_tasks.chats.paths import group_of
from grillo_tasks.jobs import owed
from grillo_tasks.store import host
from grillo_tasks.store.db import Db, Values, by_name
from grillo_tasks.store.ledgers import Message
from grillo_tasks.store.notes import Note
from grillo_tasks.store.statuses import NoteKind, Status
from grillo_tasks.store.tables import Chat

MAX_CHARS = 200
"""Of a note's text."""
MOST = {NoteKind.PLAN: 8, NoteKind.WAIT: 2, NoteKind.LEAVE_ALONE: 1, NoteKind.FACT: 24}
"""How many current notes of each kind a chat keeps, in the order in which they are given."""
OVER = plans.ASKED | Note.replaced_by.is_not(None)
"""The test for a plan that was asked about, and for any note that a later one has replaced."""

_STANDING = select(Note).where(Note.chat == bindparam("chat"), plans.STANDS)
_ADD = insert(Note.table()).returning(Note)
_END_ALL_BUT = update(Note.table()).where(
    Note.chat == bindparam("of_chat"), Note.ended_at.is_(None), Note.id.not_in(bindparam("kept", expanding=True))
)


def zone_of(db: Db, row: Chat) -> ZoneInfo:
    return ZoneInfo(row.timezone) if row.timezone else host.of(db).zone


def standing(db: Db, chat: str) -> Sequence[Note]:
    """The notes that nothing has ended yet, though the time of some may be over."""
    return db.rows(_STANDING, chat=chat)


def current(history: History) -> list[Note]:
    """The notes that hold now: plans by their date, then waits, then facts with the newest first."""
    db, notes = history.db, standing(history.db, history.chat)
    if not notes or not (row := history.row):
        return []
    zone = zone_of(db, row)
    return sorted((note for note in notes if _holds(note, row, zone, db.now)), key=_place)


def worded(note: Note) -> str:
    """One dated line for a prompt."""
    if note.date is None:
        return f"{note.text} (said on {note.said_at:%Y-%m-%d})"
    return f"{note.text} ({'until' if note.kind is NoteKind.WAIT else 'planned for'} {note.date:%A %Y-%m-%d})"


def find(db: Db, note_id: int) -> Note | None:
    return db.row(select(Note).where(Note.id == note_id))


def add(db: Db, chat: str, values: Values, replaces: Iterable[Note] = ()) -> Note:
    """`values` give at least its kind and text. Call `tidy` after the last note that is added."""
    row = {Note.chat: chat, Note.said_at: db.now, Note.created_at: db.now, **values}
    (note,) = db.rows(_ADD, **by_name(row))
    for earlier in replaces:
        end(db, earlier, note.id)
        _lift(db, earlier)
    _take_effect(db, note)
    return note


def end(db: Db, note: Note, replaced_by: int) -> None:
    """This leaves the chat's row alone, so for a plan of another thread it is enough to hold the group's lock."""
    db.change(Note, note.id, {Note.ended_at: db.now, Note.replaced_by: replaced_by})
    _withdraw_follow_up(db, note)


def correct(db: Db, note: Note, values: Values) -> Note:
    """A plan that is given another date is followed up after that date, even if it has been before."""
    moved = values.get(Note.date, note.date) != note.date
    afresh: Values = {Note.message_id: None, Note.tries: 0} if moved else {}
    (changed,) = db.rows(update(Note).where(Note.id == note.id).values({**values, **afresh}).returning(Note))
    if moved or changed.kind is not note.kind:
        _lose_effect(db, note)
        _take_effect(db, changed)
    return changed


def remove(db: Db, note: Note) -> None:
    """Its line is not read again, so the note does not come back."""
    db.run(delete(Note).where(Note.id == note.id))
    _lose_effect(db, note)


def line_deleted(db: Db, chat: str, line_id: int) -> None:
    """Delete the notes that rest on a line. Those that they replaced are current again."""
    _undo(db, db.rows(select(Note).where(Note.chat == chat, Note.line_id == line_id).order_by(Note.id.desc())))


def line_edited(db: Db, chat: str, line_id: int) -> None:
    """As `line_deleted`, and the observer's next run reads the line again."""
    resting = (Note.chat == chat) & (Note.line_id == line_id)
    # These stay, without their words, so that mending a typo brings back no old fact and no second follow-up.
    db.run(update(Note).where(resting, OVER).values({Note.text: "", Note.quote: None, Note.ended_at: db.now}))
    _undo(db, db.rows(select(Note).where(resting, ~OVER).order_by(Note.id.desc())))
    records.change(db, chat, {Chat.unread_ids: sorted({*records.lock(db, chat).unread_ids, line_id})})


def tidy(db: Db, chat: str) -> None:
    """End the notes that time has ended, and those of each kind beyond the most that a chat keeps."""
    notes = current(History(db, chat))
    # What was added through the API is the last to go.
    notes.sort(key=lambda note: note.line_id is not None)
    kept = [note.id for kind, most in MOST.items() for note in [n for n in notes if n.kind is kind][:most]]
    db.run(_END_ALL_BUT, of_chat=chat, kept=kept, ended_at=db.now)


def _holds(note: Note, row: Chat, zone: ZoneInfo, now: datetime) -> bool:
    if note.kind is NoteKind.PLAN:
        return plans.dropped_at(note, zone) > now
    if note.kind is NoteKind.WAIT:
        return plans.wait_ends_at(note, zone) > now
    if note.kind is NoteKind.LEAVE_ALONE:
        return row.left_alone_at is not None and row.left_alone_at >= (row.human_at or row.left_alone_at)
    return True


def _place(note: Note) -> tuple[int, int, float, int]:
    day = note.date.toordinal() if note.date and note.kind is NoteKind.PLAN else 0
    return list(MOST).index(note.kind), day, -note.said_at.timestamp(), -note.id


def _undo(db: Db, notes: Sequence[Note]) -> None:
    for note in notes:
        remove(db, note)
        # If a later note had replaced this one, the earlier ones pass to that note.
        passed_on = {Note.replaced_by: note.replaced_by, Note.ended_at: note.replaced_by and note.ended_at}
        group = group_of(note.chat)
        threads = select(Chat.chat).where(Chat.whole_group == group if group else Chat.chat == note.chat)
        earlier = Note.chat.in_(threads) & (Note.replaced_by == note.id) & (Note.text != "")
        db.run(update(Note).where(earlier).values(passed_on))


def _take_effect(db: Db, note: Note) -> None:
    if note.kind is not NoteKind.FACT:
        records.change(db, note.chat, {Chat.left_alone_at: note.said_at} if note.kind is NoteKind.LEAVE_ALONE else {})


def _lose_effect(db: Db, note: Note) -> None:
    _lift(db, note)
    _withdraw_follow_up(db, note)


def _lift(db: Db, note: Note) -> None:
    lifted = note.kind is NoteKind.LEAVE_ALONE and note.ended_at is None
    records.change(db, note.chat, {Chat.left_alone_at: None} if lifted else {})


def _withdraw_follow_up(db: Db, note: Note) -> None:
    if note.message_id:
        unsent = (Message.id == note.message_id) & Message.said_at.is_(None)
        owed.settle_all(db, Message, unsent, Status.STALE, "its plan was moved or has ended")
