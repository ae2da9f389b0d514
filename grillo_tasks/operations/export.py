"""All that Grillo holds of a chat: whatever forgetting it would delete."""

from typing import Any

from sqlalchemy import LargeBinary, select

from grillo_tasks.chats.forget import DERIVED, holdings
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.store import host
from grillo_tasks.store.db import Db
from grillo_tasks.store.declared import OwnRow, Row
from grillo_tasks.store.host_tables import Activity, ArchivedEntry, DiaryEntry, Failure, HistoryLine, IndexEntry

_NAMES: dict[type[Row], str] = {
    HistoryLine: "lines",
    DiaryEntry: "diary",
    ArchivedEntry: "archive",
    IndexEntry: "memory_index",
    Failure: "failures",
    Activity: "activity",
}
"""Any other table goes by its own name."""


def export(db: Db, path: str) -> dict[str, Any]:
    """Each table's rows as they are stored, oldest first, less the binary data that Grillo works out from the lines."""
    chat, bot = chat_key(path), host.of(db)
    found: dict[str, Any] = {}
    for declared, test in holdings(db, chat).items():
        if declared not in DERIVED:
            table = declared.table()
            present = table.c if issubclass(declared, OwnRow) else bot.columns[table.name]
            columns = (c for c in table.c if c.name in present and not isinstance(c.type, LargeBinary))
            rows = db.tuples(select(*columns).where(test).order_by(*table.primary_key))
            found[_NAMES.get(declared, table.name)] = [row._asdict() for row in rows]
    return {"interface_path": chat, "exported_at": db.now} | dict(sorted(found.items()))
