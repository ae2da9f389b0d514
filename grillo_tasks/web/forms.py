"""Signing in, and the page's buttons. Each answers with a redirect, so a reload repeats nothing."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse

from grillo_tasks.operations import chats, compaction, messages, status
from grillo_tasks.operations.inputs import ChatPath, Name
from grillo_tasks.store.db import transaction
from grillo_tasks.store.tables import Chat
from grillo_tasks.web import access
from grillo_tasks.web.bodies import Id
from grillo_tasks.web.guard import refused_as
from grillo_tasks.web.rendering import link, page

Flag = Annotated[bool, Form()]
Back = Annotated[str, Form(pattern=r"^/[a-z]*(\?[!-~]*)?$")]
"""The page to return to, which can only be one of ours."""

login_router = APIRouter(include_in_schema=False)
router = APIRouter(include_in_schema=False, dependencies=[Depends(access.check_form)])


@login_router.get("/login")
def follow_link(request: Request, token: str | None = None) -> Response:
    return page(request, "login") if token is None else sign_in(request, token)


@login_router.post("/login")
def sign_in(request: Request, token: Annotated[str, Form()] = "") -> Response:
    """Right or wrong, the redirect takes the token out of the address bar."""
    if not access.is_token(token):
        return _to("/login", "wrong_token")
    access.sign_in(request, response := _to("/"))
    return response


@router.post("/logout")
def sign_out() -> Response:
    access.sign_out(response := _to("/login"))
    return response


@router.post("/pause")
def pause(paused: Flag) -> Response:
    status.set_paused(paused)
    return _to("/")


@router.post("/mute")
def mute(path: Annotated[ChatPath, Form()], muted: Flag, back: Back) -> Response:
    with transaction() as db:
        chats.change(db, path, {Chat.muted: muted})
    return _to(back)


@router.post("/outbox/{id}")
def decide(id: Id, approve: Flag, back: Back) -> Response:
    if not messages.decide(id, approve=approve):
        return _to(back, "not_proposed")
    return _to(back, "approved" if approve else "rejected")


@router.post("/compaction/start")
def start_pass(dry_run: Flag) -> Response:
    return _to("/", None if compaction.start(dry_run=dry_run)["started"] else "already_running", "#compaction")


@router.post("/compaction/cancel")
def cancel_pass() -> Response:
    return _to("/", None if compaction.cancel() else "not_running", "#compaction")


@router.post("/restore")
def restore(day: Annotated[date, Form()], chat: Annotated[Name, Form()] = "") -> Response:
    with transaction() as db, refused_as(409):
        compaction.restore_day(db, day, chat or None)
    return _to(link("/memories", chat=chat), "restored")


def _to(target: str, notice: str | None = None, anchor: str = "") -> Response:
    return RedirectResponse(target + (f"{'&' if '?' in target else '?'}notice={notice}" if notice else anchor), 303)
