"""The part that all the local platforms share."""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from .faults import Reply, ServerError, TakeAndDrop, TakeAndHang


@dataclass
class Message:
    path: str
    text: str
    key: str | None = None
    pings: list[str] = field(default_factory=list)
    payload: dict = field(default_factory=dict)


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]
    body: bytes

    @property
    def json(self):
        return json.loads(self.body) if self.headers.get("content-type") == "application/json" else {}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        platform = self.server.platform
        length = int(self.headers.get("content-length", 0))
        body = self.rfile.read(length)
        if len(body) < length:  # The client died mid-request.
            self.close_connection = True
            return
        request = Request(self.command, self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        platform.requests.append(request)
        reply = platform.intercept(request) if platform.intercept else None
        reply = reply or platform.answer(request)
        if not isinstance(reply, Reply):
            self.close_connection = True
            return
        chunks = json.dumps(reply.body).encode() if isinstance(reply.body, dict | list) else reply.body
        self.send_response_only(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, str(value))
        if isinstance(chunks, bytes):
            self.send_header("Content-Length", str(len(chunks)))
            chunks = [chunks]
        self.end_headers()
        if self.command == "HEAD":
            return
        for chunk in chunks:
            self.wfile.write(chunk)

    do_HEAD = do_GET = do_POST = do_PUT = serve

    def handle(self):
        with suppress(ConnectionError):
            if self.rfile.peek(1)[:1].isalpha():  # Hang up on a TLS greeting, which may hold no line end.
                super().handle()


class Listener(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 256

    def run(self, stopping):
        with self:
            while not stopping.is_set():
                self.handle_request()


class Server:
    """`messages` is what people would see; `requests` is all that came, refused or not.

    `script(message)` runs on the request's thread for each valid message, a resend included, and may return a Fault.
    `intercept(request)` runs first for any request, and may return a Reply or TakeAndDrop in the platform's place.
    """

    def __init__(self):
        self.port = 0
        self._lock = threading.Lock()
        self._thread = None
        self._hung = []
        self.reset()

    def reset(self):
        self._release()
        self.messages, self.requests, self._keys = [], [], set()
        self.script = self.intercept = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        if self._thread:
            return
        listener = Listener(("127.0.0.1", self.port), Handler)
        listener.platform, self.port = self, listener.server_address[1]
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=listener.run, args=[self._stopping], daemon=True)
        self._thread.start()

    def stop(self):
        if not self._thread:
            return
        self._stopping.set()
        with suppress(OSError):  # Wakes the listener, unless another caller just did.
            socket.create_connection(("127.0.0.1", self.port)).close()
        self._thread.join()
        self._thread = None
        self._release()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def _release(self):
        while self._hung:
            self._hung.pop().set()

    def answer(self, request):
        raise NotImplementedError

    def word(self, fault):
        """The platform's own answer for a RateLimit, BadRequest, Blocked or Moved."""
        raise NotImplementedError

    def take(self, message, receipt):
        fault = self.script(message) if self.script else None
        if fault is None or fault.take:
            with self._lock:
                if message.key is None or message.key not in self._keys:
                    self._keys.add(message.key)
                    self.messages.append(message)
        match fault:
            case None:
                return receipt
            case TakeAndHang():
                self._hung.append(fault.event)
                fault.taken.set()
                fault.event.wait()
                return fault
            case TakeAndDrop() | Reply():
                return fault
            case ServerError():
                return Reply(500, b"<html>Internal Server Error</html>")
        return self.word(fault)
