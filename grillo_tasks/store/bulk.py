"""Many rows in one statement. They travel as one JSON value, which costs far less than a parameter a field."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

from pydantic_core import to_json
from sqlalchemy import ARRAY, ColumnElement, TableValuedAlias, Update, any_, cast, column, func, literal, select
from sqlalchemy import update as update_of
from sqlalchemy.dialects.postgresql import Insert
from sqlalchemy.dialects.postgresql import insert as insert_into
from sqlalchemy.types import LargeBinary, NullType

from grillo_tasks.store.db import Column, Db, Values, transaction

BATCH_CHARS = 2_000_000

Rows = Iterable[Sequence[object]]


def table_of(columns: Sequence[Column], rows: Rows) -> TableValuedAlias:
    """The rows as a table to select from, whose columns have the names and types of these."""
    names = [declared.name for declared in columns]
    records = [dict(zip(names, row, strict=True)) for row in rows]
    for name in (declared.name for declared in columns if isinstance(declared.type, LargeBinary)):
        for record in records:
            record[name] = rf"\x{value.hex()}" if isinstance(value := record[name], bytes) else value
    document = to_json(records).decode()
    typed = (column(declared.name, declared.type) for declared in columns)
    return func.json_to_recordset(document).table_valued(*typed).render_derived("given", with_types=True)


def insert(columns: Sequence[Column], rows: Rows, same: Values = {}) -> Insert:
    """Add the rows in their order. `same` holds the values that they all share."""
    shared = (literal(value, declared.type) for declared, value in same.items())
    return insert_into(columns[0].table).from_select([*columns, *same], select(table_of(columns, rows), *shared))


def update(columns: Sequence[Column], rows: Rows) -> Update:
    """Set the other columns of each row that the first column names."""
    key, *changed = columns
    given = table_of(columns, rows)
    return update_of(key.table).where(key == given.c[key.name]).values({c.name: given.c[c.name] for c in changed})


def among(declared: Column, values: Iterable[object]) -> ColumnElement[bool]:
    """As `IN`, with one parameter however many the values are."""
    return declared == any_(cast(literal(list(values), NullType()), ARRAY(declared.type)))


def in_batches[T, R](items: Sequence[T], size: int, work: Callable[[Db, list[T]], R]) -> list[R]:
    """Each batch has a transaction of its own. Two run at once, so that Python and Postgres do not take turns."""

    def one(batch: tuple[T, ...]) -> R:
        with transaction() as db:
            return work(db, list(batch))

    with ThreadPoolExecutor(2) as threads:
        return list((threads.map if len(items) > size else map)(one, batched(items, size)))


def batches_of_text[T](items: Iterable[T], size: int, text_of: Callable[[T], str]) -> Iterator[list[T]]:
    """A batch ends at `size` items, or once it holds BATCH_CHARS, so that long texts cannot fill the memory."""
    batch, chars = [], 0
    for item in items:
        batch.append(item)
        chars += len(text_of(item))
        if len(batch) == size or chars >= BATCH_CHARS:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch
