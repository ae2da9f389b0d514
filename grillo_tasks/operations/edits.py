"""Editing and deleting lines. Every copy that Grillo made of a line follows, in the same transaction."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import delete, exists, select, update

from grillo_tasks.beats.compaction import diary, refold
from grillo_tasks.beats.observer import passive
from grillo_tasks.chats import groups, records
from grillo_tasks.chats.catch_up import read_again
from grillo_tasks.chats.forget import activity_note
from grillo_tasks.chats.history import SPEAKER, TICK, History
from grillo_tasks.chats.paths import chat_key, paths_of
from grillo_tasks.jobs import owed
from grillo_tasks.memory.notes import book
from grillo_tasks.memory.recall import index
from grillo_tasks.memory.recall.documents import TWO_LINES_BEFORE, Holder
from grillo_tasks.memory.recall.shelves import PASSIVE_SOURCE
from grillo_tasks.operations import intake
from grillo_tasks.operations.inputs import NewLine
from grillo_tasks.store import bulk, host
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import Activity, HistoryLine, StoredMemory
from grillo_tasks.store.ledgers import Day, Draft, Message, OwedReply
from grillo_tasks.store.statuses import Status
from grillo_tasks.store.tables import Chat, LineMark, Receipt, Vector

_LONGEST_SEND = timedelta(hours=1)
_CHANGED = "a line of the chat was edited or deleted"


class Change(NamedTuple):
    line: HistoryLine
    text: str | None
    """None deletes the line."""


def post_lines(db: Db, lines: Sequence[NewLine]) -> dict[str, int]:
    """Add the new lines. A known id with new text, from the same sender, is an edit."""
    added = intake.add_lines(db, lines)
    edited = _edit(db, [line for line in lines if line.id]) if added < len(lines) else 0
    counts = intake.counts(len(lines), added)
    return counts | {"edited": edited, "skipped": counts["skipped"] - edited} if edited else counts


def delete_line(db: Db, path: str, line_id: str | int) -> bool:
    """By the id that it was posted with, or with an integer, by its id in the history. False if there is none."""
    chat = chat_key(path)
    row = records.lock(db, chat)
    lines = select(HistoryLine).where(HistoryLine.interface_path.in_(paths_of(db, chat)))
    if isinstance(line_id, int):
        line = db.row(lines.where(HistoryLine.id == line_id))
    elif receipt := intake.find_receipt(db, row, path, line_id):
        line = db.row(lines.where(HistoryLine.id == receipt.line_id))
    elif line_id.isascii() and line_id.isdecimal() and len(line_id) < 19:
        # In a chat whose lines have no posted ids, the number can only be the history's.
        posted = db.row(lines.where(exists().where(Receipt.line_id == HistoryLine.id)).limit(1))
        line = None if posted else db.row(lines.where(HistoryLine.id == int(line_id)))
    else:
        return False
    if line:
        apply(db, row, [Change(line, None)])
    return line is not None


def _edit(db: Db, lines: Sequence[NewLine]) -> int:
    """The caller holds these chats' locks. Of several lines with one id, the last counts."""
    rows = {row.chat: row for row in db.rows(select(Chat).where(bulk.among(Chat.chat, _chats_of(lines))))}
    posted = {
        intake.receipt_of(row, line.interface_path, line.id or ""): line
        for line in lines
        if not intake.is_forgotten(row := rows[chat_key(line.interface_path)], line.created_at)
    }
    receipts = db.rows(select(Receipt).where(bulk.among(Receipt.digest, posted)))
    wanted = {
        receipt.line_id or _by_its_time(db, posted[receipt.digest]): posted[receipt.digest] for receipt in receipts
    }
    changes = defaultdict(list)
    for line in db.rows(select(HistoryLine).where(bulk.among(HistoryLine.id, filter(None, wanted)))):
        new = wanted[line.id]
        if new.stored_text != line.message_text and new.sender_id == line.sender_id:
            changes[chat_key(line.interface_path)].append(Change(line, new.stored_text))
    for chat, some in sorted(changes.items()):
        apply(db, rows[chat], some)
    return sum(map(len, changes.values()))


