"""An export can overlap lines that the bot has posted, and its times then differ a little from the stored ones."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from uuid import UUID

from sqlalchemy import exists, func, select
from sqlalchemy.dialects.postgresql import distinct_on

from grillo_tasks.chats import records
from grillo_tasks.chats.history import TICK
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.operations import edits, intake
from grillo_tasks.operations.inputs import EditedLine, NewLine
from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import HistoryLine
from grillo_tasks.store.tables import Chat, Receipt

NEAR = timedelta(seconds=5)

_SAME = (HistoryLine.interface_path, HistoryLine.sender_id, HistoryLine.message_text)


def not_yet_stored(db: Db, lines: Sequence[NewLine], up_to_id: int, remark: Callable[[str], None]) -> Sequence[NewLine]:
    """Each stored line stands for at most one of these, so a person who said "ok" twice still has.

    A stored line of which one of these is a later version is edited, and `remark` is told.
    """
    timed = [(place, line, line.created_at) for place, line in enumerate(lines) if line.created_at and not line.id]
    near = intake.paths_with_lines_near(db, ((line.interface_path, at) for _, line, at in timed), NEAR)
    if not near:
        return lines
    rows = [
        (place, at, line.interface_path, line.sender_id, line.stored_text)
        for place, line, at in timed
        if line.interface_path in near
    ]
    given = bulk.table_of([HistoryLine.id, HistoryLine.created_at, *_SAME], rows)
    twins = (
        select(HistoryLine.id, given.c.id)
        .where(HistoryLine.id <= up_to_id, *(column == given.c[column.name] for column in _SAME))
        .where(HistoryLine.created_at.between(given.c.created_at - NEAR, given.c.created_at + NEAR))
        .ext(distinct_on(HistoryLine.id))
        .order_by(HistoryLine.id, func.abs(func.date_part("epoch", HistoryLine.created_at - given.c.created_at)))
    )
    places = dict(db.tuples(twins))
    stored = set(places.values())
    chats = records.lock_all(db, (chat_key(line.interface_path) for line in lines))
    versions = {
        place: _version(chats[chat_key(line.interface_path)], line, line.stored_text)
        for place, line, _ in timed
        if place not in stored and line.interface_path in near
    }
    replaced = set(db.column(select(Receipt.digest).where(bulk.among(Receipt.digest, versions.values()))))
    for place, version in versions.items():
        if version in replaced:
            stored.add(place)
        elif (earlier := _earlier_version(db, lines[place], up_to_id)) and earlier.id not in places:
            stored.add(place)
            _edit(db, chats[chat_key(earlier.interface_path)], earlier, lines[place], remark)
    return [line for place, line in enumerate(lines) if place not in stored]


def _version(chat: Chat, line: NewLine, text: str) -> UUID:
    """The receipt of words that an import has replaced. With it, an older export cannot bring them back."""
    return intake.receipt_of(chat, line.interface_path, f"\0{line.sender_id}\0{line.created_at}\0{text}")


def _earlier_version(db: Db, line: NewLine, up_to_id: int) -> HistoryLine | None:
    """The only stored line of that sender and second."""
    if not isinstance(line, EditedLine) or not line.created_at:
        return None
    theirs = (HistoryLine.interface_path == line.interface_path) & (HistoryLine.sender_id == line.sender_id)
    then = HistoryLine.created_at.between(line.created_at, line.created_at + timedelta(seconds=1) - TICK)
    found = db.rows(select(HistoryLine).where(theirs, then, HistoryLine.id <= up_to_id))
    return found[0] if len(found) == 1 else None


def _edit(db: Db, chat: Chat, earlier: HistoryLine, line: NewLine, remark: Callable[[str], None]) -> None:
    """A bot knows better: it posts its own edits of a line that has an id, and may have put a voice into words."""
    if line.kind == "text" and not db.one(select(exists().where(Receipt.line_id == earlier.id))):
        replaced = [[_version(chat, line, earlier.message_text)]]
        db.run(bulk.insert([Receipt.digest], replaced).on_conflict_do_nothing())
        edits.apply(db, chat, [edits.Change(earlier, line.stored_text)])
        remark("Messages that were edited since an earlier import now have their new words, and count as skipped.")
