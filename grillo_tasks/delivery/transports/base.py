"""What delivery asks of a transport, and the three ways a send can fail."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar, Literal

from grillo_tasks.chats.routes import Route


@dataclass(frozen=True)
class Part:
    """One piece of a message, short enough for its platform."""

    path: str
    text: str = field(repr=False)
    key: str
    """The idempotency key: the same on every try of this part, and unique to it."""
    beat_type: str
    created_at: datetime | None = None
    """When the message was written, for a platform that shows it. None: the time of this try."""


Scope = Literal["chat", "platform"]


class SendError(Exception):
    """The message is stored and shown, so it holds no chat text, token or URL."""

    def __init__(self, message: str, *, wait: float | None = None, scope: Scope = "chat") -> None:
        super().__init__(message)
        self.wait = wait
        """Seconds that the platform asked for. The whole fleet then leaves `scope` alone for that long."""
        self.scope = scope


class NotNow(SendError):
    """The part was certainly not taken, and a later try may work."""


class BadSetting(NotNow):
    """The platform takes nothing until the operator mends the setting that the message names."""


class Refused(SendError):
    """The part was certainly not taken, and never will be."""

    def __init__(
        self, message: str, *, chat_closed: bool = False, wait: float | None = None, scope: Scope = "chat"
    ) -> None:
        super().__init__(message, wait=wait, scope=scope)
        self.chat_closed = chat_closed
        """The bot is blocked, or the chat is gone: nothing is sent there until a person writes."""


class Unknown(SendError):
    """The part may or may not have arrived."""


class Transport(ABC):
    route: ClassVar[Route]
    resend_window: float = 0
    """Seconds for which the platform drops a second part with the same key. 0: it takes no key."""

    @abstractmethod
    def split(self, text: str) -> list[str]:
        """The text in pieces that fit the platform, in order. The same text always splits the same way."""

    @abstractmethod
    def send(self, part: Part) -> None:
        """Send one part with one attempt, or raise a SendError."""
