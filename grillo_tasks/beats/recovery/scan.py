"""A recovery run: owe a reply for each new failure inside the window, and mark the older ones."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import astuple
from datetime import datetime

from sqlalchemy import ColumnElement, Text, cast, exists, func, select

from grillo_tasks.beats import runs
from grillo_tasks.beats.declaration import Call
from grillo_tasks.beats.recovery import marks
from grillo_tasks.beats.recovery.turn import FailedTurn, Over, look_at, window
from grillo_tasks.chats.history import History
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.jobs import locks
from grillo_tasks.store import bulk, host, state
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.store.host_tables import Failure
from grillo_tasks.store.ledgers import OwedReply
from grillo_tasks.store.state import Key
from grillo_tasks.store.statuses import Status

OVERLAP = 1000
"""Ids behind the cursor that are read again: a row can commit after one with a higher id."""


def recover(call: Call) -> int:
    with locks.claim("run:recovery") as free:
        if not free:
            raise runs.NotStarted("already_running")
        with transaction() as db:
            run_id, cutoff = runs.start(db, call), db.now - window()
            newest = db.one(select(func.coalesce(func.max(Failure.id), 0)))
            after = min(state.get(db, Key.RECOVERY_LAST_ID) or 0, newest) - OVERLAP  # The host may empty its log.
            turns = _new_turns(db, after, cutoff)
            found = {"dry_run": call.dry_run, "failures": len(turns), "note": None if turns else "no new failure"}
            if call.dry_run:
                old = db.one(select(func.count()).select_from(Failure).where(_too_old(db, after, cutoff)))
                return runs.finish(db, run_id, {**found, "too_old": old, "would": _foresee(db, turns)})
            owe(db, turns, run_id)
            runs.finish(db, run_id, {**found, "too_old": 0})
        call.start_work()  # Marking the old rows can take a while on a first run.
        too_old = _mark_old(after, cutoff)
        with transaction() as db:
            state.put(db, Key.RECOVERY_LAST_ID, newest)
            return runs.finish(db, run_id, {**found, "too_old": too_old})


def owe(db: Db, turns: Sequence[FailedTurn], run_id: int | None = None) -> None:
    """Open a ledger row for each failure that has none."""
    columns = [OwedReply.failure_id, OwedReply.chat, OwedReply.failed_at, OwedReply.posted, OwedReply.line_id]
    rows = [(*astuple(turn), turn.failed_at + window()) for turn in turns]
    shared = {OwedReply.run_id: run_id, OwedReply.created_at: db.now, OwedReply.due_at: db.now}
    db.run(bulk.insert([*columns, OwedReply.expires_at], rows, shared).on_conflict_do_nothing())


def _new_turns(db: Db, after: int, cutoff: datetime) -> list[FailedTurn]:
    failures = select(Failure.id, Failure.interface_path, Failure.created_at).order_by(Failure.id)
    return [
        FailedTurn(failure_id, chat_key((path or "").strip()), at)
        for failure_id, path, at in db.tuples(failures.where(_unseen(db, after), Failure.created_at > cutoff))
    ]


def _unseen(db: Db, after: int) -> ColumnElement[bool]:
    real = Failure.is_test == 0 if host.of(db).has(Failure, Failure.is_test) else host.OLD_TEST_ROW.is_not(True)
    owed = exists().where(OwedReply.failure_id == Failure.id)
    return (Failure.id > after) & (Failure.stage == "llm_fallback") & real & ~owed


def _too_old(db: Db, after: int, cutoff: datetime) -> ColumnElement[bool]:
    marked = cast(Failure.marks, Text).contains(marks.OUTCOME_KEY)
    return _unseen(db, after) & (Failure.created_at <= cutoff) & marked.is_not(True)


def _mark_old(after: int, cutoff: datetime) -> int:
    count = 0
    while True:
        with transaction() as db:
            old = select(Failure.id).where(_too_old(db, after, cutoff)).order_by(Failure.id)
            if ids := db.column(old.limit(marks.BATCH)):
                marks.mark(db, dict.fromkeys(ids, Status.EXPIRED))
        count += len(ids)
        if len(ids) < marks.BATCH:
            return count
        after = ids[-1]


def _foresee(db: Db, turns: Sequence[FailedTurn]) -> Counter[Status]:
    outcomes: Counter[Status] = Counter()
    answered: set[str] = set()
    for failed in turns:
        with closing(db.connection.begin_nested()):  # Rolled back, since a look marks the host's apology.
            turn = look_at(History(db, failed.chat), failed)
        if isinstance(turn, Over):
            outcomes[turn.status] += 1
        else:
            outcomes[Status.COOLDOWN if failed.chat in answered else Status.RECOVERED] += 1
            answered.add(failed.chat)
    return outcomes
