"""Every command that ends by itself, as a process, on the large store beside the small one."""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, timedelta
from functools import partial

from benchmarks import prose
from benchmarks.figures import Figure, confirm, p95, timed
from benchmarks.rig import SMALL_CHATS, Rig
from benchmarks.store import DM, Store
from grillo_tasks.cli import COMMANDS

ROUNDS = 2
UNTIMED = {"up", "web", "env", "replay"}
"""The first two do not end, and the others never open the store."""
Words = Callable[[], list[str]]


def every_command(rig: Rig) -> Iterator[Figure]:
    small, large = (_times(rig, make()) for make in (partial(rig.lived_in, SMALL_CHATS), rig.large))
    known = set(COMMANDS)
    confirm("commands that are not timed", known - UNTIMED - {name.split()[0] for name in large}, set())
    for name, times in large.items():
        work = f"grillo {name}, {f'the worst of {len(times)}' if times[1:] else 'once'}"
        yield Figure(work, p95(times), "ms", ("the small store", p95(small[name])))


def _times(rig: Rig, store: Store) -> dict[str, list[float]]:
    rig.run_as_up_does(store)
    rig.telegram.reset()
    texts, days = prose.lines("commands"), (date(2001, 1, 1) + timedelta(days=step) for step in range(100))
    run = partial(rig.command, store)
    run("send", "local/warm", next(texts))

    def file(record: dict[str, object]) -> str:
        (path := rig.fleet.folder / "import.jsonl").write_text(json.dumps(record, default=str))
        return str(path)

    def compacted() -> list[str]:
        day, chat = store.compacted_day()
        return [day, "--chat", chat]

    line = {"interface_path": DM, "sender_id": "7"}
    commands: dict[str, Words] = {
        **dict.fromkeys(["--help", "migrate", "status", "recover", "recover --dry-run"], list),
        **{name: lambda: [DM] for name in ("why", "mute", "unmute")},
        "send": lambda: [DM, next(texts)],
        "approve": lambda: [str(store.propose(next(texts)))],
        "reject": lambda: [str(store.propose(next(texts)))],
        "import chat": lambda: [file(line | {"text": next(texts), "created_at": datetime.now(UTC)})],
        "import diary": lambda: [file({"date": next(days), "text": rig.diary[0]})],
        "restore": compacted,
    }
    times = {name: [timed(run, *name.split(), *words())[0] for _ in range(ROUNDS)] for name, words in commands.items()}
    confirm("sends that Telegram took", len(rig.telegram.messages) >= ROUNDS)
    for name in "observe --dry-run", "observe", "resume", "pause":
        times[name] = [timed(run, *name.split())[0]]
    times["compact --day"] = [timed(run, "compact", "--day", "2001-01-01")[0]]
    confirm("that day's outcome", store.outcomes("days", "day = '2001-01-01'"), {"persisted": 1})
    rig.fleet.beat(database_url=store.url)  # Or the doctor would find a fault.
    rig.wait(lambda: rig.fleet.redis.exists("grillo:redbeat::lock"))
    times["doctor"] = [timed(run, "doctor")[0]]
    rig.stop()
    return times
