"""A bot's word that its model failed on a turn."""

from sqlalchemy import insert

from grillo_tasks.beats.recovery.beat import BEAT, REPLIES
from grillo_tasks.beats.recovery.scan import FailedTurn, owe
from grillo_tasks.chats.history import CLOCK_SKEW, History
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.jobs import queues
from grillo_tasks.operations.inputs import NewFailure
from grillo_tasks.settings import GrilloError
from grillo_tasks.store import host
from grillo_tasks.store.db import Column, transaction
from grillo_tasks.store.host_tables import Failure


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
        failure_id = db.one(insert(Failure).values(logged).returning(Failure.id))
        if BEAT.enabled() and not failure.is_test:
            owe(db, [FailedTurn(failure_id, chat, at)])
    queues.try_to_queue([REPLIES])
    return failure_id
