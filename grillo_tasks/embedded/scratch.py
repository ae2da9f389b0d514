"""A store that lasts for one command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from grillo_tasks.embedded.interrupts import interrupt_once
from grillo_tasks.embedded.servers import Postgres
from grillo_tasks.jobs import locks
from grillo_tasks.settings import adopt
from grillo_tasks.store.migrate import migrate
from grillo_tasks.store.pool import engine


@contextmanager
def scratch_store() -> Iterator[None]:
    """In this block, this process works alone on an empty Postgres, which is deleted afterwards. It uses no Redis."""
    interrupt_once()  # So that a SIGTERM, too, stops the server and deletes the chat text that it holds.
    with TemporaryDirectory(prefix="grillo-") as folder, Postgres(Path(folder, "store"), durable=False) as postgres:
        adopt({"GRILLO_DATABASE_URL": postgres.url})
        engine.cache_clear()  # Any earlier connection was to the real store.
        with locks.alone():
            migrate()
            yield
