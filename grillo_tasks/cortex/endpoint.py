"""One HTTP exchange with the model's endpoint, through the openai package and within a deadline."""

import json
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, ClassVar
from urllib.parse import parse_qsl

import httpx2
import openai

from grillo_tasks.cortex.answer import Answer
from grillo_tasks.cortex.errors import CortexError, Misconfigured, Unavailable, Unusable

MAX_BODY_BYTES = 4 << 20
CONNECT_TIMEOUT = 10
_ROUTE = "/chat/completions"
_THIS_MACHINE = ("all://localhost", "all://127.0.0.1", "all://[::1]")


class Endpoint(openai.OpenAI):
    """Thread-safe. It never retries, and follows no redirect: a prompt goes to the configured URL or nowhere."""

    def __init__(self, url: str, key: str | None, url_setting: str) -> None:
        # Azure's portal gives the whole address of the route, with the version of the API as its query.
        base, _, query = url.partition("?")
        self._query = dict(parse_qsl(query))
        self._url_setting = url_setting
        base = base.rstrip("/").removesuffix(_ROUTE)
        http = httpx2.Client(
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=4),
            mounts=dict.fromkeys(_THIS_MACHINE),  # A proxy from the environment would be handed every prompt.
            event_hooks={"response": [_limit]},
        )
        super().__init__(base_url=base, api_key=key or "unset", admin_api_key="", max_retries=0, http_client=http)
        self._headers: dict[str, Any] = {} if key else {"Authorization": openai.omit}
        if key and "api-version" in self._query:
            self._headers["api-key"] = key

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """The package would add OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS, meant for another host."""
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": self.user_agent}

    def complete(self, request: dict[str, Any], deadline: float) -> Answer:
        """The answer, whatever its status. `deadline` is on the monotonic clock."""
        # Socket timeouts start again with each byte and do not cover DNS, so the caller waits on a thread instead.
        runner = _Runner.take()
        runner.deadline = deadline
        runner.work.put(partial(self._exchange, request, max(deadline - time.monotonic(), 0.001)))
        result: Answer | Exception = _late()
        try:
            result = runner.done.get(timeout=max(deadline - time.monotonic(), 0))
            _Runner.idle.append(runner)
        except Empty:
            runner.work.put(None)
        if isinstance(result, Exception):
            raise _named(result, self._url_setting)
        return result

    def _exchange(self, request: dict[str, Any], seconds: float) -> Answer:
        # `post` skips the typed request transform and the response models of `chat.completions.create`.
        timeout = httpx2.Timeout(seconds, connect=min(seconds, CONNECT_TIMEOUT))
        try:
            response = self.post(
                _ROUTE,
                cast_to=httpx2.Response,
                content=json.dumps(request, ensure_ascii=False, separators=(",", ":")).encode(errors="replace"),
                options={"timeout": timeout, "headers": self._headers, "params": self._query},
            )
        except openai.APIStatusError as refused:
            response = refused.response
        text = response.content.decode("utf-8-sig", "replace")
        with suppress(ValueError, RecursionError):
            return Answer(response.status_code, response.headers, json.loads(text, strict=False))
        return Answer(response.status_code, response.headers, text)


class _Runner(threading.Thread):
    """Kept for the next call, since a new thread costs almost as much as the request. A late one is let go.

    A ThreadPoolExecutor would hold up the process's exit for a call that nobody waits for.
    """

    idle: ClassVar[list[_Runner]] = []

    def __init__(self) -> None:
        super().__init__(name="cortex", daemon=True)
        self.work: SimpleQueue[Callable[[], Answer] | None] = SimpleQueue()
        self.done: SimpleQueue[Answer | Exception] = SimpleQueue()
        self.deadline = 0.0

    @classmethod
    def take(cls) -> _Runner:
        with suppress(IndexError):
            if (runner := cls.idle.pop()).is_alive():  # No thread survives a fork.
                return runner
        runner = cls()
        runner.start()
        return runner

    def run(self) -> None:
        while exchange := self.work.get():
            try:
                self.done.put(exchange())
            except Exception as error:
                self.done.put(error)


class _Limited(httpx2.SyncByteStream):
    """Hangs up on a body that outlasts the deadline or has no end, which also stops the model's work."""

    def __init__(self, stream: httpx2.SyncByteStream, deadline: float) -> None:
        self.stream, self.deadline = stream, deadline

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self.stream:
            size += len(chunk)
            if size > MAX_BODY_BYTES:
                raise Unusable(f"the model's answer is larger than {MAX_BODY_BYTES >> 20} MB")
            if time.monotonic() > self.deadline:
                raise _late()
            yield chunk

    def close(self) -> None:
        self.stream.close()


def _limit(response: httpx2.Response) -> None:
    thread = threading.current_thread()
    if isinstance(thread, _Runner) and isinstance(response.stream, httpx2.SyncByteStream):
        response.stream = _Limited(response.stream, thread.deadline)


def _late() -> Unavailable:
    return Unavailable("the model gave no answer in time (see GRILLO_CORTEX_TIMEOUT)", asked=True)


def _named(error: Exception, url_setting: str) -> CortexError:
    """A new error with no cause: the library's own can quote the URL, a header or the body."""
    cause = error.__cause__ if isinstance(error, openai.APIConnectionError) and error.__cause__ else error
    if isinstance(cause, CortexError):
        return cause
    if isinstance(cause, httpx2.ConnectError) and re.search(
        "CERTIFICATE_VERIFY|WRONG_VERSION|RECORD_LAYER", str(cause)
    ):
        return Misconfigured(f"{url_setting}: the server speaks no TLS, or its certificate is not trusted")
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return Unavailable(f"cannot connect to the model at {url_setting}")
    if isinstance(cause, httpx2.TimeoutException):
        return _late()
    return Unavailable(f"the connection to the model broke ({type(cause).__name__})", asked=True)
