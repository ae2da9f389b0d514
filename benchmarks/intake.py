"""Posting lines through HTTP to the large store, beside inserting as many directly."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from random import Random

from psycopg2.extras import execute_values

from benchmarks import prose
from benchmarks.figures import Figure, Target, confirm, in_turns, timed
from benchmarks.rig import API, Rig

ROUNDS = 21
INSERT = "INSERT INTO chat_history_cache (interface_path, sender_id, sender_name, message_text, created_at) VALUES %s"


def posted_lines(rig: Rig) -> Iterator[Figure]:
    store, random, texts, ticks = rig.large(), Random(0), prose.lines("posted"), count()
    paths = [row[0] for row in store.sql("SELECT chat FROM grillo.chats")]
    start = datetime.now(UTC)

    def batch(size: int) -> list[dict[str, str]]:
        """Each line is for another chat, and has a time, so Grillo must keep what stops a repost from adding it."""
        return [
            {
                "interface_path": random.choice(paths),
                "sender_id": "7",
                "sender_name": "Ada",
                "text": text,
                "created_at": (start + timedelta(microseconds=next(ticks))).isoformat(),
            }
            for text in islice(texts, size)
        ]

    def insert() -> float:
        rows = [tuple(line.values()) for line in batch(size)]
        with store.cursor() as cursor:
            return timed(execute_values, cursor, INSERT, rows, page_size=size)[0]

    def post() -> float:
        body = json.dumps(batch(size))
        took, answer = timed(web.post, f"{API}/lines", content=body, headers={"Content-Type": "application/json"})
        answer.raise_for_status()
        return took

    with rig.web(store) as web:
        for size in 100, 1000:
            in_turns(3, insert, post)
            last = store.value("SELECT max(id) FROM chat_history_cache")
            bare, took = in_turns(ROUNDS, insert, post)
            with rig.measure(f"lines-{size}", rig.fleet.processes[-1]) as spent:
                in_turns(ROUNDS, post)
            added = store.value("SELECT count(*) FROM chat_history_cache WHERE id > %(last)s", last=last)
            confirm("lines stored", added, 3 * ROUNDS * size)
            yield Figure(
                f"Posting {size:,} lines at once",
                took,
                "ms",
                ("a bare multi-row INSERT", bare),
                Target("at most", 3, of_baseline=True),
                f"Median of {ROUNDS}; an item is a batch.",
                spent.each(ROUNDS),
            )
