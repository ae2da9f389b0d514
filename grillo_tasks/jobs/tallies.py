"""Outcomes and tokens by the hour. They outlast the ledgers' rows, so totals never fall."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from grillo_tasks.jobs.owed import DAYS, LEDGERS
from grillo_tasks.store.db import Db, Row

_LAG = timedelta(minutes=1)
"""Longer than any transaction that settles a row, so none commits behind the mark."""
_MARK = "coalesce((SELECT to_timestamp(value::float8) FROM grillo.state WHERE key = 'tallied_until'), '-infinity')"
_SUMS = "sum(count)::bigint AS count, " + ", ".join(
    f"sum({name})::bigint AS {name}" for name in ("model_calls", "prompt_tokens", "completion_tokens")
)
_DRY_DAY = "CASE WHEN memory_content IS NULL THEN status ELSE 'dry_run' END"
_FRESH = " UNION ALL ".join(
    f"""
    SELECT date_trunc('hour', settled_at) AS hour, '{ledger.name}' AS ledger,
           {_DRY_DAY if ledger is DAYS else "status"} AS outcome, 1 AS count,
           model_calls, prompt_tokens, completion_tokens
    FROM grillo.{ledger.name} WHERE settled_at > {_MARK} AND settled_at <= :until
    """
    for ledger in LEDGERS
)


def roll_up(db: Db) -> None:
    db.lock("tallies")
    until = (db.now - _LAG).replace(microsecond=0)
    db.run(
        f"""
        INSERT INTO grillo.tallies AS old
        SELECT hour, ledger, outcome, {_SUMS} FROM ({_FRESH}) AS fresh GROUP BY 1, 2, 3
        ON CONFLICT (hour, ledger, outcome) DO UPDATE SET
            count = old.count + excluded.count,
            model_calls = old.model_calls + excluded.model_calls,
            prompt_tokens = old.prompt_tokens + excluded.prompt_tokens,
            completion_tokens = old.completion_tokens + excluded.completion_tokens
        """,
        until=until,
    )
    db.set_state("tallied_until", max(until.timestamp(), db.state("tallied_until") or 0))


def totals(db: Db, since: datetime | None = None, *, hourly: bool = False) -> Sequence[Row]:
    """Rows of `ledger`, `outcome`, `count`, `model_calls` and tokens, up to this moment. With `hourly`, `hour` too."""
    keys = "hour, ledger, outcome" if hourly else "ledger, outcome"
    return db.rows(
        f"""
        SELECT {keys}, {_SUMS} FROM (SELECT * FROM grillo.tallies UNION ALL {_FRESH}) AS tallies
        WHERE hour >= :since GROUP BY {keys} ORDER BY {keys}
        """,
        since=since or datetime.fromtimestamp(0, UTC),
        until="infinity",
    )
