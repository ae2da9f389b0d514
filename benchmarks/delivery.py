"""Outreach to local chats through every gate: busy chats, beside chats that are new to the worker."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from benchmarks import prose
from benchmarks.figures import Figure, Target, confirm
from benchmarks.rig import DELIVERY, Rig, Spent
from benchmarks.store import Store

BUSY_CHATS = 40
NO_WAITS = {"outreach_quiet_minutes": 0, "outreach_block_on_self_last": "false"}
"""So that one chat can have an outreach in every round."""
BUSY, KNOWN, UNREAD = (
    f"Outreach to {BUSY_CHATS} busy chats",
    "Outreach, each to a chat that only another worker has written to",
    "The same, where no line has been embedded yet",
)


def local_chats(rig: Rig) -> Iterator[Figure]:
    """In rounds of 40 messages, so that each kind of chat meets the same noise."""
    store, rounds = rig.empty(), rig.scaled(10, 3)
    busy = store.add_chats("busy", BUSY_CHATS, quiet_minutes=60)
    known, unread = (store.add_chats(name, rounds * BUSY_CHATS, quiet_minutes=60) for name in ("known", "unread"))
    store.tidy()
    rig.workers(store, DELIVERY, **NO_WAITS)
    _check_meaning_gate(rig, store)
    for _ in range(5):
        deliver(rig, store, busy + known, "observer")
    rig.stop()

    [worker] = rig.workers(store, DELIVERY, **NO_WAITS)
    deliver(rig, store, busy, "observer")
    seconds, cpu = Counter[str](), defaultdict[str, Counter[str]](Counter)
    for start in range(0, len(known), BUSY_CHATS):
        batch = slice(start, start + BUSY_CHATS)
        for work, paths in {BUSY: busy, KNOWN: known[batch], UNREAD: unread[batch]}.items():
            with rig.measure("delivery", worker) as spent:
                deliver(rig, store, paths, "observer", every=0.01)
            seconds.update({work: spent.seconds})
            cpu[work].update(spent.cpu)
    each = {work: 1000 * total / len(known) for work, total in seconds.items()}
    for work, took in each.items():
        baseline, target = (("a busy chat", each[BUSY]), Target("at most", 1.2, of_baseline=True))
        yield Figure(
            work,
            took,
            "ms",
            *(() if work == BUSY else (baseline, target)),
            note="Each chat has 20 earlier lines of the bot's.",
            cpu_ms=Spent(cpu=dict(cpu[work])).each(len(known)),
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
