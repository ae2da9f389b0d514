"""Messages to local chats through every gate, beside tasks that do nothing on the same worker."""

from collections.abc import Iterator, Sequence
from itertools import islice

from benchmarks import prose
from benchmarks.figures import Figure, Target, confirm
from benchmarks.rig import DELIVERY, Rig
from benchmarks.store import Store
from tests.support.fleet import Process

QUEUE = "grillo.delivery"
BUSY_CHATS = 40


def local_chats(rig: Rig) -> Iterator[Figure]:
    store, count = rig.empty(), rig.scaled(500, 100)
    busy = store.add_chats("busy", BUSY_CHATS, quiet_minutes=60)
    quiet = store.add_chats("quiet", count, quiet_minutes=60)
    store.tidy()
    [worker] = rig.workers(store, DELIVERY, options=["--include", "benchmarks.noop"])
    _check_meaning_gate(rig, store)
    deliver(rig, store, busy * 2, "manual")
    _noops(rig, worker, 200)
    noop, cpu = _noops(rig, worker, rig.scaled(5000, 1000))
    yield Figure("No-op tasks", noop, "tasks/s", cpu_ms=cpu)
    for name, work, paths, beat in (
        ("delivery-busy", f"Messages to {BUSY_CHATS} busy chats", busy * (2 * count // BUSY_CHATS), "manual"),
        ("delivery-quiet", "Outreach, each to a chat that is new to the worker", quiet, "observer"),
    ):
        with rig.measure(name, worker) as spent:
            sent = deliver(rig, store, paths, beat)
        yield Figure(
            work,
            len(paths) / spent.seconds,
            "tasks/s",
            ("no-op tasks", noop),
            Target("at least", 0.1, of_baseline=True),
            f"Each chat has 20 earlier lines of the bot's. {sent:,} sent, {len(paths) - sent} held as repeats.",
            spent.each(len(paths)),
        )


def deliver(
    rig: Rig, store: Store, paths: Sequence[str], beat: str, texts: Sequence[str] = (), every: float = 0.02
) -> int:
    """Owe each chat a message, and wait until all are settled. Gives how many reached the history."""
    first = store.value("SELECT coalesce(max(id), 0) FROM grillo.outbox")
    last_line = store.value("SELECT max(id) FROM chat_history_cache")
    store.sql(
        """
        INSERT INTO grillo.outbox (chat, path, text, beat_type, expires_at)
        SELECT path, path, text, %(beat)s, now() + interval '1 hour'
        FROM unnest(%(paths)s, %(texts)s) AS new (path, text)
        """,
        paths=list(paths),
        texts=list(texts or islice(prose.lines(f"messages after {first}"), len(paths))),
        beat=beat,
    )
    rig.fleet.call("sweep", waking=True)
    rig.wait(lambda: store.settled("outbox"), every=every)
    outcomes = store.outcomes("outbox", f"id > {first}")
    sent = store.value("SELECT count(*) FROM chat_history_cache WHERE id > %(id)s", id=last_line)
    confirm("lines written", sent, outcomes.get("sent", 0))
    if not texts:
        confirm(f"all sent, but for a few repeats ({outcomes})", sent + outcomes.get("duplicate", 0), len(paths))
        confirm(f"9 in 10 sent ({outcomes})", sent >= 0.9 * len(paths))
    return int(sent)


def _check_meaning_gate(rig: Rig, store: Store) -> None:
    for text in "How did your job interview go?", "How was the interview for the job?":
        deliver(rig, store, ["local/gate"], "manual", [text])
    detail = store.value("SELECT detail FROM grillo.outbox ORDER BY id DESC LIMIT 1")
    confirm(f"a reworded repeat is held by meaning ({detail})", "by meaning" in str(detail))


def _noops(rig: Rig, worker: Process, count: int) -> tuple[float, dict[str, float]]:
    """They are queued while the worker is stopped, so that the sender is neither the limit nor a rival for the CPU."""

    def done() -> int:
        [stats] = rig.fleet.app.control.inspect([f"{worker.name}@fleet"], timeout=30).stats().values()
        return int(stats["total"].get("bench.noop", 0))

    before = done()
    worker.pause()
    for number in range(count):
        rig.fleet.app.send_task("bench.noop", (number,), queue=QUEUE, ignore_result=True)
    with rig.measure("noop") as spent:
        worker.resume()
        rig.wait(lambda: not rig.fleet.depth(QUEUE))
    rig.wait(lambda: done() == before + count, timeout=10)
    return count / spent.seconds, spent.each(count)
