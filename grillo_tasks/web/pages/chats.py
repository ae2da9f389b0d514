"""The list of chats, and one chat."""

from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Form, HTTPException, Query, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.responses import JSONResponse
from pydantic import ValidationError

from grillo_tasks.chats import records
from grillo_tasks.chats.catch_up import catch_up
from grillo_tasks.chats.forget import forget
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.chats.review import review
from grillo_tasks.operations import chats, notes
from grillo_tasks.operations.browsing import chat as one
from grillo_tasks.operations.browsing import outbox, people
from grillo_tasks.operations.export import export
from grillo_tasks.operations.inputs import ChatPath, Name, fault
from grillo_tasks.store import host
from grillo_tasks.store.db import transaction
from grillo_tasks.store.tables import Chat
from grillo_tasks.web import chart
from grillo_tasks.web.bodies import ChatChange, Id, Limit
from grillo_tasks.web.pages.common import IDLE, ROWS, Back, Flag, Typed, form_router, go_to, page_router
from grillo_tasks.web.pages.outbox import refresh_for
from grillo_tasks.web.rendering import link, page

MESSAGES = 5
MOST_LINES = 1000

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
def one_chat(
    request: Request, path: ChatPath, lines: Limit = chats.SHOWN_LINES, kept: Annotated[tuple[Id, ...], Query()] = ()
) -> Response:
    catch_up()
    key = chat_key(path)
    with transaction(one_snapshot=True) as db:
        if not one.exists(db, key):
            return page(request, "no_chat", code=404, asked=path)
        messages, _ = outbox.listed(db, outbox.Wanted(path=key, kept=kept), None, MESSAGES)
        chat = chats.why(db, key, lines)
        zone = ZoneInfo(chat["timezone"]) if chat["timezone"] else host.of(db).zone
        return page(
            request,
            "chat",
            db,
            chat=chat,
            notes=notes.listed(db, key),
            follow_ups={due.note_id: due.due_at for due in notes.coming(db, chat=key)},
            record=records.find(db, key),
            more_lines=len(chat["lines"]) >= lines and lines < MOST_LINES and min(5 * lines, MOST_LINES),
            chat_zone=zone,
            hours=chart.usual_hours(chat, db.now.astimezone(zone)),
            attempts=one.last_attempts(db, key),
            messages=messages,
            names=people.names(db, [key]),
            refresh=refresh_for(db, messages) or IDLE,
        )


@router.get("/chat/export")
def export_chat(path: ChatPath) -> Response:
    with transaction(one_snapshot=True) as db:
        everything = jsonable_encoder(export(db, path))
    return JSONResponse(everything, headers={"Content-Disposition": 'attachment; filename="grillo-chat.json"'})


@forms.post("/mute")
def mute(path: Annotated[ChatPath, Form()], muted: Flag, back: Back) -> Response:
    with transaction() as db:
        chats.change(db, path, {Chat.muted: muted})
    return go_to(back, anchor=f"chat-{path}")


@forms.post("/chat/settings")
def change_settings(
    path: Annotated[ChatPath, Form()], timezone: Typed = "", bot_name: Typed = "", persona: Typed = ""
) -> Response:
    """An empty field clears its setting."""
    typed = {"timezone": timezone, "bot_name": bot_name, "persona": persona}
    try:
        change = ChatChange.model_validate({name: value.strip() or None for name, value in typed.items()})
    except ValidationError as invalid:
        raise HTTPException(400, fault(invalid)) from None
    with transaction() as db:
        chats.change(db, path, {getattr(Chat, name): getattr(change, name) for name in typed})
    return go_to(link("/chat", path=path), "saved", "settings")


@forms.post("/chat/forget")
def forget_chat(path: Annotated[ChatPath, Form()], sure: Flag = False) -> Response:
    if not sure:
        raise HTTPException(400, "Tick the box to forget this chat")
    with transaction() as db:
        forget(db, path)
    return go_to(link("/chat", path=path), "forgotten")
