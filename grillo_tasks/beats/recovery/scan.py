"""A recovery run: owe a reply for each new failure inside the window, and mark the older ones."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime

from grillo_tasks.beats import runs
from grillo_tasks.beats.recovery import marks
from grillo_tasks.beats.recovery.turn import not_owed, window
from grillo_tasks.chats.history import History
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.jobs import locks
from grillo_tasks.store import host
from grillo_tasks.store.db import Db, Row, transaction

CURSOR = "recovery_last_id"
OVERLAP = 1000
"""Ids behind the cursor that are read again: a row can commit after one with a higher id."""


def recover(queue: Callable[[], object], *, scheduled: bool = False, dry_run: bool = False) -> runs.Summary:
    """`queue` starts the owed replies, before the marking of old rows, which can take a while on a first run."""
    with locks.claim("run:recovery") as free:
        if not free:
            raise runs.NotStarted("already_running")
        with transaction() as db:
            run_id = runs.start(db, "recovery", scheduled=scheduled, dry_run=dry_run)
            after, cutoff = (db.state(CURSOR) or 0) - OVERLAP, db.now - window()
            newest = db.value("SELECT coalesce(max(id), 0) FROM llm_failure_log")
            after = min(after, newest - OVERLAP)  # The host may have emptied its log.
            failures = db.rows(
                f"SELECT id, interface_path, created_at FROM {_unseen(db)} AND created_at > :cutoff ORDER BY id",
                after=after,
                cutoff=cutoff,
            )
            found = {"dry_run": dry_run, "failures": len(failures), "note": None if failures else "no new failure"}
            if dry_run:
                old = db.value(f"SELECT count(*) FROM {_unseen(db)} AND {_OLD}", after=after, cutoff=cutoff)
                return runs.finish(db, run_id, {**found, "too_old": old, "would": _foresee(db, failures)})
            owe(db, failures, run_id)
            summary = runs.finish(db, run_id, {**found, "too_old": 0})
        queue()
        too_old = _mark_old(after, cutoff)
        with transaction() as db:
            db.set_state(CURSOR, newest)
            return runs.finish(db, run_id, {**summary, "too_old": too_old})


def owe(db: Db, failures: Sequence[Row], run_id: int | None = None) -> None:
    """Open a ledger row for each failure that has none."""
    db.run(
        """
        INSERT INTO grillo.replies (run_id, failure_id, chat, failed_at, expires_at)
        SELECT :run_id, *, failed_at + :window
        FROM unnest(CAST(:ids AS bigint[]), CAST(:chats AS text[]), CAST(:times AS timestamptz[]))
            AS new (id, chat, failed_at)
        ON CONFLICT DO NOTHING
        """,
        run_id=run_id,
        window=window(),
        ids=[failure.id for failure in failures],
        chats=[_chat(failure) for failure in failures],
        times=[failure.created_at for failure in failures],
    )


_OLD = f"created_at <= :cutoff AND strpos(coalesce(metadata::text, ''), '{marks.OUTCOME_KEY}') = 0"


def _unseen(db: Db) -> str:
    flagged = "is_test" in host.of(db).columns["llm_failure_log"]
    real = "is_test = 0" if flagged else f"{host.OLD_TEST_ROW} IS NOT TRUE"
    return f"""
        llm_failure_log AS failure WHERE id > :after AND stage = 'llm_fallback' AND {real}
        AND NOT EXISTS (SELECT FROM grillo.replies WHERE failure_id = failure.id)
    """


def _chat(failure: Row) -> str:
    return chat_key((failure.interface_path or "").strip())


def _mark_old(after: int, cutoff: datetime) -> int:
    count = 0
    while True:
        with transaction() as db:
            sql = f"SELECT id FROM {_unseen(db)} AND {_OLD} ORDER BY id LIMIT {marks.BATCH}"
            ids = db.column(sql, after=after, cutoff=cutoff)
            marks.mark(db, dict.fromkeys(ids, "expired"))
        count += len(ids)
        if len(ids) < marks.BATCH:
            return count
        after = ids[-1]


def _foresee(db: Db, failures: Sequence[Row]) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    answered: set[str] = set()
    for failure in failures:
        chat = _chat(failure)
        ending = not_owed(History(db, chat), failure.created_at)
        outcomes[ending[0] if ending else "cooldown" if chat in answered else "recovered"] += 1
        if not ending:
            answered.add(chat)
    return outcomes
