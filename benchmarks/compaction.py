"""A pass over the diary through `grillo.compact_now`, from the call to its result, on two worker processes."""

import json
import math
import time
from collections.abc import Iterator, Sequence
from typing import Any

from benchmarks import peers
from benchmarks.figures import Figure, Target, confirm, number
from benchmarks.rig import IN_FLIGHT, MEMORY, Rig, Spent
from benchmarks.store import Store

DELAY = 0.5
CALLS_A_DAY = 2
"""The summary and its check."""
LIMIT = IN_FLIGHT / DELAY / CALLS_A_DAY
SLOW = {"cortex": f"after-{DELAY * 1000:.0f}", "cortex_concurrency": IN_FLIGHT}
WARM_DAYS = 128
PEER_DAYS = 600
ALL = 100_000
"""Cycles."""


def slow_model(rig: Rig) -> Iterator[Figure]:
    called, spent, note = _pass(rig, "compaction", SLOW)
    rate = len(called) / spent.seconds
    work = f"Compaction, {DELAY * 1000:.0f} ms model, {IN_FLIGHT} calls in flight"
    target = Target("at least", 0.9, of_baseline=True)
    yield Figure(work, rate, "days/s", ("the limit", LIMIT), target, note, spent.each(len(called)))
    began, schema = time.perf_counter(), {"json_schema": {"schema": {"properties": {"summary": {"type": "string"}}}}}
    for day in (few := called[:4]):
        rig.ask_model(str(SLOW["cortex"]), day, response_format=schema).raise_for_status()
    bare = len(few) / CALLS_A_DAY / (time.perf_counter() - began)
    yield Figure("The same", rate, "days/s", ("bare calls, one at a time", bare))


def instant_model(rig: Rig) -> Iterator[Figure]:
    called, spent, note = _pass(rig, "instant", {"cortex_concurrency": IN_FLIGHT})
    rig.stop()
    days = called[:: math.ceil(len(called) / rig.scaled(PEER_DAYS, 200))]
    rates = {}
    for name in peers.NAMES:
        for processes in 1, 2:
            rate, cpu = peers.rate(rig, name, processes, days)
            rates[label := f"{name}, {processes} process{'es' * (processes > 1)}"] = rate
            yield Figure(label, rate, "days/s", cpu_ms=cpu)
    fastest = max(rates.items(), key=lambda pair: pair[1])
    yield Figure(
        f"Compaction, instant model, {IN_FLIGHT} calls in flight",
        len(called) / spent.seconds,
        "days/s",
        fastest,
        Target("at least", 1.3, of_baseline=True),
        f"{note} The peers, which slow as their stores fill, had an even sample of {len(days)} of those days.",
        spent.each(len(called)),
    )


def compact(rig: Rig, store: Store) -> dict[str, Any]:
    """Do every waiting day."""
    rig.wait((result := rig.fleet.call("compact_now", cycles=ALL)).ready)
    summary: dict[str, Any] = result.get()
    confirm(f"a pass without errors ({json.dumps(summary.get('outcomes', summary))})", summary.get("errors"), 0)
    confirm("all days considered", store.settled("days"))
    return summary


def _pass(rig: Rig, name: str, settings: dict[str, Any]) -> tuple[Sequence[str], Spent, str]:
    """Gives the days that needed a call and became memories. The time is that of all days."""
    store, days = rig.empty(), rig.diary[:: max(1, round(1 / rig.scale))]
    workers = rig.workers(store, f"celery,{MEMORY}", MEMORY, **settings)
    store.add_days(rig.diary[-WARM_DAYS:], before=len(days) + 20)
    compact(rig, store)
    store.sql("DELETE FROM ai_diary")
    store.add_days(days)
    store.tidy()
    rig.model_tally()
    with rig.measure(name, workers[0]) as spent:
        summary = compact(rig, store)
    tally = rig.model_tally()
    called = store.sql(
        """
        SELECT content FROM grillo.days JOIN ai_diary_archive AS archive ON archive.id = source_ids[1]
        WHERE run_id = %(run)s AND status = 'persisted' AND model_calls > 0 ORDER BY days.id
        """,
        run=summary["run_id"],
    )
    sql = "SELECT count(*) FROM grillo.compactions JOIN memories ON memories.id = memory_id WHERE run_id = %(run)s"
    confirm("days considered", summary["considered"], len(days))
    refusals = store.sql("SELECT detail, count(*) FROM grillo.days WHERE status <> 'persisted' GROUP BY 1 LIMIT 5")
    confirm(f"19 days in 20 have a memory ({refusals})", store.value(sql, run=summary["run_id"]) >= 0.95 * len(days))
    confirm("calls that the model saw", tally["calls"], summary["model_calls"])
    confirm(f"at most {IN_FLIGHT} calls in flight", tally["peak"] <= IN_FLIGHT)
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in summary["outcomes"].items())
    note = (
        f"{len(days):,} days in {number(spent.seconds)} s: {outcomes}. The {len(called):,} that needed a call count."
        f" {tally['calls']:,} calls, up to {tally['peak']} at once."
    )
    return [row[0] for row in called], spent, note
