"""An export can overlap lines that the bot has posted, and its times then differ a little from the stored ones."""

from collections.abc import Container, Sequence
from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import distinct_on

from grillo_tasks.chats import records
from grillo_tasks.chats.history import TICK
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.operations import edits, intake
from grillo_tasks.operations.inputs import EditedLine, NewLine
from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import HistoryLine
from grillo_tasks.store.tables import Chat

NEAR = timedelta(seconds=5)

_SAME = (HistoryLine.interface_path, HistoryLine.sender_id, HistoryLine.message_text)


def not_yet_stored(db: Db, lines: Sequence[NewLine], up_to_id: int) -> Sequence[NewLine]:
    """Each stored line stands for at most one of these, so a person who said "ok" twice still has.

    A stored line of which one of these is a later version is edited.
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
    new = [line for place, line in enumerate(lines) if place not in stored]
    if not any(isinstance(line, EditedLine) for line in new):
        return new
    chats = records.lock_all(db, (chat_key(line.interface_path) for line in lines))
    return [line for line in new if not _edits_a_stored_one(db, chats, line, up_to_id, places)]


def _edits_a_stored_one(db: Db, chats: dict[str, Chat], line: NewLine, up_to_id: int, taken: Container[int]) -> bool:
    """The earlier version is the only line of that sender and second, and no other line of the file stands for it."""
    if not isinstance(line, EditedLine) or not line.created_at:
        return False
    theirs = (HistoryLine.interface_path == line.interface_path) & (HistoryLine.sender_id == line.sender_id)
    then = HistoryLine.created_at.between(line.created_at, line.created_at + timedelta(seconds=1) - TICK)
    found = db.rows(select(HistoryLine).where(theirs, then, HistoryLine.id <= up_to_id))
    if len(found) != 1 or found[0].id in taken:
        return False
    edits.apply(db, chats[chat_key(line.interface_path)], [edits.Change(found[0], line.stored_text)])
    return True
