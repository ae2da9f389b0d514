"""A real OpenAI-compatible HTTP server on loopback, whose answers a test scripts."""

import json
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Any, Self


@dataclass(frozen=True)
class Call:
    """One request for a chat completion."""

    body: dict[str, Any]
    headers: dict[str, str] = field(default_factory=dict)
    """With lower-case names."""
    target: str = "/v1/chat/completions"

    @property
    def system(self) -> str:
        return self._text("system")

    @property
    def user(self) -> str:
        return self._text("user")

    @property
    def prompt(self) -> str:
        return "\n\n".join(message["content"] for message in self.body["messages"])

    @property
    def turns(self) -> list[tuple[str, str]]:
        return [(turn["role"], turn["content"]) for turn in self.body["messages"] if turn["role"] != "system"]

    @property
    def schema(self) -> dict[str, Any]:
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema", {})

    @property
    def keys(self) -> list[str]:
        return list(self.schema.get("properties", ()))

    def _text(self, role: str) -> str:
        return "\n\n".join(message["content"] for message in self.body["messages"] if message["role"] == role)


@dataclass(frozen=True)
class Response:
    """Any answer but a plain completion.

    With a `finish_reason`, `body` is the content of a completion that ends so. Without, it is the whole HTTP body:
    a dict as JSON, text or bytes as they are, an iterator of bytes chunk by chunk, and None as a usual error body.
    """

    status: int = 200
    body: Any = None
    headers: Mapping[str, str] = field(default_factory=dict)
    finish_reason: str | None = None


def plausible(call: Call) -> dict[str, Any] | str:
    """The default script: a value of the right type for each key of the schema, or a line of text."""
    if not call.schema:
        return "How did it go?"
    values = {"string": "How did it go?", "array": [], "number": 1, "integer": 1, "boolean": False}
    return {key: values.get(kind.get("type")) for key, kind in call.schema.get("properties", {}).items()}


class ScriptedModel:
    """`script` runs on the request's own thread, so it may block. If it raises, the call gets a 500."""

    name = "scripted"
    root = "/v1"

    def __init__(self, script: Callable[[Call], Any] = plausible) -> None:
        self.script = self._first_script = script
        self.calls: list[Call] = []
        self.peak = 0
        """The most calls that were in flight at once."""
        self.port = 0
        self._in_flight = 0
        self._lock = threading.Lock()
        self._server: _Server | None = None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}{self.root}"

    def start(self) -> None:
        if self._server is None:
            self._server = _Server(self)
            self.port = self._server.server_address[1]

    def stop(self) -> None:
        """Play an outage: drop every open connection and refuse new ones, until `start`."""
        server, self._server = self._server, None
        if server:
            server.stop()

    def reset(self) -> None:
        """Up, with the first script and no calls."""
        with self._lock:
            self.script, self.peak = self._first_script, 0
            self.calls.clear()
        self.start()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def answer(self, call: Call) -> Response:
        with self._lock:
            self.calls.append(call)
            self._in_flight += 1
            self.peak = max(self.peak, self._in_flight)
        try:
            answer = self.script(call)
        except Exception:
            sys.excepthook(*sys.exc_info())
            answer = Response(500)
        finally:
            with self._lock:
                self._in_flight -= 1
        if not isinstance(answer, Response):
            answer = Response(body=answer, finish_reason="stop")
        if answer.finish_reason is None:
            return answer
        content = answer.body if isinstance(answer.body, str | None) else json.dumps(answer.body, ensure_ascii=False)
        # Three bytes a token: a client that checks the count must not take it for a prompt that was cut.
        asked, written = (-(-len(text.encode(errors="replace")) // 3) for text in (call.prompt, content or ""))
        choice = {"index": 0, "message": {"role": "assistant", "content": content}}
        completion = {
            "id": "scripted",
            "object": "chat.completion",
            "created": 0,
            "model": call.body.get("model"),
            "choices": [choice | {"finish_reason": answer.finish_reason}],
            "usage": {"prompt_tokens": asked, "completion_tokens": written, "total_tokens": asked + written},
        }
        return Response(answer.status, completion, answer.headers)


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, model: ScriptedModel) -> None:
        super().__init__(("127.0.0.1", model.port), _Handler)
        self.model = model
        self._open: set[socket.socket] = set()
        self._stopping = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        while not self._stopping:
            self.handle_request()

    def process_request(self, request, client_address):
        self._open.add(request)
        super().process_request(request, client_address)

    def shutdown_request(self, request):
        self._open.discard(request)
        super().shutdown_request(request)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)

    def stop(self) -> None:
        self._stopping = True
        with suppress(OSError):
            socket.create_connection(self.server_address).close()  # Wakes the accepting thread.
        self._thread.join()
        self.server_close()
        for connection in list(self._open):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(StreamRequestHandler):
    """HTTP/1.1 by hand: http.server's header parser would cost a benchmark more than the rest of the call."""

    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        model = self.server.model
        while request := self.rfile.readline().split()[:2]:
            headers = {}
            while line := self.rfile.readline().strip():
                name, _, value = line.decode("latin-1").partition(":")
                headers[name.lower()] = value.strip()
            length = int(headers.get("content-length", 0))
            body = self.rfile.read(length)
            if len(body) < length:
                return
            if request[0] == b"POST" and request[1].decode().partition("?")[0] == f"{model.root}/chat/completions":
                self._send(model.answer(Call(json.loads(body), headers, request[1].decode())))
            else:
                self._send(Response(404, "404 page not found"))

    def _send(self, response: Response) -> None:
        body, phrase = response.body, next((s.phrase for s in HTTPStatus if s == response.status), "Unknown")
        if body is None:
            body = {"error": {"message": phrase}}
        headers = {"Content-Type": "application/json", **response.headers}
        head = f"HTTP/1.1 {response.status} {phrase}\r\n" + "".join(f"{k}: {v}\r\n" for k, v in headers.items())
        if isinstance(body, Iterator):
            self.wfile.write(f"{head}Transfer-Encoding: chunked\r\n\r\n".encode())
            for chunk in body:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")
            return
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.wfile.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
