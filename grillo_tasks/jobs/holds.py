"""Waits that the whole fleet keeps: after a 429, or while the cortex is down."""

from collections.abc import Sequence

from grillo_tasks.store.db import Db, Row

CORTEX = "cortex"
MAX_BACKOFF = 12
"""Seconds between probes in a long outage. Owed replies start within this, plus one sweep, of its end."""
MAX_ASKED = 86400

_BACKOFF = f"least(2 ^ least(holds.strikes, 8), {MAX_BACKOFF}) * interval '1 s'"


def strike(db: Db, scope: str, reason: str, asked: float | None) -> None:
    """Hold a scope for 1, 2, 4... seconds, or as long as it `asked`. Calls that fail together are one strike."""
    db.run(
        """
        INSERT INTO grillo.holds (scope, reason, asked_until, until)
        VALUES (:scope, :reason, now() + :asked * interval '1 s', now() + greatest(:asked, 1) * interval '1 s')
        ON CONFLICT (scope) DO UPDATE SET
            reason = excluded.reason,
            asked_until = greatest(holds.asked_until, excluded.asked_until),
            until = greatest(holds.until, excluded.until),
            strikes = holds.strikes + holds.probing::int,
            probing = false,
            struck_at = now()
        """,
        scope=scope,
        reason=reason,
        asked=min(asked or 0, MAX_ASKED),
    )


def current(db: Db, scopes: Sequence[str]) -> Row | None:
    """The longest hold on any of these. `wait` is the seconds left, and is negative once a probe is due."""
    return db.row(
        """
        SELECT *, date_part('epoch', until - clock_timestamp()) AS wait
        FROM grillo.holds WHERE scope = ANY(:scopes) ORDER BY until DESC LIMIT 1
        """,
        scopes=list(scopes),
    )


def probe(db: Db, scope: str) -> bool:
    """Be the one caller who tries a scope whose hold has run out. The others wait a longer round."""
    sql = f"UPDATE grillo.holds SET until = now() + {_BACKOFF}, probing = true WHERE scope = :scope AND until <= now()"
    return bool(db.run(sql, scope=scope).rowcount)


def lift(db: Db, scope: str) -> None:
    """The scope answered. A wait that it asked for still stands."""
    db.run("DELETE FROM grillo.holds WHERE scope = :scope AND asked_until <= now()", scope=scope)
