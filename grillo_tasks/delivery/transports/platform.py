"""What the platforms share: above all, what an answer says about whether a part was taken."""

import json
import re
import time
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar
from urllib.parse import quote

from pydantic import SecretStr

from grillo_tasks import waits
from grillo_tasks.delivery.transports import wire
from grillo_tasks.delivery.transports.base import (
    BadSetting,
    NotNow,
    Part,
    Refused,
    Scope,
    SendError,
    Transport,
    Unknown,
)
from grillo_tasks.delivery.transports.split import split, utf16_length
from grillo_tasks.delivery.transports.wire import Answer
from grillo_tasks.settings import settings

SEND_SECONDS = 20.0
"""For all the requests of one send."""
USUAL_WAIT = 30.0
"""Seconds to hold off after a 429 that names none."""


class Platform(Transport):
    """A transport over HTTP. Errors are worded here and never quote the platform, which may quote the request."""

    name: ClassVar[str]
    url_key: ClassVar[str]
    secret_key: ClassVar[str]
    limit: ClassVar[int]
    size: Callable[[str], int] = staticmethod(utf16_length)

    @abstractmethod
    def deliver(self, part: Part, address: re.Match[str], deadline: float) -> None: ...

    @abstractmethod
    def probe(self, deadline: float) -> None:
        """Raise a SendError unless the platform knows the bot."""

    def split(self, text: str) -> list[str]:
        return split(text, self.limit, self.size)

    def send(self, part: Part) -> None:
        prefix, _, rest = part.path.partition("/")
        address = self.route.address.fullmatch(rest)
        if prefix not in self.route.prefixes or not address:
            raise Refused(f"not the path of a {self.name} chat")
        self.deliver(part, address, time.monotonic() + SEND_SECONDS)

    def fault(self) -> str | None:
        try:
            self.probe(time.monotonic() + SEND_SECONDS)
        except SendError as error:
            return str(error) if isinstance(error, BadSetting | Refused) else f"{error}; try again later"
        return None

    @property
    def secret(self) -> str:
        return _setting(self.secret_key)

    @property
    def check_url(self) -> str:
        return f"check GRILLO_{self.url_key.upper()}"

    def call(self, method: str, route: str, body: Any, deadline: float, headers: dict[str, str]) -> Answer:
        content = body if body is None or isinstance(body, bytes) else as_json(body)
        return wire.request(method, _setting(self.url_key) + route, headers, content, deadline)

    def error(self, answer: Answer, *, sending: bool = True, detail: str = "") -> SendError:
        """What an unwanted answer means on any platform. `sending`: the request carried the part."""
        status = answer.status
        doubt = Unknown if sending and answer.written else NotNow
        if not status:
            if answer.written:
                return doubt(f"{self.name} gave no answer ({answer.failure})")
            return NotNow(f"{self.name} cannot be reached ({answer.failure}); {self.check_url} and the network")
        said = f"{self.name} answered {status}{detail}"
        if status == 429:
            return self.slow_down(answer, None, "platform")
        if status == 401:
            return BadSetting(f"{said}: set GRILLO_{self.secret_key.upper()} to a value that it accepts")
        # 302 and 303 are left out: a server may answer so after it has done the work.
        if status in (301, 307, 308, 404, 405):
            return Refused(f"{said}; {self.check_url}")
        if status in (408, 421, 425):
            return NotNow(said)
        if 400 <= status < 500:
            return Refused(said)
        if status >= 500:
            return doubt(said, wait=waits.retry_after(answer.headers), scope="platform")
        return doubt(f"{said}, which is no receipt; {self.check_url}")

    def slow_down(self, answer: Answer, seconds: object, scope: Scope) -> NotNow:
        """For a 429. `seconds` is the body's figure, which is finer than the header's."""
        wait = waits.seconds(seconds) or waits.retry_after(answer.headers) or USUAL_WAIT
        return NotNow(f"{self.name} asks for a pause of {wait:g} s", wait=wait, scope=scope)


def as_json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def opaque(text: str) -> str:
    """Text as one segment of a URL or one field of a signature. Dots would mean something in both."""
    return quote(text, safe="").replace(".", "%2E")


def _setting(key: str) -> str:
    value = getattr(settings(), key)
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)
