"""Finding a chat's memories."""

import unicodedata
from datetime import datetime
from typing import NamedTuple

import regex

from grillo_tasks.chats.paths import chat_key
from grillo_tasks.settings import settings
from grillo_tasks.store.db import Db

MAX_TERMS = 24

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Hangul}"
_RUNS = regex.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")


class Found(NamedTuple):
    id: int
    created_at: datetime
    content: str
    tags: str | None
    emotion: str | None
    source: str | None


def search(db: Db, chat: str, query: str = "", limit: int = 20) -> list[Found]:
    """The best match first, or the newest with no query.

    Terms match as substrings, which needs no word breaks, and each weighs by how rare it is among this chat's memories.
    """
    scope = "scope = :chat"
    if chat in map(chat_key, settings().owner_chats):
        scope = "(scope = :chat OR scope IS NULL AND source = 'compaction')"
    columns = "id, created_at, content, tags::text AS tags, emotion, source"
    if not query.strip():
        sql = f"SELECT {columns} FROM memories WHERE {scope} ORDER BY created_at DESC, id DESC LIMIT :limit"
        return [Found(*row) for row in db.sql(sql, chat=chat, limit=limit)]
    words, grams = _terms(query)
    rows = db.sql(
        f"""
        WITH mine AS MATERIALIZED (
            SELECT id, lower(content || ' ' || coalesce(tags::text, '')) AS text FROM memories WHERE {scope}
        ), terms AS MATERIALIZED (
            -- An English word is cut back to what it shares with its stem, and a stop word is dropped.
            SELECT CASE WHEN length(stem) < 3 THEN word WHEN word ^@ stem THEN stem ELSE left(stem, -1) END AS term
            FROM unnest(CAST(:words AS text[])) AS word, unnest(ts_lexize('english_stem', word)) AS stem
            UNION SELECT unnest(CAST(:grams AS text[]))
        ), hits AS (
            SELECT id, count(*) OVER (PARTITION BY term) AS holders FROM mine JOIN terms ON strpos(text, term) > 0
        ), best AS (
            SELECT id, sum(ln(1 + (SELECT count(*) FROM mine)::float8 / holders)) AS score
            FROM hits GROUP BY id ORDER BY score DESC, id DESC LIMIT :limit
        )
        SELECT {columns} FROM best JOIN memories USING (id) ORDER BY score DESC, id DESC
        """,
        chat=chat,
        words=words,
        grams=grams,
        limit=limit,
    )
    return [Found(*row) for row in rows]


def _terms(query: str) -> tuple[list[str], list[str]]:
    """The query's longest words, and character pairs for scripts that have no spaces."""
    words: set[str] = set()
    grams: set[str] = set()
    for unspaced, word in _RUNS.findall(unicodedata.normalize("NFKC", query[:4000]).lower()):
        if word:
            words.add(word)
        else:
            grams.update(unspaced[start : start + 2] for start in range(max(1, len(unspaced) - 1)))
    # Sorting by code point puts kanji, which carry the meaning, before kana.
    return sorted(words, key=lambda word: (-len(word), word))[:MAX_TERMS], sorted(grams, reverse=True)[:MAX_TERMS]
