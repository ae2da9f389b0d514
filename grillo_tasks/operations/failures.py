"""A bot's word that its model failed on a turn."""

from sqlalchemy import select

from grillo_tasks.beats.recovery import marks
from grillo_tasks.beats.recovery.beat import BEAT, REPLIES
from grillo_tasks.beats.recovery.scan import owe
from grillo_tasks.beats.recovery.turn import FailedTurn
from grillo_tasks.chats import records
from grillo_tasks.chats.history import CLOCK_SKEW, History
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.jobs import queues
from grillo_tasks.operations import intake
from grillo_tasks.operations.inputs import NewFailure
from grillo_tasks.settings import GrilloError
from grillo_tasks.store import host
from grillo_tasks.store.db import Column, Db, transaction
from grillo_tasks.store.host_tables import Failure
from grillo_tasks.store.ledgers import OwedReply
from grillo_tasks.store.statuses import Status


def report(failure: NewFailure) -> int:
    """Log the failure and start its recovery at once. Gives its id in the host's log."""
    chat = chat_key(failure.interface_path)
    with transaction() as db:
        if failure.is_test and not host.of(db).has(Failure, Failure.is_test):
            raise GrilloError("is_test: this store's failure log has no such column; run `grillo migrate`")
        # The bot's clock can be a little ahead of ours, and its turn must not look like a later line.
        line = History(db, chat).newest_human()
        at = min(max(db.now, line.at if line else db.now), db.now + CLOCK_SKEW)
        logged: dict[Column, object] = {
            Failure.failure_code: "reported",
            Failure.stage: "llm_fallback",
            Failure.created_at: at,
            Failure.interface_path: failure.interface_path,
            Failure.reason: failure.reason,
            **({Failure.is_test: 1} if failure.is_test else {}),
        }
        failure_id = db.add(Failure, logged)
        if BEAT.enabled() and not failure.is_test:
            owe(db, [FailedTurn(failure_id, chat, at, posted=True, line_id=_line_id(db, failure))])
    queues.try_to_queue([REPLIES])
    return failure_id


def _line_id(db: Db, failure: NewFailure) -> int | None:
    """The history's id of the named line. It is 0 for one that was never posted, which leaves no turn to answer."""
    if not failure.line_id:
        return None
    chat = records.find(db, chat_key(failure.interface_path))
    receipt = chat and intake.find_receipt(db, chat, failure.interface_path, failure.line_id)
    return receipt.line_id if receipt else 0


def find(db: Db, failure_id: int) -> dict[str, object] | None:
    """How a failure's reply stands. Once Grillo's own record is pruned, the mark on the host's row still tells."""
    if reply := db.row(select(OwedReply).where(OwedReply.failure_id == failure_id)):
        return {"id": failure_id, "status": reply.status, "detail": reply.detail}
    for metadata in db.column(select(Failure.marks).where(Failure.id == failure_id)):
        if outcome := marks.outcome_in(metadata):
            return {"id": failure_id, "status": outcome, "detail": None}
        return {"id": failure_id, "status": Status.PENDING, "detail": "no scan has taken it, and none takes a test"}
    return None
