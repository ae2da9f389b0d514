"""The diary as compaction sees it: whose day each row is, and whether a memory covers it."""

from datetime import date, timedelta

from grillo_tasks.settings import settings
from grillo_tasks.store import host
from grillo_tasks.store.db import Db

SHARED = ""
"""The owner of the diary that all chats share."""

# The diary ids in the index rows that Grillo did not write; grillo.sources has the rest. A hand-made row can hold
# anything, so its array is split, and compared, as text.
_LISTED = r"""
    SELECT DISTINCT unnest(string_to_array(translate(ids, E'[]" \t\r\n', ''), ',')) COLLATE "C" AS listed_id FROM (
        SELECT source_ids::text AS ids FROM archived_memories AS index
        WHERE coalesce(compaction_level, 1) = 1
        AND NOT EXISTS (SELECT FROM grillo.compactions WHERE index_id = index.id) OFFSET 0
    ) AS hosts WHERE translate(ids, E'0123456789", \t\r\n', '') = '[]'
"""


def owner(db: Db) -> str:
    """SQL for a diary row's owner. SyntH shares every row among all chats, whatever its columns say."""
    return "CASE WHEN interface = 'grillo' THEN coalesce(chat_id, '') ELSE '' END" if host.of(db).own else "''::text"


def rows(db: Db) -> str:
    """SQL for every diary row's `id`, `chat`, `day`, `covered` and `restored`. It needs `:zone`.

    The colon makes Postgres read CET as a zone with summer time, as Python does, and not as an abbreviation.
    """
    return f"""(
        SELECT id, {owner(db)} AS chat, (created_at AT TIME ZONE (':' || :zone))::date AS day,
               context_tags, listed_id IS NOT NULL OR restored IS FALSE AS covered, restored IS TRUE AS restored
        FROM ai_diary
        LEFT JOIN ({_LISTED}) AS listed ON listed_id = id::text
        LEFT JOIN grillo.sources ON diary_id = id
    ) AS diary"""


def covered_total(db: Db) -> int:
    """How many rows, in the diary or the archive, have a memory."""
    ours = "SELECT diary_id::text FROM grillo.sources WHERE NOT restored"
    return int(db.value(f"SELECT count(*) FROM ({_LISTED} UNION {ours}) AS covered"))


def today(db: Db) -> date:
    return db.now.astimezone(host.of(db).zone).date()


def newest_ripe_day(db: Db) -> date:
    return today(db) - timedelta(days=settings().compaction_age_days)


def preview(db: Db) -> dict[str, int]:
    """What a pass would find, with no model call. A restored day is neither covered nor remaining."""
    found = db.rows(
        f"""
        SELECT count(*) FILTER (WHERE ripe) AS days,
               count(*) FILTER (WHERE ripe AND covered) AS covered,
               count(*) FILTER (WHERE ripe AND open) AS remaining,
               count(*) AS stored_days
        FROM (
            SELECT day <= :ripe AS ripe, bool_and(covered) AS covered, bool_or(NOT covered AND NOT restored) AS open
            FROM {rows(db)} GROUP BY chat, day
        ) AS days
        """,
        zone=host.of(db).zone.key,
        ripe=newest_ripe_day(db),
    )
    return {**found[0]._asdict(), "age_days": settings().compaction_age_days}
