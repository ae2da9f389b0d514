"""Ending replies whose message has settled, and marking the host's failure rows."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from sqlalchemy import ARRAY, BigInteger, Text, Update, bindparam, cast, func, select, update
from sqlalchemy.dialects.postgresql import JSONB

from grillo_tasks.store import host
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.store.host_tables import Failure
from grillo_tasks.store.ledgers import Message, OwedReply
from grillo_tasks.store.statuses import Cause, Outcome, Status

OUTCOME_KEY = "grillo_outcome"
BATCH = 2000

_BY_MESSAGE: dict[Outcome, Status] = {
    Status.SENT: Status.RECOVERED,
    Status.EXPIRED: Status.EXPIRED,
    Status.DUPLICATE: Status.DUPLICATE,
}


_UNMARKED = (
    select(OwedReply.id, OwedReply.failure_id, OwedReply.status)
    .where(OwedReply.settled_at.is_not(None), ~OwedReply.marked)
    .limit(BATCH)
    .with_for_update(skip_locked=True)
)
_SETTLED_MESSAGES = (
    select(Message)
    .join(OwedReply, OwedReply.id == Message.reply_id)
    .where(OwedReply.settled_at.is_(None), OwedReply.due_at.is_(None), Message.settled_at.is_not(None))
    .with_for_update(skip_locked=True)  # Both rows, or it could deadlock with the forgetting of the chat.
)
_NOW_MARKED = update(OwedReply).where(OwedReply.id.in_(bindparam("ids"))).values({OwedReply.marked: True})
_MARKS = (
    select(Failure.id, Failure.marks).where(Failure.id.in_(bindparam("ids"))).order_by(Failure.id).with_for_update()
)


def wrap_up() -> bool:
    """Gives whether a reply is due again. The sweep calls this too, for tasks that died before they could."""
    reopened = False
    while True:
        with transaction() as db:
            for message in db.rows(_SETTLED_MESSAGES):
                reopened |= _follow(db, message)
            if ended := db.tuples(_UNMARKED):
                mark(db, {failure_id: status for _, failure_id, status in ended})
                db.run(_NOW_MARKED, ids=[reply_id for reply_id, _, _ in ended])
        if len(ended) < BATCH:
            return reopened


def _follow(db: Db, message: Message) -> bool:
    """A reply ends as its message did. After a stale one it is still owed, unless a new look at its turn says not."""
    if message.status is Status.STALE:
        db.change(Message, message.id, {Message.reply_id: None})
        db.change(OwedReply, message.reply_id, {OwedReply.due_at: db.now, OwedReply.expires_at: message.expires_at})
        return True
    status, detail = _ending(message)
    db.change(
        OwedReply, message.reply_id, {OwedReply.settled_at: db.now, OwedReply.status: status, OwedReply.detail: detail}
    )
    return False


def _ending(message: Message) -> tuple[Status, str | None]:
    if message.status is Status.UNCERTAIN:
        return Status.FAILED, f"it may have arrived, and is not sent again: {message.detail}"
    if message.cause is Cause.UNROUTABLE:
        return Status.UNROUTABLE, message.detail
    return _BY_MESSAGE.get(message.status, Status.FAILED), message.detail


def mark(db: Db, outcomes: Mapping[int, Outcome]) -> None:
    """Merge each failure's outcome into its `metadata`, keeping what was there."""
    marked = [
        (failure_id, json.dumps({**_kept(old), "processed_by_recovery": True, OUTCOME_KEY: outcomes[failure_id]}))
        for failure_id, old in db.tuples(_MARKS, ids=list(outcomes))
    ]
    as_json = host.of(db).columns[Failure.table().name][Failure.marks.name].startswith("json")
    db.run(_marking(as_json), ids=[failure_id for failure_id, _ in marked], texts=[text for _, text in marked])


def outcome_in(metadata: str | None) -> str | None:
    """What `mark` wrote there."""
    outcome = _kept(metadata).get(OUTCOME_KEY)
    return outcome if isinstance(outcome, str) else None


@cache
def _marking(as_json: bool) -> Update:
    arrays = cast(bindparam("ids"), ARRAY(BigInteger)), cast(bindparam("texts"), ARRAY(Text))
    given = func.unnest(*arrays).table_valued("id", "text").render_derived("given")
    marks = cast(given.c.text, JSONB) if as_json else given.c.text
    return update(Failure).where(Failure.id == given.c.id).values({Failure.marks: marks})


def _kept(metadata: str | None) -> dict[str, Any]:
    try:
        old = json.loads(metadata or "null")
    except ValueError, RecursionError:
        old = metadata
    return old if isinstance(old, dict) else {} if old is None else {"original_metadata": old}
