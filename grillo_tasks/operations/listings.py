"""Lists, a page at a time. A page ends with the key at which the next one starts, so none costs more than the first."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from grillo_tasks.chats import records as chats
from grillo_tasks.chats.paths import chat_key, paths_of
from grillo_tasks.operations import messages
from grillo_tasks.operations.status import RUN_COLUMNS
from grillo_tasks.store.db import Db, Row

Item = dict[str, Any]


class Page(NamedTuple):
    items: list[Item]
    next: int | str | None
    """None on the last page."""


def lines(db: Db, path: str, after: int | datetime, limit: int) -> Page:
    """A chat's lines in the order they were stored, after a history id or a time."""
    chat = chat_key(path)
    # Delivery holds this while it writes a line. Without it, a reader could pass an id that is not committed yet.
    chats.lock(db, chat)
    # Adding 0 keeps the planner from walking the whole primary key in search of this chat.
    rows = db.rows(
        f"""
        SELECT id, interface_path, sender_id, sender_name, message_text AS text, created_at
        FROM chat_history_cache WHERE id = ANY(ARRAY(
            SELECT id + 0 FROM chat_history_cache
            WHERE interface_path = ANY(:paths) AND {"id + 0" if isinstance(after, int) else "created_at"} > :after
            ORDER BY 1 LIMIT :limit + 1
        )) ORDER BY id
        """,
        paths=paths_of(db, chat),
        after=after,
        limit=limit,
    )
    return _page(rows, limit)


def runs(db: Db, beat: str | None, before: int | None, limit: int) -> Page:
    return _newest(db, f"SELECT {RUN_COLUMNS} FROM grillo.runs", before, limit, beat=beat)


def run(db: Db, run_id: int) -> Item | None:
    return next(iter(_newest(db, f"SELECT {RUN_COLUMNS} FROM grillo.runs", None, 1, id=run_id).items), None)


def run_counts(db: Db, since: datetime) -> Sequence[Row]:
    """Rows of `beat`, `failed` and `count`, for the real runs that finished since then."""
    sql = """
        SELECT beat, error IS NOT NULL AS failed, count(*) FROM grillo.runs
        WHERE finished_at > :since AND NOT dry_run GROUP BY 1, 2
    """
    return db.rows(sql, since=since)


def outbox(db: Db, status: str | None, path: str | None, before: int | None, limit: int) -> Page:
    select = f"SELECT {messages.COLUMNS}, expires_at FROM grillo.outbox"
    return _newest(db, select, before, limit, status=status, chat=path and chat_key(path))


def days(db: Db, run_id: int, after: int, limit: int) -> Page:
    """The days that a pass has settled. Only a dry run's have `memory_content`."""
    sql = """
        SELECT id, day, last_day, chat, status, detail, source_chars, summary_chars, memory_content FROM grillo.days
        WHERE run_id = :run_id AND id > :after AND status NOT IN ('pending', 'cancelled') ORDER BY id LIMIT :limit + 1
    """
    return _page(db.rows(sql, run_id=run_id, after=after, limit=limit), limit)


def memories(db: Db, before: int | None, limit: int, *, chars: int, **only: object) -> Page:
    """The memories that Grillo wrote, each with the first `chars` characters of its day. `only`: `chat`, `id`."""
    select = """
        SELECT * FROM (
            SELECT compactions.*, content FROM grillo.compactions LEFT JOIN memories ON memories.id = memory_id
            WHERE restored_at IS NULL
        ) AS written
    """
    page = _newest(db, select, before, limit, **only)
    rows = db.rows(
        """
        SELECT compaction_id, bool_and(archive_id IS NULL) AS kept_raw, count(*) - count(text) AS missing,
               coalesce(sum(length(text)), 0) AS source_chars,
               left(string_agg(text, E'\n---\n' ORDER BY at, diary_id), :chars) AS source
        FROM grillo.sources LEFT JOIN LATERAL (
            SELECT created_at AS at, concat_ws(E'\n---\n', content, nullif(personal_thought, '')) AS text FROM (
                SELECT created_at, content, personal_thought FROM ai_diary_archive WHERE id = archive_id UNION ALL
                SELECT created_at, content, personal_thought FROM ai_diary WHERE id = diary_id AND archive_id IS NULL
            ) AS stored
        ) AS source ON true WHERE compaction_id = ANY(:ids) GROUP BY 1
        """,
        ids=[item["id"] for item in page.items],
        chars=chars,
    )
    sources = {row.compaction_id: row._asdict() for row in rows}
    return Page([item | sources[item["id"]] for item in page.items if item["id"] in sources], page.next)


def _newest(db: Db, select: str, before: int | None, limit: int, **equal: object) -> Page:
    """Newest first, where each named column has its value. None is any value."""
    tests = [f"{column} = :{column}" for column, value in equal.items() if value is not None]
    where = " AND ".join(["(:before IS NULL OR id < :before)", *tests])
    rows = db.rows(f"{select} WHERE {where} ORDER BY id DESC LIMIT :limit + 1", before=before, limit=limit, **equal)
    return _page(rows, limit)


def _page(rows: Sequence[Row], limit: int) -> Page:
    return Page([row._asdict() for row in rows[:limit]], rows[limit - 1].id if len(rows) > limit else None)
