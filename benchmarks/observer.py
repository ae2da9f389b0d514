"""An observer run through `grillo.observe`, from the call to its result, on the worker that also delivers."""

from collections.abc import Iterator
from typing import Any

from benchmarks.figures import Figure, Target, confirm, in_turns, timed
from benchmarks.rig import CHATS, DELIVERY, SMALL_CHATS, Rig, resident_mb
from benchmarks.store import LINES_A_CHAT, Store

RUNS = 5
CHANGED = 100
"""Before each run, a person writes in one of so many chats."""
GROUP_BY = """
    SELECT interface_path, max(created_at) FILTER (WHERE sender_id <> 'self'),
           max(created_at) FILTER (WHERE sender_id = 'self')
    FROM chat_history_cache WHERE created_at > now() - interval '14 days' GROUP BY 1
"""


def many_chats(rig: Rig) -> Iterator[Figure]:
    """Its store has no diary, which the observer never reads, so that `--scale 10` can build a million chats."""
    store, chats = rig.empty(), rig.scaled(CHATS, SMALL_CHATS)
    store.live_in(chats)
    [worker] = rig.workers(store, DELIVERY, outreach_usual_hours="true", outreach_quiet_hours=None)
    first, summary = _observe(rig, store, chats)
    store.tidy()
    bare, took = in_turns(RUNS, lambda: timed(store.sql, GROUP_BY)[0], lambda: _observe(rig, store, chats)[0])
    with rig.measure("observer", worker) as spent:
        for _ in range(RUNS):
            _observe(rig, store, chats)
    verdicts = ", ".join(f"{count:,} {name}" for name, count in summary["verdicts"].items())
    yield Figure(
        f"Observer run, {chats:,} chats and {chats * LINES_A_CHAT:,} lines, 1% changed, usual hours on",
        took,
        "ms",
        ("one bare GROUP BY", bare),
        Target("at most", 0.5, of_baseline=True),
        f"Median of {RUNS}; an item is a run. {summary['drafts']:,} drafts; {verdicts}."
        f" The first run, which reads every line, took {first / 1000:.1f} s.",
        spent.each(RUNS),
    )
    yield Figure("The worker's peak memory, with the embedding model", resident_mb(worker, peak=True), "MB")


def long_history(rig: Rig) -> Iterator[Figure]:
    """At a tenth of the size, since 20 million lines would take longer to write than all other rows together."""
    chats = rig.scaled(CHATS // 10, SMALL_CHATS)
    short, long = rig.lived_in(chats), rig.lived_in(chats)
    long.sql("""
        CREATE TEMP TABLE recent AS SELECT * FROM chat_history_cache;
        TRUNCATE chat_history_cache;
        INSERT INTO chat_history_cache (interface_path, created_at, sender_id, sender_name, message_text)
        SELECT interface_path, created_at - back * interval '15 days', sender_id, sender_name, message_text
        FROM generate_series(0, 10) AS back, recent ORDER BY 2
    """)
    long.tidy()
    for store in short, long:
        rig.workers(store, store.name, outreach_usual_hours="true")  # A queue for each, so that they can take turns.
        _observe(rig, store, chats, store.name)
    times = in_turns(
        3 * RUNS, lambda: _observe(rig, short, chats, short.name)[0], lambda: _observe(rig, long, chats, long.name)[0]
    )
    old = long.value("SELECT count(*) FROM chat_history_cache") - chats * LINES_A_CHAT
    yield Figure(
        f"Observer run, {chats:,} chats, with {old:,} more lines outside the window",
        times[1],
        "ms",
        ("without them", times[0]),
        Target("at most", 1.1, of_baseline=True),
        f"A tenth of the large store. Median of {3 * RUNS}. The target is no slower, with a tenth for noise.",
    )


def _observe(rig: Rig, store: Store, chats: int, queue: str = "celery") -> tuple[float, dict[str, Any]]:
    """No worker takes the drafts, and they are dropped, so each run has the same work."""
    store.sql(
        """
        INSERT INTO chat_history_cache (interface_path, sender_id, sender_name, message_text)
        SELECT chat, person_id, name, 'Still here.' FROM grillo.chats
        WHERE person_id IS NOT NULL ORDER BY random() LIMIT %(count)s
        """,
        count=chats // CHANGED,
    )
    took, summary = timed(rig.call, "observe", queue=queue)
    confirm("chats judged", sum(summary["verdicts"].values()), chats)
    drafts = store.sql("DELETE FROM grillo.drafts WHERE settled_at IS NULL RETURNING id")
    confirm("some chats are chosen", bool(drafts))
    confirm("drafts owed", len(drafts), summary["drafts"])
    return took, summary
