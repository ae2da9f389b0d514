"""One failure, one regenerated reply."""

from pathlib import Path

from grillo_tasks.beats.drafting import BUSY_WAIT, draft
from grillo_tasks.beats.recovery.turn import TURN, not_owed
from grillo_tasks.beats.scene import LEAVE_ALONE, Scene
from grillo_tasks.chats import records as chats
from grillo_tasks.chats.history import History
from grillo_tasks.delivery import outbox
from grillo_tasks.jobs.owed import Job
from grillo_tasks.settings import SWEEP_INTERVAL
from grillo_tasks.store.db import transaction

PROMPT = Path(__file__).with_name("prompt.txt")
MAX_CHARS = 1900
_IN_LINE = "another reply to this chat is on its way"


def recover_chat(job: Job) -> None:
    draft(job, _write)


def _write(job: Job) -> None:
    reply = job.row
    with transaction() as db:
        chats.lock(db, reply.chat)
        sql = "SELECT created_at FROM grillo.outbox WHERE chat = :chat AND reply_id IS NOT NULL AND settled_at IS NULL"
        if since := db.value(sql, chat=reply.chat):  # The longer that one has waited, the longer it may yet.
            return job.defer(db, min(BUSY_WAIT + (db.now - since).total_seconds(), SWEEP_INTERVAL), _IN_LINE)
        history = History(db, reply.chat)
        seen_id = history.newest_id()
        if ending := not_owed(history, reply.failed_at):
            return job.settle(db, *ending)
        scene = Scene.read(history)

    text = scene.write(job, PROMPT, max_chars=MAX_CHARS, open_since=reply.failed_at - TURN)
    if text in ("", LEAVE_ALONE):
        return job.end("failed", "the model wrote nothing fit to send")
    with transaction() as db:
        chats.lock(db, reply.chat)
        origin = {"run_id": reply.run_id, "reply_id": reply.id, "seen_id": seen_id, "seen_at": scene.now}
        if outbox.add(db, reply.chat, text, "recovery", proposed=False, expires_at=reply.expires_at, **origin):
            job.defer(db, None, "in the outbox", expires_at=None)  # The message's end is now the reply's.
        else:
            job.defer(db, BUSY_WAIT, _IN_LINE)
