"""Owed work: the one mechanism behind drafts, owed replies, days and messages.

A row is written before its task is queued. Queuing leases it. Its task starts it by compare-and-set, renews the lease
while it works, and fences every write on the attempt it started. A row whose lease lapses is queued again.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from redis import RedisError

from grillo_tasks.jobs import locks
from grillo_tasks.logs import describe
from grillo_tasks.store.db import OUTAGES, Db, Row, persistently, transaction

log = logging.getLogger(__name__)

MAX_CRASHES = 5
"""A row is set aside when this many of its tries raised or died."""

_LEASE_END = f"now() + interval '{locks.LEASE} s'"
_OVERDUE = f"(crashes >= {MAX_CRASHES} OR (expires_at <= now() AND status <> 'sending') IS TRUE)"


@dataclass(frozen=True)
class Ledger:
    name: str
    task: str
    set_aside_as: str
    """SQL for the outcome of a row that keeps crashing its task."""

    def in_flight(self) -> str:
        """SQL for the number of rows that are queued or running."""
        return f"(SELECT count(*) FROM grillo.{self.name} WHERE lease_until > now())"

    def take(self, db: Db, room: str) -> list[int]:
        """Lease due rows, oldest first, for the caller to queue. `room` is SQL for how many."""
        return db.column(
            f"""
            UPDATE grillo.{self.name} SET lease_until = {_LEASE_END}, crashes = crashes + running::int, running = false
            WHERE id = ANY(ARRAY(
                SELECT id FROM grillo.{self.name}
                WHERE settled_at IS NULL AND due_at <= now() AND (lease_until > now()) IS NOT TRUE
                ORDER BY due_at, id LIMIT greatest(0, {room}) FOR UPDATE SKIP LOCKED
            )) RETURNING id
            """
        )

    def start(self, db: Db, row_id: int) -> Row | None:
        row = db.row(
            f"""
            UPDATE grillo.{self.name} SET attempt = attempt + 1, running = true, lease_until = {_LEASE_END}
            WHERE id = :id AND settled_at IS NULL AND due_at <= now() AND NOT running AND NOT {_OVERDUE} RETURNING *
            """,
            id=row_id,
        )
        if row is None:
            self.close_overdue(db, row_id)
        return row

    def settle_all(self, db: Db, where: str, status: str, detail: str, **values: object) -> int:
        """Settle every open row that matches. Tasks that hold one are fenced off. The three are SQL."""
        return db.run(
            f"""
            UPDATE grillo.{self.name}
            SET status = {status}, detail = {detail},
                settled_at = clock_timestamp(), lease_until = NULL, running = false
            WHERE settled_at IS NULL AND {where}
            """,
            **values,
        ).rowcount

    def close_overdue(self, db: Db, row_id: int | None = None) -> int:
        """End the rows that expired or kept crashing, unless a task is at work on them."""
        crashed = f"crashes >= {MAX_CRASHES}"
        return self.settle_all(
            db,
            f"{_OVERDUE} AND (running AND lease_until > now()) IS NOT TRUE AND (:id IS NULL OR id = :id)",
            f"CASE WHEN {crashed} THEN {self.set_aside_as} ELSE 'expired' END",
            f"""CASE WHEN {crashed} THEN 'set aside after ' || crashes || ' crashes: '
                                         || coalesce(detail, 'its worker died')
                ELSE concat_ws(': ', 'it waited too long', detail) END""",
            id=row_id,
        )


DRAFTS = Ledger("drafts", "grillo.reach_out", "'failed'")
REPLIES = Ledger("replies", "grillo.recover_chat", "'failed'")
DAYS = Ledger("days", "grillo.compact_day", "'write_failed'")
OUTBOX = Ledger("outbox", "grillo.deliver", "CASE WHEN status = 'sending' THEN 'uncertain' ELSE 'rejected' END")
LEDGERS = (REPLIES, DRAFTS, DAYS, OUTBOX)


class Fenced(Exception):
    """The row is no longer this task's: another try took it over, or it was settled or deleted."""


