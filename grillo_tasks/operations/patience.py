"""Reading something that the caller can do without."""

from collections.abc import Callable
from contextlib import closing

from sqlalchemy.exc import DBAPIError

from grillo_tasks.store.db import Db


def within[T](db: Db, ms: int, read: Callable[[Db], T]) -> T | None:
    """None if a table cannot be read, or if a statement takes longer than so many milliseconds. 0 is no limit."""
    try:
        with closing(db.connection.begin_nested()):  # Rolled back, which ends both timeouts.
            db.sql("SET LOCAL lock_timeout = '2s'; SET LOCAL statement_timeout = :ms", ms=ms)
            return read(db)
    except DBAPIError as error:
        if error.connection_invalidated:
            raise
        return None
