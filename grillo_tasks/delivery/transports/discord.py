"""Discord's HTTP API."""

import re
from hashlib import sha256
from typing import Any

from grillo_tasks.chats.routes import DISCORD
from grillo_tasks.delivery.transports.base import NotNow, Part, Refused, SendError
from grillo_tasks.delivery.transports.discord_markdown import escape
from grillo_tasks.delivery.transports.platform import USUAL_WAIT, Platform, opaque
from grillo_tasks.delivery.transports.split import utf16_length
from grillo_tasks.delivery.transports.wire import Answer

NONCE_LENGTH = 25
PASSING = {40003: "the bot is opening DMs too fast", 40004: "sending is turned off for now"}
CLOSED = {
    10003: "the channel is gone",
    10004: "the server is gone",
    10013: "the user is gone",
    50001: "the bot has no access to the channel",
    50007: "the user takes no messages from the bot",
    50008: "the channel takes no text",
    50013: "the bot may not write there",
    50033: "the user cannot be written to",
    50083: "the thread is archived",
    50278: "the user shares no server with the bot",
    160005: "the thread is locked",
}


class Discord(Platform):
    name = "Discord"
    route = DISCORD
    secret_key = "discord_token"
    url_key = "discord_api_url"
    limit = 2000
    size = staticmethod(lambda text: utf16_length(escape(text)))
    resend_window = 90  # A nonce is promised to hold for "the past few minutes": two, at the least.

    def deliver(self, part: Part, address: re.Match[str], deadline: float) -> None:
        channel = address[2] or self._id_of("POST", "/users/@me/channels", {"recipient_id": address[1]}, deadline)
        message = {
            "content": escape(part.text),
            "allowed_mentions": {"parse": []},
            "nonce": sha256(part.key.encode()).hexdigest()[:NONCE_LENGTH],
            "enforce_nonce": True,
        }
        self._id_of("POST", f"/channels/{opaque(channel)}/messages", message, deadline, sending=True)

    def probe(self, deadline: float) -> None:
        self._id_of("GET", "/users/@me", None, deadline)

    def _id_of(self, method: str, route: str, body: Any, deadline: float, *, sending: bool = False) -> str:
        # Discord's front end turns away a client that does not name itself in this form.
        headers = {"Authorization": f"Bot {self.secret}", "User-Agent": "DiscordBot (grillo-tasks, 1)"}
        answer = self.call(method, route, body, deadline, headers)
        if 200 <= answer.status < 300 and answer.body.get("id"):
            return str(answer.body["id"])
        raise self._send_error(answer, sending)

    def _send_error(self, answer: Answer, sending: bool) -> SendError:
        if answer.status == 429:
            # A 429 with no body comes from the front end, and bars every route.
            everywhere = not answer.body or answer.body.get("global") or "x-ratelimit-global" in answer.headers
            return self.slow_down(answer, answer.body.get("retry_after"), "platform" if everywhere else "chat")
        code = answer.body.get("code")
        if not (400 <= answer.status < 500 and isinstance(code, int) and code):
            return self.error(answer, sending=sending)
        if code in CLOSED:
            return Refused(f"Discord: {CLOSED[code]} (code {code})", chat_closed=True)
        if code in PASSING:
            return NotNow(f"Discord: {PASSING[code]} (code {code})", wait=USUAL_WAIT, scope="platform")
        return self.error(answer, sending=sending, detail=f" (code {code})")
