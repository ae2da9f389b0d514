"""One chat, one draft."""

from dataclasses import replace
from functools import partial

from grillo_tasks.beats.drafting import draft
from grillo_tasks.beats.observer.message import outreach
from grillo_tasks.beats.scene import Scene
from grillo_tasks.chats import facts, records
from grillo_tasks.chats.catch_up import read_again
from grillo_tasks.chats.facts import OUTREACH
from grillo_tasks.chats.history import History
from grillo_tasks.chats.verdicts import ELIGIBLE, GRACE, Rules
from grillo_tasks.cortex import fleet, models
from grillo_tasks.cortex.written import NoMessage
from grillo_tasks.delivery import outbox
from grillo_tasks.delivery.gates.said import own_repeat
from grillo_tasks.delivery.policy import Policy
from grillo_tasks.jobs.owed import Job
from grillo_tasks.settings import settings
from grillo_tasks.store.db import transaction
from grillo_tasks.store.ledgers import Draft, Message
from grillo_tasks.store.statuses import Status
from grillo_tasks.store.tables import Chat

POLICY = Policy(outreach=True)

_FAULTS = (NoMessage.UNFIT, NoMessage.ECHO)


def reach_out(job: Job[Draft]) -> None:
    draft(job, _write)


def _write(job: Job[Draft]) -> None:
    chat = job.row.chat
    with transaction() as db:
        row, history = records.lock(db, chat), History(db, chat)
        seen_id = history.newest_id()
        known = replace(facts.of_history(history), drafting=False)
        if (verdict := Rules.current(db, grace=GRACE).verdict(known)) is not ELIGIBLE:
            read_again(history, row)  # Its row said that it was eligible.
            return job.settle(db, verdict.name, verdict.reason)
        scene = Scene.read(history)

    model = models.main()
    compose = partial(outreach, scene, fleet.writer(job, model), model.window, reactive=job.row.reactive)
    if isinstance(text := compose(), str):
        with transaction() as db:
            records.lock(db, chat)
            repeat = own_repeat(History(db, chat), text, POLICY)
        # If the rewrite repeats too, or is unfit, the gate at the send records a duplicate.
        if repeat and (rewrite := compose(repeated=" ".join(repeat.line[:200].split()))) not in _FAULTS:
            text = rewrite

    with transaction() as db:
        records.lock(db, chat)
        if text is NoMessage.LEAVE_ALONE:
            job.settle(db, Status.LEAVE_ALONE, text.value)
            return records.change(db, chat, {Chat.left_alone_at: known.human_at})
        if text is NoMessage.SILENCE:
            job.settle(db, Status.SILENT, text.value)
            return records.change(db, chat, {Chat.silent_at: max(scene.now, known.human_at)})
        if isinstance(text, NoMessage):
            return job.settle(db, Status.FAILED, text.value)
        job.settle(db, Status.DRAFTED)
        origin = {
            Message.run_id: job.row.run_id,
            Message.draft_id: job.row.id,
            Message.model: job.model,
            Message.seen_id: seen_id,
            Message.seen_at: scene.now,
        }
        proposed = settings().observer_propose_only
        # A proposal meets the gates only once it is approved, and the operator should not be asked about a repeat.
        if proposed and (repeat := own_repeat(History(db, chat), text, POLICY)):
            origin |= {Message.status: Status.DUPLICATE, Message.settled_at: db.now, Message.matched: repeat.line}
            origin[Message.detail] = f"repeats an earlier line or a rejected proposal, by {repeat.by}"
        outbox.add(db, chat, text, OUTREACH, origin, proposed=proposed)
