"""The outbox, and what can be done to a message."""

import time
from datetime import timedelta
from typing import Annotated

from fastapi import Query, Request, Response

from grillo_tasks.chats.catch_up import catch_up
from grillo_tasks.delivery.outbox import cancel as take_back
from grillo_tasks.operations import beats, messages
from grillo_tasks.operations.browsing import outbox, people
from grillo_tasks.operations.inputs import Name
from grillo_tasks.operations.listings import Page
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.store.statuses import Status
from grillo_tasks.web.bodies import Id
from grillo_tasks.web.pages.common import BUSY, IDLE, Back, Flag, form_router, go_to, page_router, with_query
from grillo_tasks.web.rendering import page

MESSAGES = 25
PATIENCE = 2
"""Seconds for which a button waits to learn what became of its message."""

router, forms = page_router(), form_router()


@router.get("/outbox")
def message_list(
    request: Request,
    status: Name = "",
    chat: Name = "",
    q: Name = "",
    before: Id | None = None,
    kept: Annotated[tuple[Id, ...], Query()] = (),
) -> Response:
    catch_up()
    with transaction(one_snapshot=True) as db:
        found, statuses = outbox.listed(db, outbox.Wanted(status, chat, q, kept), before, MESSAGES)
        names = people.names(db, [chat, *(message["chat"] for message in found.items)])
        return page(
            request, "outbox", db, messages=found, statuses=statuses, names=names, refresh=refresh_for(db, found)
        )


def refresh_for(db: Db, shown: Page) -> int | None:
    """A list of messages keeps still, unless one of them is on its way."""
    due = [message["due_at"] for message in shown.items if message["due_at"] and not message["settled_at"]]
    return None if not due else BUSY if min(due) < db.now + timedelta(seconds=IDLE) else IDLE


@forms.post("/outbox/{id}")
def decide(id: Id, approve: Flag, back: Back) -> Response:
    if not messages.decide(id, approve=approve):
        return _back_to(id, back, "too_late")
    return _back_to(id, back, _outcome(id) if approve else "rejected")


@forms.post("/outbox/{id}/cancel")
def cancel(id: Id, back: Back) -> Response:
    with transaction() as db:
        return _back_to(id, back, "cancelled" if take_back(db, id) else "too_late")


@forms.post("/outbox/{id}/again")
def send_again(id: Id, back: Back) -> Response:
    copy = messages.send_again(id)
    if copy is None:
        return _back_to(id, back, "too_late")
    return _back_to(copy, with_query(back, kept=copy), _outcome(copy))


def _outcome(message_id: int) -> str:
    """The notice for a message that has just been let go."""
    deadline = time.monotonic() + PATIENCE
    while True:
        with transaction(one_snapshot=True) as db:
            moving, message = messages.is_moving(db, message_id), messages.find(db, message_id)
        if message is None:  # Its chat was forgotten.
            return "not_sent"
        if message["settled_at"]:
            return {Status.SENT: "sent", Status.UNCERTAIN: "uncertain"}.get(message["status"], "not_sent")
        if not moving or time.monotonic() > deadline:
            return "on_its_way"
        time.sleep(beats.POLL)


def _back_to(message_id: int, back: str, notice: str) -> Response:
    return go_to(back, notice, f"message-{message_id}")
