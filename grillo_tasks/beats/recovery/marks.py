"""Ending replies whose message has settled, and marking the host's failure rows."""

import json
from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Text, cast, select, update
from sqlalchemy.dialects.postgresql import JSONB

from grillo_tasks.store import bulk, host
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.store.host_tables import Failure
from grillo_tasks.store.ledgers import Message, OwedReply
from grillo_tasks.store.statuses import Cause, Outcome, Status

OUTCOME_KEY = "grillo_outcome"
BATCH = 2000

_BY_MESSAGE: dict[Outcome, Status] = {
    Status.SENT: Status.RECOVERED,
    Status.STALE: Status.SUPERSEDED,
    Status.EXPIRED: Status.EXPIRED,
    Status.DUPLICATE: Status.DUPLICATE,
}


def wrap_up() -> None:
    """Safe at any time, in any process: the sweep does it too, for tasks that died before they could."""
    unmarked = select(OwedReply.id, OwedReply.failure_id, OwedReply.status).where(
        OwedReply.settled_at.is_not(None), ~OwedReply.marked
    )
    while True:
        with transaction() as db:
            _follow_messages(db)
            if ended := db.tuples(unmarked.limit(BATCH).with_for_update(skip_locked=True)):
                mark(db, {failure_id: status for _, failure_id, status in ended})
                done = bulk.among(OwedReply.id, (reply_id for reply_id, _, _ in ended))
                db.run(update(OwedReply).where(done).values({OwedReply.marked: True}))
        if len(ended) < BATCH:
            return


def _follow_messages(db: Db) -> None:
    messages = db.rows(
        select(Message)
        .join(OwedReply, OwedReply.id == Message.reply_id)
        .where(OwedReply.settled_at.is_(None), OwedReply.due_at.is_(None), Message.settled_at.is_not(None))
        .with_for_update(of=OwedReply, skip_locked=True)
    )
    if messages:
        ended = [(message.reply_id, db.now, *_ending(message)) for message in messages]
        db.run(bulk.update([OwedReply.id, OwedReply.settled_at, OwedReply.status, OwedReply.detail], ended))


def _ending(message: Message) -> tuple[Status, str | None]:
    if message.status is Status.UNCERTAIN:
        return Status.FAILED, f"it may have arrived, and is not sent again: {message.detail}"
    if message.cause is Cause.UNROUTABLE:
        return Status.UNROUTABLE, message.detail
    return _BY_MESSAGE.get(message.status, Status.FAILED), message.detail


def mark(db: Db, outcomes: Mapping[int, Outcome]) -> None:
    """Merge each failure's outcome into its `metadata`, keeping what was there."""
    failures = select(Failure.id, Failure.marks).where(bulk.among(Failure.id, outcomes))
    marked = [
        (failure_id, json.dumps({**_kept(old), "processed_by_recovery": True, OUTCOME_KEY: outcomes[failure_id]}))
        for failure_id, old in db.tuples(failures.order_by(Failure.id).with_for_update())
    ]
    given = bulk.table_of([Failure.id, Failure.marks], marked)
    as_json = host.of(db).columns[Failure.table().name][Failure.marks.name].startswith("json")
    marks: ColumnElement[Any] = cast(given.c[Failure.marks.name], JSONB if as_json else Text)
    db.run(update(Failure).where(Failure.id == given.c.id).values({Failure.marks: marks}))


def _kept(metadata: str | None) -> dict[str, Any]:
    try:
        old = json.loads(metadata or "null")
    except (ValueError, RecursionError):
        old = metadata
    return old if isinstance(old, dict) else {} if old is None else {"original_metadata": old}
