"""One HTTP request, with a deadline, that knows whether it was written and leaks nothing."""

import json
import logging
import socket
import threading
import time
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import httpx2

CONNECT_SECONDS = 5
MAX_BODY_BYTES = 2**20

_private = ContextVar("private", default=False)


@dataclass(repr=False)
class Answer:
    status: int = 0
    """0: none came."""
    headers: dict[str, str] = field(default_factory=dict)
    body: dict[str, Any] = field(default_factory=dict)
    """Empty unless a whole JSON object came."""
    written: bool = False
    """Some of the request may have left this machine."""
    failure: str = ""
    """The class of the exception, if any. Its message can quote the URL or the answer, so it is dropped."""


def request(method: str, url: str, headers: dict[str, str], content: bytes | None, deadline: float) -> Answer:
    """Never raises, retries or follows a redirect. `deadline` is on the monotonic clock."""
    answer = Answer()
    with ExitStack() as cleanup:
        cleanup.callback(_private.reset, _private.set(True))

        def trace(event: str, info: dict[str, Any]) -> None:
            if event.endswith("connect_tcp.complete"):
                # The client's timeouts are for each read, so a trickle would outlast them. TLS takes over the
                # original socket; a duplicate can still hang up.
                line = cleanup.enter_context(info["return_value"].get_extra_info("socket").dup())
                timer = threading.Timer(deadline - time.monotonic(), _hang_up, [line])
                timer.daemon = True
                timer.start()
                cleanup.callback(timer.cancel)
            elif event.endswith("send_request_headers.started") and info["request"].method != b"CONNECT":
                if time.monotonic() >= deadline:
                    raise TimeoutError
                answer.written = True

        try:
            with _client().stream(method, url, headers=headers, content=content, extensions={"trace": trace}) as reply:
                answer.status, answer.headers = reply.status_code, dict(reply.headers)
                answer.body = _json_object(reply)
        except Exception as error:
            answer.failure = "timeout" if time.monotonic() >= deadline else type(error).__name__
    return answer


def _hang_up(line: socket.socket) -> None:
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


def _json_object(reply: httpx2.Response) -> dict[str, Any]:
    raw = bytearray()
    for chunk in reply.iter_bytes():
        raw += chunk
        if len(raw) > MAX_BODY_BYTES:
            return {}
    body = json.loads(raw)
    return body if isinstance(body, dict) else {}


@cache
def _client() -> httpx2.Client:
    # These log URLs and headers, and Telegram's token is part of its URL.
    for name in ("httpx2", "httpcore2.connection", "httpcore2.http11", "httpcore2.proxy", "httpcore2.socks"):
        logging.getLogger(name).addFilter(lambda _: not _private.get())
    # A connection for each request: a kept one can die unseen, and a write to it looks like a lost answer.
    return httpx2.Client(
        headers={"Connection": "close", "Content-Type": "application/json"},
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
    )
