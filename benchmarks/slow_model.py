"""Work for a model that takes half a second, beside the most calls that its limit allows in that time."""

from collections.abc import Callable, Iterator, Sequence

from benchmarks.figures import Figure, Target, confirm, number
from benchmarks.rig import CHAT, DELIVERY, IN_FLIGHT, Rig, Spent
from benchmarks.store import Store

DELAY = 0.5
SLOW = {"cortex": f"after-{DELAY * 1000:.0f}", "cortex_concurrency": IN_FLIGHT}
LIMITS = (2, 8, 16, IN_FLIGHT)
"""Of calls in flight. The first is the default."""
ROUNDS = 40
"""There are so many chats for each call in flight."""


def near_the_limit(work: str, in_flight: int, calls: int, spent: Spent, items: int, note: str) -> Figure:
    return Figure(
        f"{work}, {DELAY * 1000:.0f} ms model, {in_flight} calls in flight",
        calls / spent.seconds,
        "calls/s",
        ("the limit", in_flight / DELAY),
        Target("at least", 0.95, of_baseline=True),
        note,
        spent.each(items),
    )


def a_call_a_chat(
    rig: Rig, name: str, work: Callable[[Rig, Store, Sequence[str]], None], *, quiet_minutes: float
) -> Iterator[Figure]:
    """`work` has the workers make one call for each of these chats, waits for them, and checks what they did."""
    for in_flight in LIMITS:
        store, count = rig.empty(), rig.scaled(ROUNDS, 4) * in_flight
        paths = store.add_chats(name, count + in_flight, quiet_minutes=quiet_minutes)
        _, worker = rig.workers(store, DELIVERY, CHAT, **SLOW | {"cortex_concurrency": in_flight})
        work(rig, store, paths[count:])
        store.tidy()
        rig.model_tally()
        with rig.measure(f"{name}-{in_flight}", worker) as spent:
            work(rig, store, paths[:count])
        tally = rig.model_tally()
        confirm(f"a call each, within the limit ({tally})", tally["calls"] >= count and tally["peak"] <= in_flight)
        note = f"{tally['calls']:,} calls in {number(spent.seconds)} s, up to {tally['peak']} at once."
        yield near_the_limit(f"{count:,} {name}", in_flight, tally["calls"], spent, count, note)
        rig.clear()
