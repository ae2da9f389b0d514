"""Passive memories: each human line of an active chat, stored once."""

import json

from grillo_tasks.chats.facts import Facts
from grillo_tasks.chats.history import SPEAKER, human
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.delivery.gates.outreach import muted
from grillo_tasks.delivery.routes import unroutable
from grillo_tasks.settings import settings
from grillo_tasks.store import host
from grillo_tasks.store.db import Db

PER_RUN = 10_000
MIN_AGE = "5 minutes"
"""A younger line is still in the host's own context, which would recall it as a memory of itself."""
TAGS = json.dumps(["grillo", "observer", "passive"])


def store(db: Db, active: list[Facts]) -> int:
    """Gives how many were stored. A muted or unroutable chat's are passed over. The caller holds off forgetting."""
    s = settings()
    if not s.observer_store_memories or s.forbids("write_memory"):
        return 0
    wanted = {chat.chat for chat in active if not muted(chat) and not unroutable(chat)}
    lines = db.rows(
        f"""
        WITH fresh AS (
            SELECT id, interface_path, {SPEAKER} AS speaker, message_text, created_at FROM chat_history_cache AS line
            WHERE created_at BETWEEN now() - :days * interval '1 day' AND now() - interval '{MIN_AGE}' AND {human(db)}
            AND NOT EXISTS (SELECT FROM grillo.noted_lines WHERE line_id = line.id) ORDER BY created_at LIMIT {PER_RUN}
        ), noted AS (INSERT INTO grillo.noted_lines SELECT id FROM fresh)
        SELECT * FROM fresh
        """,
        days=s.observer_activity_window_days,
    )
    zone = host.of(db).zone
    kept = [line for line in lines if chat_key(line.interface_path) in wanted]
    return db.run(
        """
        INSERT INTO memories (created_at, scope, content, author, source, tags)
        SELECT *, 'observer', 'grillo_observer', :tags
        FROM unnest(CAST(:times AS timestamptz[]), CAST(:chats AS text[]), CAST(:texts AS text[]))
        """,
        tags=TAGS,
        times=[line.created_at for line in kept],
        chats=[chat_key(line.interface_path) for line in kept],
        texts=[
            f"{line.created_at.astimezone(zone):%Y-%m-%d %H:%M %Z}, {line.speaker}: {line.message_text}"
            for line in kept
        ],
    ).rowcount
