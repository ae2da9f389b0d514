"""One chat, one draft: check its gates, read what is unread, and write a follow-up or something new."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from grillo_tasks.beats.drafting import draft
from grillo_tasks.beats.observer import follow_ups
from grillo_tasks.beats.observer.message import outreach
from grillo_tasks.beats.observer.read import first_page, read_page
from grillo_tasks.beats.scene import Scene
from grillo_tasks.chats import facts, groups, records
from grillo_tasks.chats.catch_up import read_again
from grillo_tasks.chats.facts import NEVER, OUTREACH
from grillo_tasks.chats.history import History, LockedHistory
from grillo_tasks.chats.verdicts import ELIGIBLE, GRACE, Rules
from grillo_tasks.cortex import fleet, models
from grillo_tasks.cortex.errors import Misconfigured, Unavailable, Unusable
from grillo_tasks.cortex.written import NoMessage
from grillo_tasks.delivery import outbox
from grillo_tasks.delivery.gates.said import own_repeat
from grillo_tasks.delivery.policy import Policy
from grillo_tasks.jobs.owed import Job
from grillo_tasks.memory.notes import book, unread
from grillo_tasks.memory.notes.reading import Page
from grillo_tasks.memory.notes.signs import is_plain_wish
from grillo_tasks.settings import SWEEP_INTERVAL, settings
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.store.ledgers import Draft, Message
from grillo_tasks.store.notes import Note
from grillo_tasks.store.statuses import Status
from grillo_tasks.store.tables import Chat

POLICY = Policy(outreach=True)
READING_TRIES = 5
"""After so many failed tries at reading a chat, a message may be written to it unread."""

_PLAN_GONE = "its plan was moved or has ended"
_FAULTS = (NoMessage.UNFIT, NoMessage.ECHO)


def reach_out(job: Job[Draft]) -> None:
    draft(job, _write)


@dataclass(frozen=True)
class _Outset:
    """What a message is written from."""

    scene: Scene
    seen_id: int
    human_at: datetime
    plans: Sequence[Note]
    """Those that it is to ask about."""


def _write(job: Job[Draft]) -> None:
    with transaction() as db:
        history = LockedHistory(db, job.row.chat)
        if reason := outbox.waits_for_a_setting(db, history.chat):
            return job.defer(db, SWEEP_INTERVAL, reason)
        row, seen_id, rules = history.row, history.newest_id(), Rules.current(db, grace=GRACE)
        known = replace(facts.of_history(history), drafting=False)
        if (verdict := rules.verdict(known)) is not ELIGIBLE:
            read_again(history, row)  # Its row said that it was eligible.
            wished = known.left_alone_at >= known.human_at > NEVER
            return job.settle(db, Status.LEAVE_ALONE if wished else verdict.name, verdict.reason)
        lines = unread.take(history) if rules.s.observer_notes else []
        page, outset = first_page(history, lines) if lines else None, None
        if not lines or row.read_failures >= READING_TRIES:
            if (lines or not rules.s.observer_notes) and _plainly_wished_alone(history):
                job.settle(db, Status.LEAVE_ALONE, "a person asked to be left alone")
                return records.change(db, row.chat, {Chat.left_alone_at: known.human_at})
            if not (plans := rules.plans_due(known)) and job.row.follow_up:
                return job.settle(db, Status.CANCELLED, _PLAN_GONE)
            outset = _Outset(Scene.read(history), seen_id, known.human_at, plans)

    if outset is None:
        assert page
        return _read_first(job, page)
    text = _compose(job, outset)
    if page:
        # The model has just answered. If the reading fails even now, no outage is to blame, and the message goes.
        with suppress(Unavailable, Misconfigured):
            return _read_first(job, page)
    with transaction() as db:
        records.lock(db, job.row.chat)
        groups.lock(db, job.row.chat)
        _finish(db, job, outset, text)


def _read_first(job: Job[Draft], page: Page) -> None:
    """The draft then begins again, at the gates that the new notes may have closed."""
    read_page(job, page, lambda db, *_: job.defer(db, 0, "its chat has just been read"))


def _plainly_wished_alone(history: History) -> bool:
    """With no reading to go by, only the plainest words show such a wish."""
    return any(is_plain_wish(line.text) for line in unread.closing_lines(history))


def _compose(job: Job[Draft], outset: _Outset) -> str | NoMessage:
    model, plans = models.main(), [book.worded(plan) for plan in outset.plans]
    write = fleet.writer(job, model)
    compose = partial(outreach, outset.scene, write, model.window, reactive=job.row.reactive, plans=plans)
    try:
        if isinstance(text := compose(), str):
            with transaction() as db:
                repeat = own_repeat(LockedHistory(db, job.row.chat), text, POLICY)
            # If the rewrite repeats too, or is unfit, the gate at the send records a duplicate.
            if repeat and (rewrite := compose(repeated=" ".join(repeat.line[:200].split()))) not in _FAULTS:
                return rewrite
    except Unusable:
        with transaction() as db:
            follow_ups.tried(db, outset.plans)
        raise
    return text


def _finish(db: Db, job: Job[Draft], outset: _Outset, text: str | NoMessage) -> None:
    if not follow_ups.still_stand(db, outset.plans):
        return job.settle(db, Status.CANCELLED, _PLAN_GONE)
    kind = {Draft.follow_up: bool(outset.plans)}
    if isinstance(text, str):
        job.settle(db, Status.DRAFTED, None, kind)
        return follow_ups.tried(db, outset.plans, _owe_message(db, job, outset, text))
    job.settle(db, Status.SILENT if text is NoMessage.SILENCE else Status.FAILED, text.value, kind)
    follow_ups.tried(db, outset.plans)
    if text is NoMessage.SILENCE:
        records.change(db, job.row.chat, {Chat.silent_at: max(outset.scene.now, outset.human_at)})


def _owe_message(db: Db, job: Job[Draft], outset: _Outset, text: str) -> int | None:
    chat = job.row.chat
    origin = {
        Message.run_id: job.row.run_id,
        Message.draft_id: job.row.id,
        Message.model: job.model,
        Message.seen_id: outset.seen_id,
        Message.seen_at: outset.scene.now,
    }
    proposed = settings().observer_propose_only
    # A proposal meets the gates only once it is approved, and the operator should not be asked about a repeat.
    if proposed and (repeat := own_repeat(History(db, chat), text, POLICY)):
        origin |= {Message.status: Status.DUPLICATE, Message.settled_at: db.now, Message.matched: repeat.line}
        origin[Message.detail] = f"repeats an earlier line or a rejected proposal, by {repeat.by}"
    return outbox.add(db, chat, text, OUTREACH, origin, proposed=proposed)
