"""A bot's word that its model failed on a turn."""

from datetime import timedelta

from grillo_tasks import queues
from grillo_tasks.beats.recovery.scan import owe
from grillo_tasks.chats.history import History
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.jobs.owed import REPLIES
from grillo_tasks.operations.inputs import NewFailure
from grillo_tasks.settings import GrilloError, settings
from grillo_tasks.store import host
from grillo_tasks.store.db import transaction


def report(failure: NewFailure) -> int:
    """Log the failure and start its recovery at once. Gives its id in the host's log."""
    with transaction() as db:
        if failure.is_test and "is_test" not in host.of(db).columns["llm_failure_log"]:
            raise GrilloError("is_test: this store's failure log has no such column; run `grillo migrate`")
        # The bot's clock can be a little ahead of ours, and its turn must not look like a later line.
        line = History(db, chat_key(failure.interface_path)).newest_human()
        at = min(max(db.now, line.at if line else db.now), db.now + timedelta(minutes=5))
        row = {"failure_code": "reported", "stage": "llm_fallback", "created_at": at, **failure.model_dump()}
        failure_id = int(
            db.insert("llm_failure_log", host.of(db).fit("llm_failure_log", row | {"is_test": int(failure.is_test)}))
        )
        if settings().failure_recovery_enabled and not failure.is_test:
            owe(db, db.rows("SELECT id, interface_path, created_at FROM llm_failure_log WHERE id = :id", id=failure_id))
    queues.nudge(REPLIES)
    return failure_id
