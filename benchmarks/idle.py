"""What it costs to find that there is nothing to do, and what a worker holds while it waits."""

from collections.abc import Iterator
from functools import partial

import httpx2
import psutil

from benchmarks.compaction import compact
from benchmarks.delivery import deliver
from benchmarks.figures import Figure, Target, confirm, in_turns, number, timed
from benchmarks.rig import API, CHAT, DELIVERY, MEMORY, SMALL_CHATS, Rig, resident_mb
from benchmarks.store import Store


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


def preview(rig: Rig) -> Iterator[Figure]:
    def look(web: httpx2.Client, days: int) -> float:
        took, answer = timed(web.get, f"{API}/compaction")
        found = answer.raise_for_status().json()["preview"]
        confirm("days, and those covered", (found["days"], found["covered"]), (days, days // 10))
        return took

    large, small = stores = rig.large(), rig.lived_in(SMALL_CHATS)
    for store in stores:
        store.sql("DELETE FROM grillo.runs WHERE beat = 'compaction'")  # The answer would also list that pass's days.
    days = large.value("SELECT count(*) FROM ai_diary")
    rig.workers(small, f"celery,{MEMORY}")
    with rig.web(large) as one, rig.web(small) as other:
        took, baseline = in_turns(7, partial(look, one, days), partial(look, other, SMALL_CHATS))
    note = f"GET {API}/compaction; median of 7. As many days again are compacted, each with an index row."
    yield Figure(f"Preview, {days:,} days", took, "ms", ("the small store", baseline), Target("under", 300), note)


def worker_memory(rig: Rig) -> Iterator[Figure]:
    store = rig.empty()
    paths = store.add_chats("memory", 150, quiet_minutes=60)
    store.add_days(rig.diary[:200])
    names = ["delivery", "chat", "memory"]
    workers = rig.workers(store, DELIVERY, CHAT, MEMORY, outreach_max_per_run=50)
    fresh = [resident_mb(worker) for worker in workers]
    confirm("drafts", rig.call("observe")["drafts"], 50)
    rig.wait(lambda: store.settled("drafts") and store.settled("outbox"))
    confirm("outreach was sent", store.outcomes("outbox").get("sent", 0) >= 45)
    deliver(rig, store, paths, "manual")
    confirm("days were compacted", compact(rig, store)["persisted"] >= 190)
    for name, worker, before in zip(names, workers, fresh, strict=True):
        loaded = any("onnxruntime" in area.path for area in psutil.Process(worker.pid).memory_maps())
        confirm("the embedding model is loaded", loaded or name == "memory")
        work, target = f"The {name} worker{', with the embedding model' * loaded}", Target("under", 250)
        yield Figure(f"{work}, idle", before, "MB", target=target)
        yield Figure(
            "The same, after 50 drafts, 200 sends and 200 days", resident_mb(worker), "MB", ("idle", before), target
        )
