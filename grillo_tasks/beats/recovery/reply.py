"""One failure, one regenerated reply."""

from functools import partial

from sqlalchemy import select

from grillo_tasks.beats.drafting import BUSY_WAIT, draft
from grillo_tasks.beats.recovery.answer import answer
from grillo_tasks.beats.recovery.turn import not_owed
from grillo_tasks.beats.scene import Scene
from grillo_tasks.chats import records
from grillo_tasks.chats.history import History
from grillo_tasks.cortex import fleet
from grillo_tasks.delivery import outbox
from grillo_tasks.jobs.owed import Job
from grillo_tasks.settings import SWEEP_INTERVAL
from grillo_tasks.store.db import transaction
from grillo_tasks.store.ledgers import Message, OwedReply

RECOVERY = "recovery"
"""The type of its messages."""
_IN_LINE = "another reply to this chat is on its way"


def recover_chat(job: Job[OwedReply]) -> None:
    draft(job, _write)


def _write(job: Job[OwedReply]) -> None:
    reply = job.row
    with transaction() as db:
        records.lock(db, reply.chat)
        replies = select(Message.created_at).where(Message.chat == reply.chat, Message.reply_id.is_not(None))
        if since := db.value(replies.where(Message.settled_at.is_(None))):
            # The longer that one has waited, the longer it may yet.
            return job.defer(db, min(BUSY_WAIT + (db.now - since).total_seconds(), SWEEP_INTERVAL), _IN_LINE)
        history = History(db, reply.chat)
        seen_id = history.newest_id()
        if ending := not_owed(history, reply.failed_at):
            return job.settle(db, *ending)
        scene = Scene.read(history)

    asked = next(line for line in reversed(scene.lines) if not line.own)
    text = fleet.owed_reply(job, partial(answer, scene, asked))
    with transaction() as db:
        records.lock(db, reply.chat)
        origin = {
            Message.run_id: reply.run_id,
            Message.reply_id: reply.id,
            Message.model: job.model,
            Message.seen_id: seen_id,
            Message.seen_at: scene.now,
            Message.expires_at: reply.expires_at,
        }
        if outbox.add(db, reply.chat, text, RECOVERY, origin):
            job.defer(db, None, "in the outbox", {OwedReply.expires_at: None})  # The message's end is now the reply's.
        else:
            job.defer(db, BUSY_WAIT, _IN_LINE)
