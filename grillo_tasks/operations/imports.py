"""Importing a file. It is read twice: to check all of it, and then to add it in short transactions."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice

from grillo_tasks.beats.compaction.fold import fold
from grillo_tasks.chats.history import highest_id
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.operations import intake, overlap
from grillo_tasks.operations.inputs import NewDiary, NewLine
from grillo_tasks.operations.readers import Source, read_chat, read_diary
from grillo_tasks.settings import GrilloError
from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db, transaction

BATCH_ROWS = 10_000

Progress = Callable[[int, int], object]


@dataclass
class Checked:
    """A file in which no fault was found."""

    source: Source
    rows: int
    paths: set[str]

    def again[T](self, read: Callable[[Source], Iterator[T]]) -> Iterator[T]:
        """A log can have grown since, and what is new was not checked."""
        return islice(read(replace(self.source, progress=lambda done, total: None)), self.rows)


def check[T: (NewLine, NewDiary)](read: Callable[[Source], Iterator[T]], source: Source) -> Checked:
    checked = Checked(source, 0, set())
    try:
        for row in read(source):
            checked.rows += 1
            if row.interface_path:
                checked.paths.add(row.interface_path)
    except GrilloError as fault:
        raise GrilloError(f"{fault}. Nothing was imported") from None
    return checked


def add_chat(file: Checked, progress: Progress) -> dict[str, int]:
    with transaction() as db:
        before = highest_id(db)

    def add(db: Db, lines: Sequence[NewLine]) -> int:
        return intake.add_lines(db, overlap.not_yet_stored(db, lines, before, file.source.remark) if before else lines)

    counts = _add(add, file.again(read_chat), file.rows, progress)
    fold(map(chat_key, file.paths))
    return counts


def add_diary(file: Checked, progress: Progress) -> dict[str, int]:
    with transaction() as db:
        intake.check_diary_owners(db, file.paths)
    return _add(intake.add_diary, file.again(read_diary), file.rows, progress)


def _add[T: (NewLine, NewDiary)](
    add: Callable[[Db, Sequence[T]], int], rows: Iterable[T], total: int, progress: Progress
) -> dict[str, int]:
    """No chat stays locked for long. An import that is cut short can be run again."""
    read = added = 0
    batches = bulk.batches_of_text(rows, BATCH_ROWS, lambda row: row.text)

    def store(some: Sequence[T]) -> int:
        with transaction() as db:
            return add(db, some)

    # The next batch is read while this one is stored.
    with _garbage_collected_by_hand(), ThreadPoolExecutor(2) as writers:
        batch = next(batches, [])
        while batch:
            storing = writers.map(store, _halves(batch))
            read, batch = read + len(batch), next(batches, [])
            added += sum(storing)
            progress(read, total)
            gc.collect(0)
    return intake.counts(read, added)


def _halves[T: (NewLine, NewDiary)](batch: list[T]) -> list[list[T]]:
    """A chat's rows stay together and in their order."""
    paths = {row.interface_path for row in batch}
    chats = sorted({chat_key(path or "") for path in paths})
    first = {path for path in paths if chat_key(path or "") < chats[len(chats) // 2]}
    halves = (
        [row for row in batch if row.interface_path in first],
        [row for row in batch if row.interface_path not in first],
    )
    return [half for half in halves if half]


@contextmanager
def _garbage_collected_by_hand() -> Iterator[None]:
    """Left alone, the collector walks each batch many times, which is a third of the time spent on it."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
