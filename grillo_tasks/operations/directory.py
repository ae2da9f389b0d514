"""Every chat that has a line or a record, in the order of their paths, without reading their lines."""

from collections.abc import Sequence
from functools import cache

from grillo_tasks.chats.paths import chat_key, paths_of
from grillo_tasks.operations.chats import verdicts
from grillo_tasks.operations.listings import Page
from grillo_tasks.store.db import Db, Row

SEARCHED = 10_000
"""The most paths that one page looks at."""
ALIASES = 500
"""The most alias paths that one page passes over."""


def chats(db: Db, search: str, after: str, limit: int) -> Page:
    """Verdicts. A `search` with a slash is the start of a path; any other, a part of one in any case.

    A page that reaches a bound above is short, and still has a `next`.
    """

    @cache
    def listed_at(chat: str) -> str | None:
        sql = f"SELECT {_first('= ANY(:paths)')}"
        found: str | None = db.value(sql, paths=[chat]) or db.value(sql, paths=paths_of(db, chat))
        return found

    rows = _walk(db, chat_key(search), after, limit + ALIASES)
    more = rows and (len(rows) == limit + ALIASES or rows[-1].step == SEARCHED)
    following = rows[-1].path if more else None
    paths: list[str] = []
    for path, matches, _ in rows:
        if matches and (chat_key(path) == path or listed_at(chat_key(path)) == path):
            if len(paths) == limit:
                following = paths[-1]
                break
            paths.append(path)
    return Page(verdicts(db, paths), following)


def _walk(db: Db, search: str, after: str, limit: int) -> Sequence[Row]:
    """The matching paths, and the last one looked at. Each step is one descent of an index."""
    start = search if "/" in search else ""
    return db.rows(
        f"""
        WITH RECURSIVE walk (path, step) AS (
            SELECT {_first(">= :start" if start and not after else "> :after")}, 1
            UNION ALL SELECT {_first("> path")}, step + 1 FROM walk
            WHERE step < {SEARCHED} AND lower(left(path, length(:start))) <= lower(:start)
        )
        SELECT path, matches, step
        FROM walk, LATERAL (SELECT path ^@ :start AND strpos(lower(path), lower(:search)) > 0 AS matches) AS tested
        WHERE path IS NOT NULL AND (matches OR step = {SEARCHED}) LIMIT :limit
        """,
        search=search,
        start=start,
        after=after,
        limit=limit,
    )


def _first(test: str) -> str:
    return f"""least(
        (SELECT min(interface_path) FROM chat_history_cache WHERE interface_path {test}),
        (SELECT min(chat) FROM grillo.chats WHERE chat {test})
    )"""
