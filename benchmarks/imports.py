"""Importing a million lines, beside copying the same rows straight into the same table."""

import csv
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from subprocess import TimeoutExpired
from tempfile import TemporaryDirectory

from benchmarks import prose
from benchmarks.figures import Figure, Target, confirm
from benchmarks.rig import Rig, Spent, resident_mb

LINES, CHATS, LINES_A_TALK = 1_000_000, 1000, 20
COPY = "COPY chat_history_cache (interface_path, sender_id, sender_name, message_text, created_at) FROM STDIN CSV"


def million_lines(rig: Rig) -> Iterator[Figure]:
    count, store, peak = rig.scaled(LINES), rig.empty(), 0.0
    with TemporaryDirectory() as folder:
        lines, table = Path(folder, "lines.jsonl"), Path(folder, "lines.csv")
        with lines.open("w", encoding="utf-8") as as_json, table.open("w", encoding="utf-8", newline="") as as_csv:
            rows = csv.writer(as_csv)
            for line in _history(count):
                print(json.dumps(line), file=as_json)
                rows.writerow(line.values())
        copied = sorted((_copy(rig, table) for _ in range(3)), key=lambda spent: spent.seconds)[1]
        before = _cpu_of_ended_children()
        with rig.measure("import") as spent:
            command = rig.fleet.start("grillo_tasks.cli", "import", "chat", str(lines), database_url=store.url)
            while command.alive:
                with suppress(IndexError):  # A process that has just ended has no memory to show.
                    peak = resident_mb(command, peak=True)
                with suppress(TimeoutExpired):
                    command.process.wait(0.1)
    confirm(f"the import's exit status ({command.logs()[-1000:]})", command.process.returncode, 0)
    confirm("lines stored", store.value("SELECT count(*) FROM chat_history_cache"), count)
    spent.cpu |= {"the command": _cpu_of_ended_children() - before, "Postgres in the COPY": copied.cpu["Postgres"]}
    days = store.value("SELECT count(*) FROM ai_diary")
    yield Figure(
        f"Importing {count:,} lines",
        spent.seconds,
        "s",
        ("a bare COPY, the median of 3", copied.seconds),
        Target("at most", 5, of_baseline=True),
        f"The whole command: it checks the file, stores it, and makes {days:,} diary days. An item is 1,000 lines.",
        spent.each(count // 1000 or 1),
    )
    yield Figure("Its memory at the most", peak, "MB", target=Target("under", 300))


def _copy(rig: Rig, table: Path) -> Spent:
    bare = rig.empty()
    with bare.cursor() as cursor, table.open("rb") as file, rig.measure("copy") as spent:
        cursor.copy_expert(COPY, file)
    bare.tidy()
    return spent


def _cpu_of_ended_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _history(count: int) -> Iterator[dict[str, str]]:
    """A year, in order of time, in which the chats take turns to talk."""
    start, step = datetime.now(UTC) - timedelta(days=366), timedelta(days=365) / count
    for number, text in enumerate(islice(cycle(islice(prose.lines("imported"), 5003)), count)):
        person = str(1000 + number // LINES_A_TALK % CHATS)
        yield {
            "interface_path": f"telegram_bot/{person}",
            "sender_id": "self" if number % 2 else person,
            "sender_name": "self" if number % 2 else "Ada",
            "text": text,
            "created_at": (start + number * step).isoformat(),
        }
