"""Whole diary rows, with whatever columns this host has, as text that can be compared, moved and put back unchanged."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Select, TableClause, Text, any_, bindparam, cast, column, select, table
from sqlalchemy.dialects.postgresql import Insert, insert

from grillo_tasks.store import host
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import DiaryColumns

WholeRow = dict[str, Any]


def read(db: Db, diary: type[DiaryColumns], ids: Sequence[int], *, lock: bool = False) -> list[WholeRow]:
    """Every column of these rows of the diary or its archive, oldest row first."""
    return [row._asdict() for row in db.tuples(_reading(_as_it_is(db, diary), lock), ids=list(ids))]


def add(db: Db, diary: type[DiaryColumns], row: Mapping[str, object]) -> bool:
    """Add those of the row's columns that this table has. False if its id, or another unique value, is taken."""
    fitted = host.of(db).fit(diary.table().name, row)
    return bool(db.run(_adding(_as_it_is(db, diary)), **fitted))


@cache
def _reading(diary: TableClause, lock: bool) -> Select[*tuple[Any, ...]]:
    columns = (c if c.name in ("id", "created_at") else cast(c, Text).label(c.name) for c in diary.c)
    rows = select(*columns).where(diary.c.id == any_(bindparam("ids"))).order_by(diary.c.created_at, diary.c.id)
    return rows.with_for_update() if lock else rows


@cache
def _adding(diary: TableClause) -> Insert:
    return insert(diary).on_conflict_do_nothing()


def _as_it_is(db: Db, diary: type[DiaryColumns]) -> TableClause:
    name = diary.table().name
    return _table(name, tuple(host.of(db).columns[name]))


@cache
def _table(name: str, columns: tuple[str, ...]) -> TableClause:
    return table(name, *map(column, columns))
