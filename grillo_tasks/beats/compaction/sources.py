"""Whole diary rows, read as text so that they can be compared, moved and put back unchanged."""

from collections.abc import Sequence
from typing import Any

from grillo_tasks.store import host
from grillo_tasks.store.db import Db, quoted

Source = dict[str, Any]


def read(db: Db, table: str, ids: Sequence[int], *, lock: bool = False) -> list[Source]:
    """Every column of these rows of the diary or its archive, oldest row first."""
    columns = ", ".join(
        name if name in ("id", "created_at") else f"{quoted(name)}::text" for name in host.of(db).columns[table]
    )
    sql = f"SELECT {columns} FROM {table} WHERE id = ANY(:ids) ORDER BY created_at, id {'FOR UPDATE' * lock}"
    return [row._asdict() for row in db.rows(sql, ids=list(ids))]
