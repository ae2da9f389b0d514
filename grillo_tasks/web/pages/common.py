"""What the tabs share. Each button answers with a redirect, so a reload repeats nothing."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Response
from fastapi.responses import RedirectResponse

from grillo_tasks.web import access
from grillo_tasks.web.rendering import link

ROWS = 50
BUSY, IDLE = 1, 5
"""Seconds between the refreshes of a page on which something is under way, and of one on which something may start."""
OUR_PAGE = r"^/([a-z]+(/[0-9]+)?)?(\?[!-~]*)?$"

Flag = Annotated[bool, Form()]
Typed = Annotated[str, Form()]
Back = Annotated[str, Form(pattern=OUR_PAGE)]
"""The page to return to."""


def page_router() -> APIRouter:
    return APIRouter(include_in_schema=False)


def form_router() -> APIRouter:
    return APIRouter(include_in_schema=False, dependencies=[Depends(access.check_form)])


def go_to(target: str, notice: str | None = None, anchor: str = "") -> Response:
    """`notice` is a key of `wording.NOTICES`. `anchor` is where a browser without scripts should scroll to."""
    return RedirectResponse(with_query(target, notice=notice) + (anchor and f"#{anchor}"), 303)


def with_query(target: str, **more: object) -> str:
    added = link("", **more)
    return target + (added.replace("?", "&") if "?" in target else added)
