"""The diary as compaction sees it: whose day each row is, and whether a memory covers it."""

from datetime import date, timedelta

from grillo_tasks.settings import settings
from grillo_tasks.store import host
from grillo_tasks.store.db import Db

SHARED = ""
"""The owner of the diary that all chats share."""

# A hand-made index row can hold anything, so the array is split as text, and ids are compared as text.
LISTED_IDS = r"""
    SELECT unnest(string_to_array(translate(source_ids::text, E'[]" \t\r\n', ''), ',')) AS listed_id
    FROM archived_memories WHERE translate(source_ids::text, E'0123456789", \t\r\n', '') = '[]'
    AND coalesce(compaction_level, 1) = 1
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
        LEFT JOIN (SELECT DISTINCT listed_id COLLATE "C" FROM ({LISTED_IDS}) AS listed) AS listed
            ON listed_id = id::text
        LEFT JOIN grillo.sources ON diary_id = id
    ) AS diary"""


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
