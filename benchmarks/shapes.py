"""Shapes that nothing was tuned to, each beside the usual shape. They have no targets."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice

from benchmarks import prose
from benchmarks.compaction import ALL, compact
from benchmarks.delivery import deliver
from benchmarks.figures import Figure, confirm, in_turns, number, timed
from benchmarks.rig import CHAT, DELIVERY, IN_FLIGHT, MEMORY, Rig, resident_mb
from benchmarks.store import DM
from grillo_tasks.settings import SWEEP_INTERVAL

LONG_DAY = 111_000


def long_chat(rig: Rig) -> Iterator[Figure]:
    lines = rig.scaled(200_000, 1000)
    long, short = (_one_chat(rig, count) for count in (lines, 40))
    for work, took in long.items():
        yield Figure(
            f"{work}, in a chat with {lines:,} lines", took, "ms", ("with 40", short[work]), note="Median of 3."
        )


def _one_chat(rig: Rig, lines: int) -> dict[str, float]:
    store = rig.empty()
    store.sql(
        """
        INSERT INTO chat_history_cache (interface_path, created_at, sender_id, sender_name, message_text)
        SELECT %(path)s || CASE WHEN back %% 4 = 2 THEN '/41' ELSE '' END, now() - (30 + back) * interval '2 minutes',
               (ARRAY['7', 'self'])[1 + back %% 2], (ARRAY['Ada', 'self'])[1 + back %% 2], text
        FROM unnest(%(texts)s) WITH ORDINALITY AS line (text, place), LATERAL (SELECT %(lines)s - place AS back) AS age
        """,
        path=DM,
        lines=lines,
        texts=list(islice(prose.lines("long"), lines)),
    )
    store.tidy()
    rig.workers(store, DELIVERY, CHAT)

    def outreach() -> None:
        rig.call("observe")
        rig.wait(lambda: store.settled("drafts") and store.settled("outbox"), every=0.002)

    def sent(send: Callable[[], object]) -> float:
        """Then the message is taken back, so that the chat is eligible again."""
        rig.telegram.reset()
        took = timed(send)[0]
        confirm("messages at Telegram", len(rig.telegram.messages), 1)
        store.sql("DELETE FROM grillo.outbox; DELETE FROM chat_history_cache WHERE id > %(lines)s", lines=lines)
        return took

    def why() -> float:
        took, shown = timed(rig.command, store, "why", DM)
        confirm("it is eligible", "eligible" in shown)
        return took

    sent(outreach)
    send = partial(deliver, rig, store, [DM], "manual", every=0.002)
    times = in_turns(3, why, partial(sent, send), partial(sent, outreach))
    rig.stop()
    return dict(zip(("grillo why", "A send", "An outreach, from the observer run"), times, strict=True))


def long_day(rig: Rig) -> Iterator[Figure]:
    store = rig.empty()
    [worker] = rig.workers(store, f"celery,{MEMORY}")
    store.add_days(rig.diary[-20:], before=100)
    compact(rig, store)
    text, found = "\n---\n".join(rig.diary), {}
    for age, length in enumerate((LONG_DAY // 10, LONG_DAY), 10):
        store.sql("DELETE FROM ai_diary")
        store.add_days([text[:length]], before=age)
        with rig.measure("long-day", worker) as spent:
            summary = compact(rig, store)
        confirm(f"a day of {length:,} characters", summary["outcomes"], {"persisted": 1})
        found[length] = spent.seconds * 1000
    yield Figure(
        f"A day of {LONG_DAY:,} characters, instant model",
        found[LONG_DAY],
        "ms",
        ("a tenth of it", found[LONG_DAY // 10]),
        note=f"{summary['model_calls']} calls. The worker's peak memory is {resident_mb(worker, peak=True):.0f} MB.",
        cpu_ms=spent.each(1),
    )


def backlog(rig: Rig) -> Iterator[Figure]:
    """The large backlog is watched for longer than a sweep's interval, and not to its end."""
    owed = rig.scaled(20_000, 2000)
    few, _, _ = _drain(rig, 500)
    rate, note, cpu = _drain(rig, owed)
    yield Figure(f"{owed:,} owed days, instant model", rate, "days/s", ("500 owed days", few), note=note, cpu_ms=cpu)


def _drain(rig: Rig, owed: int) -> tuple[float, str, dict[str, float]]:
    store = rig.empty()
    workers = rig.workers(store, f"celery,{MEMORY}", MEMORY, cortex_concurrency=IN_FLIGHT)
    store.add_days(rig.diary[-64:], before=owed + 20)
    compact(rig, store)
    store.sql("DELETE FROM ai_diary")
    store.add_days(list(islice(cycle(rig.diary[:500]), owed)))
    store.tidy()
    lengths, end = [], time.monotonic() + SWEEP_INTERVAL + 2

    def watch() -> bool:
        lengths.append(rig.fleet.depth(MEMORY) + rig.fleet.redis.hlen("unacked"))
        return result.ready() or time.monotonic() > end

    with rig.measure(f"backlog-{owed}", workers[0]) as spent:
        result = rig.fleet.call("compact_now", cycles=ALL)
        rig.wait(watch)
        days = store.outcomes("days", "run_id = (SELECT max(id) FROM grillo.runs)")
    rig.stop()
    confirm("days owed", sum(days.values()), owed)
    done = days["persisted"]
    note = f"{done:,} done in {number(spent.seconds)} s. The longest queue, with prefetched tasks, was {max(lengths)}."
    return done / spent.seconds, note, spent.each(done)
