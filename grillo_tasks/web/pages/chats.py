"""The list of chats, and one chat."""

from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Form, Query, Request, Response

from grillo_tasks.chats.catch_up import catch_up
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.chats.review import review
from grillo_tasks.operations import chats
from grillo_tasks.operations.browsing import chat as one
from grillo_tasks.operations.browsing import outbox, people
from grillo_tasks.operations.inputs import ChatPath, Name
from grillo_tasks.store import host
from grillo_tasks.store.db import transaction
from grillo_tasks.store.tables import Chat
from grillo_tasks.web import chart
from grillo_tasks.web.bodies import Id
from grillo_tasks.web.pages.common import IDLE, ROWS, Back, Flag, form_router, go_to, page_router
from grillo_tasks.web.pages.outbox import refresh_for
from grillo_tasks.web.rendering import page

MESSAGES = 5

router, forms = page_router(), form_router()


@router.get("/chats")
def chat_list(
    request: Request, q: Name = "", verdict: Name = "", start: Id = 0, kept: Annotated[tuple[Name, ...], Query()] = ()
) -> Response:
    review()
    with transaction(one_snapshot=True) as db:
        found, verdicts = people.directory(db, q, verdict, kept, start, ROWS)
        names = people.names(db, (chat["interface_path"] for chat in found.items))
        return page(request, "chats", db, chats=found, verdicts=verdicts, names=names)


@router.get("/chat")
def one_chat(request: Request, path: ChatPath, kept: Annotated[tuple[Id, ...], Query()] = ()) -> Response:
    catch_up()
    key = chat_key(path)
    with transaction(one_snapshot=True) as db:
        if not one.exists(db, key):
            return page(request, "no_chat", code=404, asked=path)
        messages, _ = outbox.listed(db, outbox.Wanted(path=key, kept=kept), None, MESSAGES)
        chat = chats.why(db, key)
        zone = ZoneInfo(chat["timezone"]) if chat["timezone"] else host.of(db).zone
        return page(
            request,
            "chat",
            db,
            chat=chat,
            chat_zone=zone,
            hours=chart.usual_hours(chat, db.now.astimezone(zone)),
            attempts=one.last_attempts(db, key),
            messages=messages,
            names=people.names(db, [key]),
            refresh=refresh_for(db, messages) or IDLE,
        )


@forms.post("/mute")
def mute(path: Annotated[ChatPath, Form()], muted: Flag, back: Back) -> Response:
    with transaction() as db:
        chats.change(db, path, {Chat.muted: muted})
    return go_to(back, anchor=f"chat-{path}")
