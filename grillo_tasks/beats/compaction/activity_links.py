"""SyntH's activity log points to diary rows, and loses that link when a row leaves the diary."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import any_, bindparam, select, update
from sqlalchemy.exc import IntegrityError, ProgrammingError

from grillo_tasks.store import bulk, host
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import Activity

_LINKS = select(Activity.diary_entry_id, Activity.id).where(Activity.diary_entry_id == any_(bindparam("ids")))


def to_rows(db: Db, diary_ids: Sequence[int]) -> dict[int | None, list[int]]:
    """The ids of the log's entries, by the diary row that they point to."""
    links = defaultdict(list)
    if host.of(db).has(Activity, Activity.diary_entry_id):
        for diary_id, entry_id in db.tuples(_LINKS, ids=list(diary_ids)):
            links[diary_id].append(entry_id)
    return links


def set_again(db: Db, entry_ids: Sequence[int], diary_id: int) -> None:
    """The day comes back even if this is refused. The doctor names a right that is missing."""
    unlinked = update(Activity).where(bulk.among(Activity.id, entry_ids), Activity.diary_entry_id.is_(None))
    with suppress(ProgrammingError, IntegrityError), db.connection.begin_nested():
        db.run(unlinked.values({Activity.diary_entry_id: diary_id}))
