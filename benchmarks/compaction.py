"""A pass over the diary through `grillo.compact_now`, from the call to its result, on two worker processes."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from benchmarks import peers
from benchmarks.figures import Figure, Target, confirm, number
from benchmarks.mem0_search import with_pgvector
from benchmarks.rig import IN_FLIGHT, MEMORY, Rig, Spent
from benchmarks.slow_model import SLOW, near_the_limit
from benchmarks.store import Store

WARM_DAYS = 128
PEER_DAYS = 600
ALL = 100_000
"""Cycles."""


class _Pass(NamedTuple):
    called: Sequence[str]
    """The days that needed a call and became memories. The time is that of all days."""
    calls: int
    spent: Spent
    note: str


def slow_model(rig: Rig) -> Iterator[Figure]:
    done = _pass(rig, "compaction", SLOW)
    yield near_the_limit("Compaction", IN_FLIGHT, done.calls, done.spent, len(done.called), done.note)


def beside_deployed_mem0(rig: Rig) -> Iterator[Figure]:
    done = _pass(rig, "deployed", {"cortex_concurrency": IN_FLIGHT})
    with_pgvector(store := rig.empty())
    store.close()  # A new session has the new settings.
    store.sql("CREATE EXTENSION vector")
    peer = _peer(rig, "Mem0 on pgvector, with Grillo's embedding model", "mem0_deployed", done, store.url)
    yield peer
    yield _beside(peer, "Compaction, instant model, default settings", done, Target("at least", 2, of_baseline=True))


def beside_local_peers(rig: Rig) -> Iterator[Figure]:
    done = _pass(rig, "unchecked", {"cortex_concurrency": IN_FLIGHT, "compact_check": "false"})
    work = "Compaction, instant model, the check off"
    for label, name, target in (
        ("Mem0", "mem0_local", Target("at least", 0.8, of_baseline=True)),
        ("LangMem", "langmem", None),
    ):
        peer = _peer(rig, f"{label} on a local store, with an instant embedder", name, done)
        yield peer
        yield _beside(peer, work, done, target)


def _peer(rig: Rig, label: str, name: str, done: _Pass, database_url: str = "") -> Figure:
    rig.stop()
    days = done.called[:: math.ceil(len(done.called) / rig.scaled(PEER_DAYS, 200))]
    rate, cpu = peers.rate(rig, name, days, database_url)
    note = f"An even sample of {len(days)} days, since a peer slows as its store fills."
    return Figure(label, rate, "days/s", note=note, cpu_ms=cpu)


def _beside(peer: Figure, work: str, done: _Pass, target: Target | None) -> Figure:
    days = len(done.called)
    rate = days / done.spent.seconds
    return Figure(work, rate, "days/s", ("that peer", peer.value), target, done.note, done.spent.each(days))


def compact(rig: Rig, store: Store) -> dict[str, Any]:
    """Do every waiting day."""
    rig.wait((result := rig.fleet.call("compact_now", cycles=ALL)).ready)
    summary: dict[str, Any] = result.get()
    confirm(f"a pass without errors ({json.dumps(summary.get('outcomes', summary))})", summary.get("errors"), 0)
    confirm("all days considered", store.settled("days"))
    return summary


def _pass(rig: Rig, name: str, settings: dict[str, Any]) -> _Pass:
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
    return _Pass([row[0] for row in called], tally["calls"], spent, note)
