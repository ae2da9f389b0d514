"""Signing in and out."""

import re
from typing import Annotated

from fastapi import Form, Request, Response

from grillo_tasks.web import access
from grillo_tasks.web.pages.common import OUR_PAGE, form_router, go_to, page_router
from grillo_tasks.web.rendering import link, page

router, forms = page_router(), form_router()


@router.get("/login")
def follow_link(request: Request, token: str | None = None, next: str = "") -> Response:
    return page(request, "login", csrf="") if token is None else sign_in(request, token, next)


@router.post("/login")
def sign_in(request: Request, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "") -> Response:
    """Right or wrong, the redirect takes the token out of the address bar."""
    asked = next if re.fullmatch(OUR_PAGE, next) else None
    if not access.is_token(token):
        return go_to(link("/login", next=asked), "wrong_token")
    access.sign_in(request, response := go_to(asked or "/"))
    return response


@forms.post("/logout")
def sign_out(request: Request) -> Response:
    access.sign_out(request, response := go_to("/login"))
    return response
