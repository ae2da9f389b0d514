"""Which days, or clusters, a pass takes."""

import json
from datetime import date

from grillo_tasks.beats.compaction import clusters, diary
from grillo_tasks.settings import settings
from grillo_tasks.store import host
from grillo_tasks.store.db import Db

_DAYS = "SELECT chat, day, day AS last_day, NULL AS tag, array_agg(id ORDER BY id) AS ids FROM {} GROUP BY chat, day"
_CLUSTERS = (
    "SELECT * FROM jsonb_to_recordset(:clusters) AS unit (chat text, day date, last_day date, tag text, ids bigint[])"
)


def plan(db: Db, run_id: int, cycles: int, day: date | None = None, chat: str | None = None) -> int:
    """Owe up to `cycles` batches of each owner's days, least recently tried first. Gives how many.

    With a `day`, only that day is taken, of one owner or all, whatever its age and even if it was restored.
    """
    s = settings()
    values: dict[str, object] = {"zone": host.of(db).zone.key, "day": day, "chat": chat}
    values["ripe"] = diary.today(db) - date.resolution if day else diary.newest_ripe_day(db)
    rows = f"{diary.rows(db)} WHERE NOT covered AND (NOT restored OR :day IS NOT NULL) AND day <= :ripe"
    rows += " AND (:chat IS NULL OR chat = :chat)"
    if not s.compact_day_units:
        values["clusters"] = _clusters(db, rows, values)
    return db.run(
        f"""
        INSERT INTO grillo.days (run_id, chat, day, last_day, tag, source_ids, cycle)
        SELECT :run_id, chat, day, last_day, tag, ids, (place - 1) / :batch FROM (
            SELECT unit.*, row_number() OVER (PARTITION BY chat ORDER BY tried_at NULLS FIRST, day) AS place
            FROM ({_DAYS.format(rows) if s.compact_day_units else _CLUSTERS}) AS unit LEFT JOIN (
                SELECT chat, day, max(settled_at) AS tried_at FROM grillo.days WHERE tried GROUP BY chat, day
            ) AS tries USING (chat, day)
            WHERE :day IS NULL OR :day BETWEEN day AND last_day
        ) AS ranked WHERE place <= :limit ORDER BY place, chat
        """,
        run_id=run_id,
        batch=s.compact_batch_size,
        limit=cycles * s.compact_batch_size,
        **values,
    ).rowcount


def _clusters(db: Db, rows: str, values: dict[str, object]) -> str:
    s = settings()
    tagged = [
        clusters.Tagged(row_id, chat, day, clusters.read_tags(tags))
        for row_id, chat, day, tags in db.rows(f"SELECT id, chat, day, context_tags::text FROM {rows}", **values)
    ]
    found = clusters.cluster(
        tagged, window_days=s.compact_window_days, min_size=s.compact_min_cluster_size, max_size=s.compact_batch_size
    )
    return json.dumps(
        [
            {
                "chat": unit.rows[0].chat,
                "day": unit.rows[0].day.isoformat(),
                "last_day": unit.rows[-1].day.isoformat(),
                "tag": unit.tag,
                "ids": [row.id for row in unit.rows],
            }
            for unit in found
        ]
    )
