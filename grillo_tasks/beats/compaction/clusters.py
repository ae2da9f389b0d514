"""Tag clustering, for when days are not the unit."""

import json
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby


@dataclass(frozen=True)
class Tagged:
    id: int
    chat: str
    day: date
    tags: frozenset[str]


@dataclass(frozen=True)
class Cluster:
    tag: str
    rows: Sequence[Tagged]


def read_tags(text: str | None) -> frozenset[str]:
    """A row's tags. Text that is not a JSON array holds none."""
    try:
        tags = json.loads(text or "[]")
    except ValueError, RecursionError:
        return frozenset()
    words = (tag.strip().lower() for tag in tags if isinstance(tag, str)) if isinstance(tags, list) else ()
    return frozenset(word for word in words if word and word.isprintable())


def cluster(rows: Sequence[Tagged], *, window_days: int, min_size: int, max_size: int) -> Iterator[Cluster]:
    """Rows of one owner that share a tag within a window. No row is in two, and untagged rows are in none."""
    for _, owned in groupby(sorted(rows, key=lambda row: (row.chat, row.day, row.id)), key=lambda row: row.chat):
        yield from _cluster(list(owned), timedelta(days=window_days), min_size, max(min_size, max_size))


def _cluster(rows: list[Tagged], window: timedelta, min_size: int, max_size: int) -> Iterator[Cluster]:
    """The oldest free row opens a window, and takes the tag of its own that gathers most."""
    free: defaultdict[str, OrderedDict[int, Tagged]] = defaultdict(OrderedDict)
    for row in rows:
        for tag in row.tags:
            free[tag][row.id] = row
    for row in rows:
        options = [
            Cluster(tag, _within(free[tag], row.day + window, max_size))
            for tag in sorted(row.tags)
            if row.id in free[tag]
        ]
        best = max(options, key=lambda option: len(option.rows), default=None)
        taken = best.rows if best and len(best.rows) >= min_size else []
        if best and taken:
            yield best
        for gone in (*taken, row):
            for tag in gone.tags:
                free[tag].pop(gone.id, None)


def _within(rows: dict[int, Tagged], end: date, limit: int) -> list[Tagged]:
    found: list[Tagged] = []
    for row in rows.values():
        if row.day >= end or len(found) == limit:
            break
        found.append(row)
    return found