class Job:
    """A row that this task has started. Each write raises Fenced, and so undoes its transaction, once that is over."""

    def __init__(self, ledger: Ledger, row: Row) -> None:
        self.ledger = ledger
        self.row = row
        self.outcome = "waiting"
        """Its ledger outcome once settled. Until then `waiting` for a time, or `handed_on` to something else."""
        self.spent = {name: getattr(row, name) for name in ("model_calls", "prompt_tokens", "completion_tokens")}

    @property
    def waiting(self) -> bool:
        return self.outcome == "waiting"

    @property
    def settled(self) -> bool:
        return self.outcome not in ("waiting", "handed_on")

    def update(self, db: Db, **values: object) -> None:
        self._write(db, f"lease_until = {_LEASE_END}", values)

    def settle(self, db: Db, outcome: str, detail: str | None = None, **values: object) -> None:
        ended = "settled_at = clock_timestamp(), lease_until = NULL, running = false"
        self._write(db, ended, {"status": outcome, "detail": detail, **values})
        self.outcome = outcome

    def defer(self, db: Db, seconds: float | None, detail: str | None = None, **values: object) -> None:
        """Let go of the row until `seconds` from now. With None it waits until something else settles it."""
        due_at = None if seconds is None else db.now + timedelta(seconds=seconds)
        self._write(db, "lease_until = NULL, running = false", {"due_at": due_at, "detail": detail, **values})
        self.outcome = "handed_on" if seconds is None else "waiting"

    def wait(self, seconds: float, detail: str) -> None:
        """Defer, in a transaction of its own."""
        persistently(lambda db: self.defer(db, seconds, detail))

    def end(self, outcome: str, detail: str | None = None, **values: object) -> None:
        """Settle, in a transaction of its own."""
        persistently(lambda db: self.settle(db, outcome, detail, **values))

    def _write(self, db: Db, fixed: str, values: dict[str, object]) -> None:
        values |= self.spent
        done = db.run(
            f"""
            UPDATE grillo.{self.ledger.name} SET {fixed}, {", ".join(f"{name} = :{name}" for name in values)}
            WHERE id = :id AND attempt = :attempt AND running
            """,
            id=self.row.id,
            attempt=self.row.attempt,
            **values,
        )
        if not done.rowcount:
            raise Fenced

    def renew(self) -> None:
        with transaction() as db:
            # A row that is locked is being written by its own task, and the heartbeat has others to serve.
            db.run(
                f"""
                UPDATE grillo.{self.ledger.name} SET lease_until = {_LEASE_END} WHERE id = (
                    SELECT id FROM grillo.{self.ledger.name}
                    WHERE id = :id AND attempt = :attempt AND running FOR UPDATE SKIP LOCKED
                )
                """,
                id=self.row.id,
                attempt=self.row.attempt,
            )


def work(ledger: Ledger, row_id: int, do: Callable[[Job], None]) -> Job | None:
    """Start a row and have `do` settle or defer it. None if the row was not this task's, or ceased to be."""
    if (row := persistently(lambda db: ledger.start(db, row_id))) is None:
        return None
    job = Job(ledger, row)
    try:
        with locks.renewed(job.renew):
            _attempt(job, do)
    except Fenced:
        return None
    log.info("%s %d: %s", ledger.name, row_id, job.outcome, extra={"ledger": ledger.name, "outcome": job.outcome})
    return job


def _attempt(job: Job, do: Callable[[Job], None]) -> None:
    try:
        return do(job)
    except Fenced:
        raise
    except Exception as error:
        reason, crashes = describe(error), job.row.crashes + (not isinstance(error, (*OUTAGES, RedisError)))
    log.error("%s %d failed: %s", job.ledger.name, job.row.id, reason)

    def put_back(db: Db) -> None:
        job.defer(db, max(crashes, 1), reason, crashes=crashes)
        job.ledger.close_overdue(db, job.row.id)

    persistently(put_back)
