"""One failure, one regenerated reply."""

from functools import partial

from sqlalchemy import bindparam, select

from grillo_tasks.beats.drafting import BUSY_WAIT, draft
from grillo_tasks.beats.recovery.answer import answer
from grillo_tasks.beats.recovery.turn import RECOVERY, FailedTurn, Later, Open, Over, look_at, window
from grillo_tasks.beats.scene import Scene
from grillo_tasks.chats import records
from grillo_tasks.chats.history import History, LockedHistory
from grillo_tasks.cortex import fleet
from grillo_tasks.delivery import outbox
from grillo_tasks.delivery.policy import Policy, self_window
from grillo_tasks.jobs.owed import Job
from grillo_tasks.settings import SWEEP_INTERVAL
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.store.ledgers import Message, OwedReply

_IN_LINE = "another reply to this chat is on its way"
_ON_ITS_WAY = select(Message.created_at).where(
    Message.chat == bindparam("chat"), Message.reply_id.is_not(None), Message.settled_at.is_(None)
)
_REPLY = select(OwedReply).where(OwedReply.id == bindparam("id"))


def _is_stale(history: History, message: Message) -> bool:
    """A bystander's line, a backfilled one or a reminder changes nothing. The asker's own, or an answer, does."""
    if message.seen_id is None or not history.moved_on(message.seen_id, message.seen_at or message.created_at):
        return False
    reply = history.db.row(_REPLY, id=message.reply_id)
    turn = look_at(history, FailedTurn.of(reply)) if reply else None
    return not isinstance(turn, Open) or any((line.id or 0) > message.seen_id for line in turn.added)


POLICY = Policy(
    asked_for=True, public_gates=False, repeats_by_meaning=False, repeat_window=self_window, is_stale=_is_stale
)


def recover_chat(job: Job[OwedReply]) -> None:
    draft(job, _write)


def _write(job: Job[OwedReply]) -> None:
    reply = job.row
    with transaction() as db:
        history = LockedHistory(db, reply.chat)
        if reason := outbox.waits_for_a_setting(db, reply.chat):
            return job.defer(db, SWEEP_INTERVAL, reason)
        if since := db.value(_ON_ITS_WAY, chat=reply.chat):
            # The longer that one has waited, the longer it may yet.
            return job.defer(db, min(BUSY_WAIT + (db.now - since).total_seconds(), SWEEP_INTERVAL), _IN_LINE)
        seen_id = history.newest_id()
        turn = look_at(history, FailedTurn.of(reply))
        if isinstance(turn, Over):
            return job.settle(db, turn.status, turn.reason)
        if isinstance(turn, Later):
            return _wait(db, job, turn)
        scene = Scene.read(history, turn.lines, turn.left_out)

    text = fleet.owed_reply(job, partial(answer, scene, turn.asked))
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
            # The message's end is now the reply's.
            job.defer(db, None, "in the outbox", {OwedReply.expires_at: None, OwedReply.asker_id: turn.asked.sender_id})
        else:
            job.defer(db, BUSY_WAIT, _IN_LINE)


def _wait(db: Db, job: Job[OwedReply], later: Later) -> None:
    """A reply that waits out the gap between two has its whole window after that."""
    longer = {OwedReply.expires_at: later.until + window()} if later.for_the_gap else {}
    job.defer(db, (later.until - db.now).total_seconds(), later.reason, longer)
