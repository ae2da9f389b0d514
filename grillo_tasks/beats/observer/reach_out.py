"""One chat, one draft."""

import re
from dataclasses import replace
from pathlib import Path

from grillo_tasks.beats.drafting import BUSY_WAIT, draft
from grillo_tasks.beats.scene import LEAVE_ALONE, Scene
from grillo_tasks.chats import facts
from grillo_tasks.chats import records as chats
from grillo_tasks.chats.history import History
from grillo_tasks.delivery import outbox
from grillo_tasks.delivery.gates.outreach import ELIGIBLE, Rules
from grillo_tasks.delivery.gates.said import own_repeat
from grillo_tasks.jobs.dispatch import REPLIES_OWED
from grillo_tasks.jobs.owed import Job
from grillo_tasks.settings import settings
from grillo_tasks.store.db import transaction

PROMPT = Path(__file__).with_name("prompt.txt")
MAX_CHARS = 600

_LINK = re.compile(r"(?:https?://|www\.)[!#-&*-;=?-Z_a-z~]+", re.IGNORECASE)


def reach_out(job: Job) -> None:
    draft(job, _write)


def _write(job: Job) -> None:
    chat = job.row.chat
    with transaction() as db:
        chats.lock(db, chat)
        history = History(db, chat)
        seen_id = history.newest_id()
        known = replace(facts.of(db, [chat])[0], drafting=False)
        facts.remember(db, known)
        if (verdict := Rules.current(db).verdict(known)) is not ELIGIBLE:
            return job.settle(db, verdict.name, verdict.reason)
        if db.value(f"SELECT {REPLIES_OWED}"):
            return job.defer(db, BUSY_WAIT, "owed replies go first")
        scene = Scene.read(history)

    text = _compose(job, scene)
    if text and text != LEAVE_ALONE:
        with transaction() as db:
            repeat = own_repeat(History(db, chat), text, "observer")
        if repeat:  # If the rewrite repeats too, the gate at the send records it as a duplicate.
            text = _compose(job, scene, " ".join(repeat.line[:200].split())) or text

    if not text:
        return job.end("failed", "the model wrote nothing fit to send")
    with transaction() as db:
        chats.lock(db, chat)
        if text == LEAVE_ALONE:
            job.settle(db, LEAVE_ALONE, "the model read a wish to be left alone")
            return chats.note(db, chat, left_alone_at=facts.moment(known.human_at))
        job.settle(db, "drafted")
        outbox.add(
            db,
            chat,
            text,
            "observer",
            proposed=settings().observer_propose_only,
            run_id=job.row.run_id,
            draft_id=job.row.id,
            seen_id=seen_id,
            seen_at=scene.now,
        )


def _compose(job: Job, scene: Scene, repeated: str | None = None) -> str:
    """Nobody asked for this message, so a link in it that the chat never held is made up."""
    text = scene.write(job, PROMPT, max_chars=MAX_CHARS, reactive=job.row.reactive, repeated=repeated)
    known = "\n".join([scene.persona, *scene.memories, *(line.text for line in scene.lines)])
    return text if all(link.rstrip(".,;:!?") in known for link in _LINK.findall(text)) else ""
