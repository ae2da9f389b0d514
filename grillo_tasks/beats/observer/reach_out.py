"""One chat, one draft."""

import re
from dataclasses import replace
from pathlib import Path

from grillo_tasks.beats.drafting import draft
from grillo_tasks.beats.scene import LEAVE_ALONE, Scene
from grillo_tasks.chats import facts, records
from grillo_tasks.chats.catch_up import read_again
from grillo_tasks.chats.facts import OUTREACH
from grillo_tasks.chats.history import History
from grillo_tasks.chats.verdicts import ELIGIBLE, Rules
from grillo_tasks.delivery import outbox
from grillo_tasks.delivery.gates.said import own_repeat
from grillo_tasks.delivery.policy import Policy
from grillo_tasks.jobs.owed import Job
from grillo_tasks.settings import settings
from grillo_tasks.store.db import transaction
from grillo_tasks.store.ledgers import Draft, Message
from grillo_tasks.store.statuses import Status
from grillo_tasks.store.tables import Chat

PROMPT = Path(__file__).with_name("prompt.txt")
MAX_CHARS = 600
POLICY = Policy(outreach=True)

_LINK = re.compile(r"(?:https?://|www\.)[!#-&*-;=?-Z_a-z~]+", re.IGNORECASE)


def reach_out(job: Job[Draft]) -> None:
    draft(job, _write)


def _write(job: Job[Draft]) -> None:
    chat = job.row.chat
    with transaction() as db:
        row, history = records.lock(db, chat), History(db, chat)
        seen_id = history.newest_id()
        known = replace(facts.of_history(history), drafting=False)
        if (verdict := Rules.current(db).verdict(known)) is not ELIGIBLE:
            read_again(history, row)  # Its row said that it was eligible.
            return job.settle(db, verdict.name, verdict.reason)
        scene = Scene.read(history)

    text = _compose(job, scene)
    if text and text != LEAVE_ALONE:
        with transaction() as db:
            repeat = own_repeat(History(db, chat), text, POLICY)
        if repeat:  # If the rewrite repeats too, the gate at the send records it as a duplicate.
            text = _compose(job, scene, " ".join(repeat.line[:200].split())) or text

    if not text:
        return job.end(Status.FAILED, "the model wrote nothing fit to send")
    with transaction() as db:
        records.lock(db, chat)
        if text == LEAVE_ALONE:
            job.settle(db, Status.LEAVE_ALONE, "the model read a wish to be left alone")
            return records.change(db, chat, {Chat.left_alone_at: known.human_at})
        job.settle(db, Status.DRAFTED)
        origin = {
            Message.run_id: job.row.run_id,
            Message.draft_id: job.row.id,
            Message.seen_id: seen_id,
            Message.seen_at: scene.now,
        }
        outbox.add(db, chat, text, OUTREACH, origin, proposed=settings().observer_propose_only)


def _compose(job: Job[Draft], scene: Scene, repeated: str | None = None) -> str:
    """Nobody asked for this message, so a link in it that the chat never held is made up."""
    text = scene.write(job, PROMPT, max_chars=MAX_CHARS, reactive=job.row.reactive, repeated=repeated)
    known = "\n".join([scene.persona, *scene.memories, *(line.text for line in scene.lines)])
    return text if all(link.rstrip(".,;:!?") in known for link in _LINK.findall(text)) else ""