def _chats_of(lines: Sequence[NewLine]) -> set[str]:
    return {chat_key(line.interface_path) for line in lines}


def _by_its_time(db: Db, line: NewLine) -> int | None:
    """The first release did not keep which line an id names. Its time does, unless several lines shared that time."""
    if line.created_at is None:
        return None
    then = HistoryLine.created_at.between(line.created_at, line.created_at + TICK)
    found = db.column(select(HistoryLine.id).where(HistoryLine.interface_path == line.interface_path, then))
    return found[0] if len(found) == 1 else None


def apply(db: Db, row: Chat, changes: Sequence[Change]) -> None:
    groups.lock(db, chat := row.chat)
    # What is being written, or waits, may speak of the old words. An owed reply is then written again.
    owed.settle_all(db, Draft, Draft.chat == chat, Status.STALE, _CHANGED)
    owed.start_over(db, OwedReply, OwedReply.chat == chat)
    unsent = (Message.draft_id.is_not(None) | Message.reply_id.is_not(None)) & Message.said_at.is_(None)
    owed.settle_all(db, Message, (Message.chat == chat) & unsent, Status.STALE, _CHANGED)
    for line, text in changes:
        day = line.created_at.astimezone(diary.zone_named(db, row.timezone)).date()
        owed.start_over(db, Day, (Day.chat == chat) & (Day.day <= day) & (Day.last_day >= day))
        refold.change(db, row, line, text)
        _in_passive_memories(db, row, line, text)
        _in_the_outbox(db, chat, line, text)
        if text is None:
            db.run(delete(HistoryLine).where(HistoryLine.id == line.id))
            db.run(delete(LineMark).where(LineMark.line_id == line.id))
            book.line_deleted(db, chat, line.id)
        else:
            db.run(update(HistoryLine).where(HistoryLine.id == line.id).values({HistoryLine.message_text: text}))
            book.line_edited(db, chat, line.id)
    db.run(delete(Vector).where(Vector.chat == chat))  # The repeat gate makes again those that it needs.
    index.lines_changed(Holder(History(db, chat), records.bot_name(db, row)), (line.id for line, _ in changes))
    read_again(History(db, chat), row)


def _in_passive_memories(db: Db, row: Chat, line: HistoryLine, text: str | None) -> None:
    """Such a memory has its line's time."""
    of_the_line = (
        (StoredMemory.scope == row.chat)
        & (StoredMemory.created_at == line.created_at)
        & (StoredMemory.source == PASSIVE_SOURCE)
    )
    ((speaker, before),) = db.tuples(select(SPEAKER, TWO_LINES_BEFORE).where(HistoryLine.id == line.id))
    if content := text and passive.worded(db, row, line.created_at, speaker, text, before):
        db.run(update(StoredMemory).where(of_the_line).values({StoredMemory.content: content}))
    else:
        db.run(delete(StoredMemory).where(of_the_line))


def _in_the_outbox(db: Db, chat: str, line: HistoryLine, text: str | None) -> None:
    """A settled message holds its own text, and a duplicate also holds the line that it repeated."""
    settled = update(Message).where(Message.chat == chat, Message.settled_at.is_not(None))
    old = line.message_text
    db.run(settled.where(Message.matched == old).values({Message.matched: text, Message.text: ""}))
    then = Message.said_at.between(line.created_at - _LONGEST_SEND, line.created_at + _LONGEST_SEND)
    sent = db.run(settled.where(Message.text == old, then).values({Message.text: text or ""}))
    if sent and host.of(db).has(Activity):
        shown = (Activity.prompt_text == activity_note(chat)) & (Activity.response_text == old)
        db.run(update(Activity).where(shown).values({Activity.response_text: text}))
