"""What every request passes before its route: the token, the body's limit, and errors that quote nothing."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from fastapi import Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from kombu.exceptions import OperationalError as BrokerError
from redis import RedisError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from grillo_tasks.logs import describe
from grillo_tasks.settings import GrilloError
from grillo_tasks.store.db import OUTAGES
from grillo_tasks.web import access, rendering

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 16 * 2**20
MAX_FORM_BYTES = 256 * 2**10
"""Room for the longest persona, with every byte escaped."""

_OPEN = ("/healthz", "/readyz", "/login")
_FOR_PROGRAMS = ("/api/", "/metrics", "/healthz", "/readyz")
_HEADERS = {
    "Content-Security-Policy": rendering.POLICY,
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if scope["path"].startswith("/api/"):  # `curl -d` calls its body a form.
            MutableHeaders(scope=scope)["content-type"] = "application/json"
        request = Request(scope)

        async def answer(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            app = await _turned_away(request) or self.app
            await app(scope, _limited(request, receive) if app is self.app else receive, answer)
        except ClientDisconnect:
            pass
        except Exception as error:  # It ends here: the server would log its message, which can quote a row or a URL.
            await refusal(request, *_explained(error))(scope, receive, answer)


def refusal(request: Request, status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    if request.scope["path"].startswith((*_FOR_PROGRAMS, "/openapi.json")):
        return JSONResponse({"detail": detail}, status, headers)
    return rendering.page(request, "error", code=status, detail=detail)


@contextmanager
def refused_as(status: int) -> Iterator[None]:
    """In this block, a GrilloError is about what was asked, and no outage."""
    try:
        yield
    except GrilloError as error:
        raise HTTPException(status, str(error)) from None


async def _turned_away(request: Request) -> Response | None:
    path = request.scope["path"]
    if path in _OPEN or access.has_bearer(request):
        return None
    if not path.startswith(_FOR_PROGRAMS):
        if await run_in_threadpool(access.is_signed_in, request):
            return None
        if "text/html" in request.headers.get("accept", ""):
            asked = rendering.address(request) if request.method == "GET" else "/"
            return RedirectResponse(rendering.link("/login", next=asked != "/" and asked), 303)
    detail = "Authorization: send `Bearer` and the value of GRILLO_API_TOKEN"
    return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})


def _limited(request: Request, receive: Receive) -> Receive:
    limit = MAX_BODY_BYTES if request.scope["path"].startswith("/api/") else MAX_FORM_BYTES
    read = 0

    def check(size: int) -> None:
        if size > limit:
            raise HTTPException(413, f"body: larger than {limit:,} bytes")

    async def counting() -> Message:
        nonlocal read
        message = await receive()
        check(read := read + len(message.get("body", b"")))
        return message

    check(int(request.headers.get("content-length", 0)))
    return counting


def _explained(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, GrilloError):
        return 503, str(error)
    log.error("A request failed: %s", describe(error))
    if isinstance(error, OUTAGES):
        return 503, "Postgres does not answer, or is busy"
    if isinstance(error, RedisError | BrokerError):
        return 503, "Redis does not answer"
    return 500, f"Grillo failed: {describe(error)}"
