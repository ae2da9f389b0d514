"""`GET /context` through HTTP: a long chat beside a short one, and beside Mem0's search."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from statistics import mean, median

import httpx2

from benchmarks import prose
from benchmarks.figures import Figure, Target, confirm, in_turns, p95, timed
from benchmarks.mem0_search import mem0_search
from benchmarks.rig import API, Rig
from benchmarks.store import Store

SHORT, USUAL, LONG = 500, 5000, 50_000
CHATS = 10_000
LINES_A_DAY = 50
QUERIES = 200

# Each finished day has its archived row and its memory, as after a night's pass.
_COMPACTED = """
    WITH day AS (
        SELECT max(created_at) AS at, string_agg(sender_name || ': ' || message_text, E'\\n' ORDER BY id) AS text
        FROM chat_history_cache WHERE interface_path = %(chat)s AND created_at < current_date GROUP BY created_at::date
    ), archived AS (
        INSERT INTO ai_diary_archive (interface, chat_id, created_at, content)
        SELECT 'grillo', %(chat)s, at, text FROM day ORDER BY at
    )
    INSERT INTO memories (created_at, content, scope, source)
    SELECT at, at::date || ': ' || left(text, 1000), %(chat)s, 'compaction' FROM day ORDER BY at
"""
# To save an hour, Mem0 gets a quarter of the other chats' lines, and they borrow the vectors of the one chat's.
_OTHER_CHATS = """
    CREATE TEMP TABLE known AS SELECT row_number() OVER () - 1 AS place, vector, payload FROM mem0;
    DROP INDEX mem0_hnsw_idx;
    INSERT INTO mem0
    SELECT gen_random_uuid(), vector, payload || jsonb_build_object('user_id', interface_path)
    FROM chat_history_cache AS line JOIN known ON place = line.id / 4 %% %(count)s
    WHERE interface_path <> %(chat)s AND line.id %% 4 = 0;
"""
_INDEX_BYTES = """
    SELECT sum(pg_column_size(offsets) + length(postings) + length(places)) FROM grillo.segments WHERE chat = %(chat)s
"""


def long_and_short(rig: Rig) -> Iterator[Figure]:
    store, sizes = rig.lived_in(rig.scaled(CHATS, 100)), (SHORT, rig.scaled(LONG, SHORT))
    with rig.web(store) as web:
        chats = [_fill(web, store, f"local/size-{place}", size) for place, size in enumerate(sizes)]
        store.tidy()
        timers = [partial(_next_ms, web, chat, _queries()) for chat in chats]
        first = [timer() for timer in timers][1]
        short, long = in_turns(QUERIES, *timers)
    yield Figure(
        f"A context for a chat of {sizes[1]:,} lines",
        long,
        "ms",
        (f"one of {SHORT}", short),
        Target("at most", 3, of_baseline=True),
        f"Median of {QUERIES}. The first took {first:,.0f} ms, and built an index of"
        f" {store.value(_INDEX_BYTES, chat=chats[1]) / sizes[1]:.0f} bytes a line, its memories included.",
    )


def beside_mem0(rig: Rig) -> Iterator[Figure]:
    chats, size = rig.scaled(CHATS, 100), rig.scaled(USUAL, SHORT)
    store = rig.lived_in(chats)
    with rig.web(store) as web:
        chat = _fill(web, store, "local/usual", size)
    with mem0_search(store) as mem0:
        said = "SELECT interface_path, message_text FROM chat_history_cache WHERE interface_path = %(chat)s"
        mem0.add(store.sql(said, chat=chat))
        store.sql(_OTHER_CHATS, chat=chat, count=size)
        store.sql("SET maintenance_work_mem = '1GB'")
        store.sql("CREATE INDEX mem0_hnsw_idx ON mem0 USING hnsw (vector vector_cosine_ops)")
        store.tidy()
        ours, theirs, found = [], [], []
        with rig.web(store) as web:
            for query in islice(_queries(), QUERIES + 10):
                ours.append(_next_ms(web, chat, iter([query])))
                took, texts = mem0.search(chat, query, count=20)
                theirs.append(took)
                found.append(len(texts))
    yield Figure(
        f"A context for a chat of {size:,} lines among {chats:,} chats, p95",
        p95(ours[10:]),
        "ms",
        ("Mem0's search", p95(theirs[10:])),
        Target("at most", 0.5, of_baseline=True),
        f"Medians: {median(ours):.1f} and {median(theirs):.1f} ms. Mem0 found a mean of {mean(found):.1f} of 20.",
    )


def _fill(web: httpx2.Client, store: Store, chat: str, count: int) -> str:
    step = timedelta(days=1) / LINES_A_DAY
    start = datetime.now(UTC) - count * step
    lines = [
        {
            "interface_path": chat,
            "sender_id": "self" if number % 2 else "7",
            "sender_name": "Ada",
            "text": text,
            "created_at": (start + number * step).isoformat(),
        }
        for number, text in enumerate(islice(prose.lines("said"), count))
    ]
    for first in range(0, count, 10_000):
        web.post(f"{API}/lines", json=lines[first : first + 10_000]).raise_for_status()
    store.sql(_COMPACTED, chat=chat)
    return chat


def _queries() -> Iterator[str]:
    """New lines of the same kind, as a bot asks with what the person has just written."""
    return prose.lines("asked")


def _next_ms(web: httpx2.Client, chat: str, queries: Iterator[str]) -> float:
    took, answer = timed(web.get, f"{API}/context", params={"interface_path": chat, "q": next(queries)})
    confirm("a context with passages", bool(answer.raise_for_status().json()["passages"]))
    return took
