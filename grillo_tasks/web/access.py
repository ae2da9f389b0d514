"""Who may ask: the token, and the signed session that a browser gets for it."""

import secrets
from hashlib import sha256
from typing import Annotated

from fastapi import Form, HTTPException, Request, Response
from itsdangerous import BadData, URLSafeTimedSerializer

from grillo_tasks.settings import GrilloError, settings
from grillo_tasks.store import state
from grillo_tasks.store.db import transaction
from grillo_tasks.store.state import Key

SESSION_SECONDS = 7 * 86400


def token() -> str:
    if (secret := settings().api_token) is None:
        raise GrilloError("GRILLO_API_TOKEN: not set. Set it to a long random string, as `openssl rand -hex 32` gives")
    return secret.get_secret_value()


def is_token(given: str) -> bool:
    return _same(given.strip(), token())


def has_bearer(request: Request) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and is_token(given)


def session(request: Request) -> str | None:
    """The session's random key, which its forms must also carry. Any web process can check it."""
    try:
        return str(_signer().loads(request.cookies.get(_cookie(), ""), max_age=SESSION_SECONDS))
    except BadData:
        return None


def is_signed_in(request: Request) -> bool:
    """Whether it has a session that was not signed out of. This asks Postgres."""
    if not (key := session(request)):
        return False
    with transaction() as db:
        return key not in (state.get(db, Key.ENDED_SESSIONS) or {})


def sign_in(request: Request, response: Response) -> None:
    response.set_cookie(
        _cookie(),
        _signer().dumps(secrets.token_urlsafe(24)),
        max_age=SESSION_SECONDS,
        httponly=True,
        samesite="lax",  # With "strict", the link would not sign in when it is followed from another site.
        secure=request.headers.get("x-forwarded-proto", request.url.scheme) == "https",
    )


def sign_out(request: Request, response: Response) -> None:
    """End the session for every copy of its cookie. Its key is remembered until the cookie would have expired."""
    with transaction() as db:
        db.lock("sessions")
        now, ended = db.now.timestamp(), state.get(db, Key.ENDED_SESSIONS) or {}
        recent = {key: at for key, at in ended.items() if now - at <= SESSION_SECONDS}
        state.put(db, Key.ENDED_SESSIONS, recent | {session(request): now})
    response.delete_cookie(_cookie())


def check_form(request: Request, csrf: Annotated[str, Form()] = "") -> None:
    """SameSite is not enough: to a browser, every port of localhost is the same site."""
    key = session(request)
    if not (key and _same(csrf, key)) or request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise HTTPException(403, "This form is from another site or an earlier session. Reload the page and try again")


def _cookie() -> str:
    return f"grillo_session_{settings().web_port}"  # The ports of a host share their cookies.


def _signer() -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(token(), salt="grillo-session", signer_kwargs={"digest_method": sha256})


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
