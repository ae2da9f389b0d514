"""One database on the benchmark's Postgres, and ways to fill it."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import psycopg2

from benchmarks import prose

LINES_A_CHAT = 20
DM = "telegram_bot/500000020"
"""In a lived-in store of any size, a chat with an alias path."""


class Store:
    def __init__(self, server_url: str, name: str) -> None:
        self.name = name
        self.url = f"{server_url.rpartition('/')[0]}/{name}"
        self._connection: Any = None

    def sql(self, statement: str, /, **values: object) -> list[Any]:
        """Run and commit a statement with %(name)s values."""
        with self.cursor() as cursor:
            cursor.execute(statement, values or None)
            return list(cursor.fetchall()) if cursor.description else []

    def value(self, statement: str, /, **values: object) -> Any:
        return self.sql(statement, **values)[0][0]

    def cursor(self) -> Any:
        if not self._connection:
            # As in Grillo's own sessions. Compiling would only slow the baselines.
            self._connection = psycopg2.connect(self.url, options="-c jit=off")
            self._connection.autocommit = True
        return self._connection.cursor()

    def close(self) -> None:
        if self._connection:
            self._connection = self._connection.close()

    def outcomes(self, ledger: str, where: str = "true") -> dict[str, int]:
        return dict(self.sql(f"SELECT status, count(*) FROM grillo.{ledger} WHERE {where} GROUP BY 1 ORDER BY 2 DESC"))

    def settled(self, ledger: str) -> bool:
        return not self.sql(f"SELECT true FROM grillo.{ledger} WHERE settled_at IS NULL ORDER BY due_at LIMIT 1")

    def tidy(self) -> None:
        """Leave autovacuum and the checkpointer nothing to do while the clock runs."""
        self.sql("VACUUM ANALYZE")
        self.sql("CHECKPOINT")

    def live_in(self, chats: int, diary: Sequence[str] = ()) -> None:
        """What a fortnight leaves behind. With a diary, also days, memories and old failures."""
        self.sql("SET work_mem = '256MB'")
        texts = list(islice(prose.lines("history"), 5003))
        self.sql(_script("chats.sql"), chats=chats, lines=LINES_A_CHAT, texts=texts)
        if diary:
            self.sql(_script("past.sql"), chats=chats, days=[day[:600] for day in diary[:1000]])
        self.sql("RESET work_mem")
        self.tidy()

    def add_days(self, texts: Sequence[str], *, before: int = 10) -> None:
        """Days of the shared diary. The last was `before` days ago."""
        self.sql(
            """
            INSERT INTO ai_diary (created_at, content)
            SELECT current_date + time '12:00' - (%(first)s - place) * interval '1 day', text
            FROM unnest(%(texts)s) WITH ORDINALITY AS day (text, place)
            """,
            texts=list(texts),
            first=before + len(texts),
        )

    def add_chats(self, name: str, count: int, *, quiet_minutes: float) -> list[str]:
        """Local chats with 20 lines of the bot's each, no two alike, in which the person spoke last."""
        paths, length = [f"local/{name}-{number}" for number in range(count)], 2 * LINES_A_CHAT
        self.sql(
            """
            INSERT INTO chat_history_cache (interface_path, created_at, sender_id, sender_name, message_text)
            SELECT (%(paths)s)[1 + (place - 1) / %(length)s], now() - (%(quiet)s + back * 3) * interval '1 minute',
                   (ARRAY['7', 'self'])[1 + back %% 2], (ARRAY['Ada', 'self'])[1 + back %% 2], text
            FROM unnest(%(texts)s) WITH ORDINALITY AS line (text, place),
                 LATERAL (SELECT %(length)s - 1 - (place - 1) %% %(length)s AS back) AS age;
            INSERT INTO grillo.chats (chat, folded_id, folded_until)
            SELECT interface_path, max(id), now() FROM chat_history_cache
            WHERE interface_path = ANY(%(paths)s) GROUP BY 1
            """,
            paths=paths,
            texts=list(islice(prose.lines(name), count * length)),
            length=length,
            quiet=quiet_minutes,
        )
        return paths

    def compacted_day(self) -> tuple[str, str]:
        """A day that can be restored, and its chat."""
        sql = "SELECT day::text, chat FROM grillo.compactions WHERE restored_at IS NULL ORDER BY id LIMIT 1"
        [(day, chat)] = self.sql(sql)
        return day, chat

    def standing_memory(self) -> int:
        """The id of a compaction whose memory can be restored or deleted."""
        return int(
            self.value("SELECT min(id) FROM grillo.compactions WHERE restored_at IS NULL AND memory_id IS NOT NULL")
        )

    def propose(self, text: str) -> int:
        """An outreach that waits for approval, in a chat that is eligible. Gives its id."""
        [path] = self.add_chats(f"proposed-{self.value('SELECT max(id) FROM grillo.outbox')}", 1, quiet_minutes=60)
        sql = """
            INSERT INTO grillo.outbox (chat, path, text, beat_type, status, due_at, expires_at)
            VALUES (%(path)s, %(path)s, %(text)s, 'observer', 'proposed', NULL, now() + interval '1 day') RETURNING id
        """
        return int(self.value(sql, path=path, text=text))


def _script(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")
