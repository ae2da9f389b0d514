"""Keeping each chat's row up with the history, at the cost of the lines that are new.

A host may write the history directly, with any times, and a line can commit after one with a higher id. So the mark of
what has been read passes an id only once every transaction that could still hold a lower one has ended.
"""

from collections import defaultdict

from sqlalchemy import select

from grillo_tasks.chats import heard, records
from grillo_tasks.chats.heard import Heard
from grillo_tasks.chats.history import History, highest_id
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.store import bulk, state
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.store.host_tables import HistoryLine
from grillo_tasks.store.state import Key
from grillo_tasks.store.tables import Chat

BATCH = 500
"""Chats that are locked at once."""

# An INSERT takes this lock before it draws an id, and keeps it until its transaction ends.
_WRITERS = """
    SELECT virtualtransaction FROM pg_locks
    WHERE relation = 'chat_history_cache'::regclass AND mode = 'RowExclusiveLock'
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


def catch_up() -> int:
    """Bring every chat's row up to date. Gives the id up to which no more lines can appear."""
    with transaction() as db:
        read_id: int = state.get(db, Key.HISTORY_READ_ID) or 0
        newest_id = highest_id(db)
        if newest_id == read_id:
            return read_id
        read_id = min(read_id, newest_id)  # The newest lines may have been deleted.
        final_id = max(read_id, _final_id(db, newest_id))
        paths = defaultdict(list)
        for path in db.column(select(HistoryLine.interface_path).where(HistoryLine.id > read_id).distinct()):
            paths[chat_key(path)].append(path)
    paths.pop("", None)  # The empty name is the shared diary's.
    bulk.in_batches(
        sorted(paths), BATCH, lambda db, some: _add_lines(db, {chat: paths[chat] for chat in some}, read_id)
    )
    with transaction() as db:
        state.put(db, Key.HISTORY_READ_ID, final_id)
    return final_id


def settled_id(db: Db) -> int:
    """An id up to which no more lines can appear, for a caller that cannot wait for `catch_up`."""
    newest_id = highest_id(db)
    return int(state.get(db, Key.HISTORY_READ_ID) or 0) if db.sql(_WRITERS).first() else newest_id


def read_again(history: History, row: Chat) -> None:
    """Correct a locked chat's row, which does not see lines that are edited or deleted, or people who are blocked."""
    said = heard.in_whole_history(history.db, row.chat, history.paths, row)
    records.change(history.db, row.chat, dict(zip(heard.COLUMNS, said.values(), strict=True)))


def _final_id(db: Db, newest_id: int) -> int:
    """The highest id that no open transaction can be below. Those that are writing now are looked for next time."""
    writers = list(db.sql(_WRITERS).scalars())
    earlier_id, earlier_writers = state.get(db, Key.HISTORY_WRITERS) or (0, [])
    if set(writers) & set(earlier_writers):
        return 0
    state.put(db, Key.HISTORY_WRITERS, (newest_id, writers))
    return min(int(earlier_id), newest_id) if writers else newest_id


def _add_lines(db: Db, paths: dict[str, list[str]], after_id: int) -> None:
    rows = records.lock_all(db, paths)
    changed = []
    for chat, new in heard.in_lines(db, (path for some in paths.values() for path in some), after_id).items():
        known = Heard.on(rows[chat])
        known.add(new)
        unindexed_at = min(filter(None, (rows[chat].unindexed_at, new.unfolded_at)), default=None)
        changed.append([chat, db.now, unindexed_at, *known.values()])
    db.run(bulk.update([Chat.chat, Chat.review_at, Chat.unindexed_at, *heard.COLUMNS], changed))
