"""What it costs to find that there is nothing to do, and what `grillo up` holds while it waits."""

from collections.abc import Iterator
from functools import partial

import psutil

from benchmarks.compaction import compact
from benchmarks.delivery import deliver
from benchmarks.figures import Figure, Target, confirm, in_turns, number, timed
from benchmarks.rig import SMALL_CHATS, Rig, free_port
from benchmarks.store import Store
from tests.support.fleet import Process


def recovery_scan(rig: Rig) -> Iterator[Figure]:
    def scan(store: Store) -> float:
        took, summary = timed(rig.call, "recover", queue=store.name)
        confirm("new and old failures", (summary["failures"], summary["too_old"]), (0, 0))
        return took

    large, small = stores = rig.large(), rig.lived_in(SMALL_CHATS)
    for store in stores:
        rig.workers(store, store.name)
    first, _ = map(scan, stores)
    took, baseline = in_turns(21, partial(scan, large), partial(scan, small))
    sql = "SELECT count(*), max(id) = (SELECT value::bigint FROM grillo.state WHERE key = 'recovery_last_id')"
    [(failures, read)] = large.sql(f"{sql} FROM llm_failure_log")
    confirm("the scan reached the newest failure", read)
    yield Figure(
        f"Idle recovery scan, {failures:,} old failures",
        took,
        "ms",
        ("the small store", baseline),
        Target("under", 50),
        f"From the call to its result; median of 21. The first scan, which reads them all, took {number(first)} ms.",
    )


def up_memory(rig: Rig) -> Iterator[Figure]:
    """On the benchmark's own Postgres and Valkey, which are not Python and are not counted."""
    store = rig.empty()
    paths = store.add_chats("memory", 150, quiet_minutes=60)
    store.add_days(rig.diary[:200])
    ports = {"web_port": free_port(), "flower_port": free_port()}
    up = rig.fleet.start("grillo_tasks.cli", "up", database_url=store.url, outreach_max_per_run=50, **ports)
    try:
        rig.wait(lambda: "Grillo is up" in up.logs(), every=0.5)
        yield _memory(up, "grillo up, idle", Target("at most", 1000))
        confirm("drafts", rig.call("observe")["drafts"], 50)
        rig.wait(lambda: store.settled("drafts") and store.settled("outbox"))
        confirm("outreach was sent", store.outcomes("outbox").get("sent", 0) >= 45)
        deliver(rig, store, paths, "manual")
        confirm("days were compacted", compact(rig, store)["persisted"] >= 190)
        yield _memory(up, "The same, after 50 drafts, 200 sends and 200 days")
    finally:
        up.terminate()
        up.wait()


def _memory(up: Process, work: str, target: Target | None = None) -> Figure:
    supervisor = psutil.Process(up.pid)
    family = [supervisor, *(child for child in supervisor.children() if "-m" in child.cmdline())]  # Not the shells.
    loaded = sum(any("onnxruntime" in area.path for area in process.memory_maps()) for process in family)
    confirm("a worker has the embedding model", loaded > 0)
    sizes = {_name(process): process.memory_full_info() for process in family}
    each = ", ".join(f"{name} {size.rss / 1e6:.0f}" for name, size in sizes.items())
    shared_once = sum(size.pss for size in sizes.values()) / 1e6
    note = f"Resident: {each}. With shared pages counted once, {shared_once:,.0f} MB."
    return Figure(work, sum(size.rss for size in sizes.values()) / 1e6, "MB", target=target, note=note)


def _name(process: psutil.Process) -> str:
    """As in "web", or "grillo.chat" for the worker of that queue."""
    words = process.cmdline()
    if "flower" in words:
        return "flower"
    return words[words.index("-Q") + 1] if "-Q" in words else words[words.index("-m") + 2]
