"""In a store that Grillo created, each chat's finished day becomes that chat's diary day."""

from collections import defaultdict
from datetime import date, datetime, time

from grillo_tasks.beats.compaction import diary
from grillo_tasks.chats import records as chats
from grillo_tasks.chats.history import FALLBACK, OWN, SPEAKER
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.settings import settings
from grillo_tasks.store import host
from grillo_tasks.store.db import Db, Row, transaction

BATCH_LINES = 20_000

_UNFOLDED = """
    chat_history_cache AS line
    WHERE created_at < :midnight AND NOT EXISTS (SELECT FROM grillo.folded_lines WHERE line_id = line.id)
"""


def fold(only: list[str] | None = None) -> int:
    """Fold all paths, or `only` these. Gives the rows made. A late line makes another row for its day."""
    s = settings()
    with transaction() as db:
        if not host.of(db).own or not s.compact_enabled or s.forbids("write_memory"):
            return 0
        midnight = datetime.combine(diary.today(db), time(), host.of(db).zone)
        waiting = db.rows(
            f"SELECT interface_path, count(*) FROM {_UNFOLDED} AND (:all OR interface_path = ANY(:only)) GROUP BY 1",
            midnight=midnight,
            all=only is None,
            only=only or [],
        )
    # A batch ends between chats, so that a chat's alias paths give one row a day.
    batches: list[list[str]] = []
    lines, last_chat = BATCH_LINES, None
    for chat, path, count in sorted((chat_key(path), path, count) for path, count in waiting):
        if lines >= BATCH_LINES and chat != last_chat:
            batches.append([])
            lines = 0
        batches[-1].append(path)
        lines, last_chat = lines + count, chat
    made = 0
    for paths in batches:
        with transaction() as db:
            made += _fold(db, paths, midnight)
    return made


def _fold(db: Db, paths: list[str], midnight: datetime) -> int:
    chats.hold_off_forgetting(db)
    db.lock("fold")
    bot = host.of(db)
    days: defaultdict[tuple[str, date], list[Row]] = defaultdict(list)
    for line in db.rows(
        f"""
        WITH lines AS (
            SELECT id, interface_path, ({OWN}) IS TRUE AS own, {SPEAKER} AS speaker, message_text AS text, created_at,
                   {FALLBACK} AS fallback
            FROM {_UNFOLDED} AND interface_path = ANY(:paths)
        ), folded AS (INSERT INTO grillo.folded_lines SELECT id FROM lines)
        SELECT * FROM lines WHERE NOT fallback ORDER BY created_at, id
        """,
        paths=paths,
        midnight=midnight,
        fallback=bot.fallback_text,
    ):
        days[chat_key(line.interface_path), line.created_at.astimezone(bot.zone).date()].append(line)
    return db.run(
        """
        INSERT INTO ai_diary (interface, chat_id, created_at, content)
        SELECT 'grillo', * FROM unnest(CAST(:chats AS text[]), CAST(:times AS timestamptz[]), CAST(:texts AS text[]))
        """,
        chats=[chat for chat, _ in days],
        times=[lines[-1].created_at for lines in days.values()],
        texts=["\n".join(_credited(line, bot.name) for line in lines) for lines in days.values()],
    ).rowcount


def _credited(line: Row, own_name: str) -> str:
    speaker = own_name if line.own else " ".join(line.speaker.replace(":", " ").split())
    if not line.own and speaker.casefold() == own_name.casefold():
        speaker += " (person)"
    return f"{speaker}: " + "\n  ".join(line.text.splitlines())
