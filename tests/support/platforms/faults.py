"""What a script may return. Each server words a fault as its platform would."""

import threading
from dataclasses import dataclass, field


class Fault:
    take = False
    """Whether people see the message all the same."""


@dataclass
class RateLimit(Fault):
    """Matrix and the webhook limit the whole platform, whatever `platform` says."""

    seconds: float
    platform: bool = False


class BadRequest(Fault):
    pass


class Blocked(Fault):
    pass


@dataclass
class Moved(Fault):
    """Telegram only."""

    new_id: int


@dataclass
class ServerError(Fault):
    take: bool = False


class TakeAndDrop(Fault):
    """Keeps the message, and closes without an answer."""

    take = True


@dataclass
class TakeAndHang(Fault):
    """Keeps the message and sets `taken`. Closes without an answer once `event` is set, or the server stops."""

    event: threading.Event = field(default_factory=threading.Event)
    taken: threading.Event = field(default_factory=threading.Event)
    take = True


@dataclass
class Reply(Fault):
    """This very answer. The body is JSON, bytes, or an iterator of bytes."""

    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)
    take: bool = False
