"""A chat's lines: reading them, and adding the bot's own."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from grillo_tasks.chats.paths import paths_of
from grillo_tasks.store import host
from grillo_tasks.store.db import Db

OWN_IDS = ("self", "synth")
OWN = f"sender_id IN {OWN_IDS}"
FALLBACK = rf"(({OWN} AND btrim(message_text, E' \t\r\n') = :fallback) IS TRUE)"
SPEAKER = "coalesce(nullif(sender_name, ''), sender_id, 'Someone')"


def human(db: Db) -> str:
    """The SQL test for a line from a person whom the bot may write to."""
    test = f"({OWN}) IS NOT TRUE"
    if "blocklist" in host.of(db).columns:
        test += " AND (sender_id IN (SELECT user_id::text FROM blocklist)) IS NOT TRUE"
    return test


@dataclass(frozen=True)
class Line:
    id: int | None
    """None for a message that may have arrived, and is not in the history."""
    path: str
    own: bool
    speaker: str
    text: str
    at: datetime


class History:
    """One chat's history, under all its paths. Messages that are `sending` or `uncertain` count as said."""

    def __init__(self, db: Db, chat: str, *, besides_message: int = 0) -> None:
        self.db = db
        self.chat = chat
        self._besides = besides_message

    @cached_property
    def paths(self) -> list[str]:
        return paths_of(self.db, self.chat)

    @cached_property
    def unconfirmed(self) -> list[Line]:
        rows = self.db.rows(
            """
            SELECT path, text, said_at FROM grillo.outbox
            WHERE chat = :chat AND status IN ('sending', 'uncertain') AND id <> :besides
            """,
            chat=self.chat,
            besides=self._besides,
        )
        return [Line(None, path, True, "self", text, at) for path, text, at in rows]

    def recent(self, count: int) -> list[Line]:
        """The newest lines, oldest first, without those of blocked people."""
        return _newest(self._read(f"({OWN} OR {human(self.db)})", count) + self.unconfirmed, count)

    def spoken(self, count: int) -> list[Line]:
        """`recent`, less the host's fallback text, which is no answer."""
        fallback = host.of(self.db).fallback_text
        return [line for line in self.recent(count) if not (line.own and line.text.strip() == fallback)]

    def own(self, count: int) -> list[Line]:
        return _newest(self._read(OWN, count) + self.unconfirmed, count)

    def newest_human(self) -> Line | None:
        return next(iter(_newest(self._read(human(self.db), 1), 1)), None)

    def first_since(self, at: datetime) -> list[Line]:
        """The line written then, or the next one, in a list that is empty if there is none."""
        return sorted(self._read("created_at >= :at", 1, order="ASC", at=at), key=lambda line: line.at)[:1]

    def said(self, text: str, since: datetime) -> bool:
        """Whether the bot has said exactly this since then."""
        found = self._read(f"{OWN} AND created_at > :since AND message_text = :text", 1, since=since, text=text)
        return bool(found) or any(line.text == text and line.at > since for line in self.unconfirmed)

    def newest_id(self) -> int:
        """A draft reads this before its gates and lines, so that a line which comes in between makes it stale."""
        # Adding 0 keeps the planner from walking the whole primary key in search of this chat.
        sql = "SELECT coalesce(max(id + 0), 0) FROM chat_history_cache WHERE interface_path = ANY(:paths)"
        return int(self.db.value(sql, paths=self.paths))

    def moved_on(self, seen_id: int, seen_at: datetime) -> bool:
        """Whether anything but the fallback text was added since a draft read this chat."""
        later = self._read(
            f"id > :seen AND NOT {FALLBACK}",
            1,
            seen=seen_id,
            fallback=host.of(self.db).fallback_text,
        )
        return bool(later) or any(line.at > seen_at for line in self.unconfirmed)

    def add_own(self, path: str, text: str) -> None:
        # A platform's clock can run a little ahead of ours, and an answer must sort after its question.
        sql = """
            INSERT INTO chat_history_cache (interface_path, sender_id, sender_name, message_text, created_at)
            SELECT :path, 'self', 'self', :text, greatest(clock_timestamp(), max(created_at) + :step * interval '1 us')
            FROM chat_history_cache
            WHERE interface_path = ANY(:paths) AND created_at BETWEEN :now AND :now + interval '5 minutes'
            ON CONFLICT DO NOTHING
        """
        step = 1
        while not self.db.run(sql, path=path, text=text, paths=self.paths, now=self.db.now, step=step).rowcount:
            step += 1  # Two lines of a path cannot share a time.

    def _read(self, test: str, count: int, order: str = "DESC", **values: object) -> list[Line]:
        rows = self.db.rows(
            f"""
            SELECT line.* FROM unnest(:paths) AS path, LATERAL (
                SELECT id, interface_path, ({OWN}) IS TRUE, {SPEAKER},
                       message_text, created_at
                FROM chat_history_cache WHERE interface_path = path AND {test} ORDER BY created_at {order} LIMIT :count
            ) AS line
            """,
            paths=self.paths,
            count=count,
            **values,
        )
        return [Line(*row) for row in rows]


def _newest(lines: list[Line], count: int) -> list[Line]:
    return sorted(lines, key=lambda line: line.at)[-count:]
