"""A year of 200 chats on a simulated clock, in this process: what a night costs, and what Grillo's tables then hold."""

import sys
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from statistics import mean

from benchmarks import prose
from benchmarks.figures import Figure, Target, confirm
from benchmarks.rig import Rig
from benchmarks.store import Store
from grillo_tasks.beats import upkeep
from grillo_tasks.beats.declaration import Call
from grillo_tasks.beats.registry import BEATS
from grillo_tasks.jobs import locks
from grillo_tasks.operations import intake
from grillo_tasks.operations.inputs import NewLine
from grillo_tasks.settings import adopt
from grillo_tasks.store import clock
from grillo_tasks.store.db import transaction
from grillo_tasks.store.pool import engine

CHATS, DAYS, MONTH = 200, 365, 30
EVERY = 10
"""Each chat has a conversation once in so many days."""
LINES = 10
"""Of one conversation."""
WARM_DAYS = 10
"""By then every chat has spoken, and the first days are old enough to be compacted."""


def a_year(rig: Rig) -> Iterator[Figure]:
    """The first month is played on a second store, in turns with the last, so that a change of load falls on both."""
    chats = rig.scaled(CHATS, EVERY)
    old, young = _Life(rig, chats), _Life(rig, chats)
    with locks.alone():
        old.live(2 * MONTH)
        early = _tables(old.store)
        old.live(DAYS - 3 * MONTH)
        young.live(WARM_DAYS)
        for _ in range(MONTH // EVERY):
            young.live(EVERY)
            old.live(EVERY)
    clock.reset()
    engine().dispose()

    store = old.store
    conversations = DAYS * chats // EVERY
    confirm("nearly every conversation has a memory", _count(store, "memories") > 0.95 * conversations)
    confirm("outreach is still being sent", store.outcomes("outbox").get("sent", 0) > 0)
    works = {"night": "A night: folding, a pass and housekeeping", "day": "A day: lines, readings and outreach"}
    for kind, work in works.items():
        start, end = young.costs[kind][-MONTH:], old.costs[kind][-MONTH:]
        yield Figure(
            f"{work}, in the last month of a year of {chats} chats",
            mean(sum(cost.values()) for cost in end),
            "ms of CPU",
            ("the first month", mean(sum(cost.values()) for cost in start)),
            Target("at most", 1.1, of_baseline=True) if kind == "night" else None,
            "The target is the same cost, with a tenth for noise." if kind == "night" else "",
            {name: mean(cost[name] for cost in end) for name in end[0]},
        )
    for table, (rows, size) in _tables(store).items():
        baseline = ("after two months", early[table][0]) if early[table][0] else None
        yield Figure(table, rows, "rows", baseline, note=f"{size / 1e6:.2f} MB with its indexes.")


class _Life:
    """A store, and the days that it has lived."""

    def __init__(self, rig: Rig, chats: int) -> None:
        self.rig, self.chats, self.store, self.texts = rig, chats, rig.empty(), prose.lines("year")
        self.store.sql(f"ALTER DATABASE {self.store.name} SET synchronous_commit = off")  # Only CPU time is counted.
        self.first = clock.now().replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
        self.costs: dict[str, list[dict[str, float]]] = {"night": [], "day": []}

    def live(self, days: int) -> None:
        chosen = {"GRILLO_DATABASE_URL": self.store.url, "GRILLO_OUTREACH_USUAL_HOURS": "true"}
        adopt(self.rig.fleet.environment | chosen)
        engine().dispose()
        engine.cache_clear()
        for day in range(lived := len(self.costs["day"]), lived + days):
            midnight, talking = self.first + timedelta(days=day), range(day % EVERY, self.chats, EVERY)
            clock.move_to(midnight + timedelta(hours=3))
            self.costs["night"].append(_cost(self.rig, _night))
            clock.move_to(midnight + timedelta(hours=18, minutes=LINES))
            self.costs["day"].append(_cost(self.rig, partial(_evening, talking, self.texts)))
            if day % EVERY == 0:
                self.store.sql("VACUUM ANALYZE")  # Autovacuum keeps real time.
                print(f"Day {day} of {DAYS}...", file=sys.stderr)


def _night() -> None:
    upkeep.housekeep()
    _run("compaction")


def _evening(talking: range, texts: Iterator[str]) -> None:
    """These chats talk, and the observer runs once, later in that hour, which is their usual one."""
    lines = [
        NewLine(
            interface_path=f"local/chat-{chat}",
            sender_id="7" if place % 2 else "self",
            sender_name="Ada",
            text=next(texts),
            created_at=clock.now() - timedelta(minutes=LINES - place),
        )
        for chat in talking
        for place in range(LINES)
    ]
    with transaction() as db:
        intake.add_lines(db, lines)
    clock.advance(timedelta(minutes=45))
    _run("observer")
    upkeep.keep_records()


def _run(name: str) -> None:
    BEATS[name].scan(Call(BEATS[name]))
    upkeep.run_to_rest()


def _cost(rig: Rig, work: Callable[[], None]) -> dict[str, float]:
    with rig.measure("year") as spent:
        began = time.process_time()
        work()
        own = time.process_time() - began
    return {"Python": 1000 * own, "Postgres": 1000 * spent.cpu["Postgres"]}


def _tables(store: Store) -> dict[str, tuple[int, int]]:
    """The rows and the bytes of each table."""
    sizes = store.sql("SELECT schemaname || '.' || relname, pg_total_relation_size(relid) FROM pg_stat_user_tables")
    return {table: (_count(store, table), size) for table, size in sorted(sizes)}


def _count(store: Store, table: str) -> int:
    return int(store.value(f"SELECT count(*) FROM {table}"))
