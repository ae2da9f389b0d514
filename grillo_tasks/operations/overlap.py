"""An export can overlap lines that the bot has posted, and its times then differ a little from the stored ones."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import distinct_on

from grillo_tasks.operations import intake
from grillo_tasks.operations.inputs import NewLine
from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import HistoryLine

NEAR = timedelta(seconds=5)

_SAME = (HistoryLine.interface_path, HistoryLine.sender_id, HistoryLine.message_text)


def not_yet_stored(db: Db, lines: Sequence[NewLine], up_to_id: int) -> Sequence[NewLine]:
    """Each stored line stands for at most one of these, so a person who said "ok" twice still has."""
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
        select(given.c.id)
        .where(HistoryLine.id <= up_to_id, *(column == given.c[column.name] for column in _SAME))
        .where(HistoryLine.created_at.between(given.c.created_at - NEAR, given.c.created_at + NEAR))
        .ext(distinct_on(HistoryLine.id))
        .order_by(HistoryLine.id, func.abs(func.date_part("epoch", HistoryLine.created_at - given.c.created_at)))
    )
    stored = set(db.column(twins))
    return [line for place, line in enumerate(lines) if place not in stored]
