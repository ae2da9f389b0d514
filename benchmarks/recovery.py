"""Failed turns, from the failure to the reply in the history, on the three workers that `grillo up` starts."""

from collections.abc import Iterator, Sequence
from statistics import median

import httpx2

from benchmarks.compaction import ALL
from benchmarks.figures import Figure, Target, confirm, number, p95, timed
from benchmarks.rig import API, CHAT, DELIVERY, IN_FLIGHT, MEMORY, Rig
from benchmarks.slow_model import DELAY, SLOW, a_call_a_chat
from benchmarks.store import Store

POSTS = 10


def many_failures(rig: Rig) -> Iterator[Figure]:
    return a_call_a_chat(rig, "failures", _recover, quiet_minutes=2)


def posted_failure(rig: Rig) -> Iterator[Figure]:
    store = rig.empty()
    warm, *paths = store.add_chats("posted", 1 + 2 * POSTS, quiet_minutes=2)
    store.add_days((rig.diary * 20)[:4000])
    store.tidy()
    rig.workers(store, DELIVERY, CHAT, MEMORY, **SLOW)
    with rig.web(store, **SLOW) as web:
        _post(rig, store, web, warm)
        idle = [timed(_post, rig, store, web, path)[0] for path in paths[:POSTS]]
        rig.fleet.call("compact_now", cycles=ALL)
        rig.wait(lambda: store.outcomes("days").get("persisted", 0) > IN_FLIGHT, every=0.2)
        before = store.outcomes("days")["persisted"]
        busy = [timed(_post, rig, store, web, path)[0] for path in paths[POSTS:]]
        days = store.outcomes("days")
    confirm(f"compaction went on, and still has a backlog ({days})", days["persisted"] > before and "pending" in days)
    backlog = f" Meanwhile {days['persisted'] - before:,} days were compacted, and {days['pending']:,} still wait."
    for work, times, note in ("", idle, ""), (", during a compaction backlog", busy, backlog):
        yield Figure(
            f"A posted failure is answered{work}",
            p95(times),
            "ms",
            ("the model's time", DELAY * 1000),
            Target("at most", DELAY * 1000 + 500),
            f"The worst of {POSTS}; the median is {number(median(times))} ms.{note}",
        )


def _recover(rig: Rig, store: Store, paths: Sequence[str]) -> None:
    store.sql(
        """
        INSERT INTO llm_failure_log (failure_code, stage, reason, interface_path)
        SELECT 'timeout', 'llm_fallback', 'timed out', unnest(%(paths)s)
        """,
        paths=list(paths),
    )
    rig.call("recover")
    rig.wait(lambda: store.settled("replies"))
    confirm("outcomes", list(store.outcomes("replies")), ["recovered"])


def _post(rig: Rig, store: Store, web: httpx2.Client, path: str) -> None:
    web.post(f"{API}/failures", json={"interface_path": path, "reason": "timed out"}).raise_for_status()
    rig.wait(lambda: _answered(store, [path]), every=0.005, timeout=30)


def _answered(store: Store, paths: Sequence[str]) -> int:
    sql = """
        SELECT count(DISTINCT interface_path) FROM chat_history_cache AS line JOIN llm_failure_log AS failure
        USING (interface_path) WHERE interface_path = ANY(%(paths)s) AND sender_id = 'self'
        AND line.created_at > failure.created_at
    """
    return int(store.value(sql, paths=list(paths)))
