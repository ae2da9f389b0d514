"""Whole diary rows, with whatever columns this host has, as text that can be compared, moved and put back unchanged."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import TableClause, Text, cast, column, select, table
from sqlalchemy.dialects.postgresql import insert

from grillo_tasks.store import host
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import DiaryColumns

WholeRow = dict[str, Any]


def read(db: Db, diary: type[DiaryColumns], ids: Sequence[int], *, lock: bool = False) -> list[WholeRow]:
    """Every column of these rows of the diary or its archive, oldest row first."""
    found = _as_it_is(db, diary)
    columns = (c if c.name in ("id", "created_at") else cast(c, Text).label(c.name) for c in found.c)
    rows = select(*columns).where(found.c.id.in_(ids)).order_by(found.c.created_at, found.c.id)
    return [row._asdict() for row in db.tuples(rows.with_for_update() if lock else rows)]


def add(db: Db, diary: type[DiaryColumns], row: Mapping[str, object]) -> bool:
    """Add those of the row's columns that this table has. False if its id, or another unique value, is taken."""
    fitted = host.of(db).fit(diary.table().name, row)
    return bool(db.run(insert(_as_it_is(db, diary)).values(fitted).on_conflict_do_nothing()))


def _as_it_is(db: Db, diary: type[DiaryColumns]) -> TableClause:
    name = diary.table().name
    return _table(name, tuple(host.of(db).columns[name]))


@cache
def _table(name: str, columns: tuple[str, ...]) -> TableClause:
    return table(name, *map(column, columns))
