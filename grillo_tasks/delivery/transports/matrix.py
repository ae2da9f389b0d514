"""The Matrix client-server API, for rooms without end-to-end encryption."""

import re
from typing import Any

from grillo_tasks.chats.routes import MATRIX
from grillo_tasks.delivery.transports.base import Part, Refused, SendError
from grillo_tasks.delivery.transports.platform import Platform, as_json, opaque
from grillo_tasks.delivery.transports.wire import Answer


class Matrix(Platform):
    name = "Matrix"
    route = MATRIX
    secret_key = "matrix_token"
    url_key = "matrix_api_url"
    limit = 60_000  # A whole event may have 65,536 bytes of JSON, with its ids, hashes and signatures.
    size = staticmethod(lambda text: len(as_json(text)))
    resend_window = 600  # The specification sets no time. Synapse keeps a transaction id for 30 minutes or more.

    def deliver(self, part: Part, address: re.Match[str], deadline: float) -> None:
        room, thread = f"/rooms/{opaque(address[1])}", address[2]
        self._refuse_encrypted(room, deadline)
        # An empty m.mentions turns off the push rules that look for @room and names in the body.
        event: dict[str, Any] = {"msgtype": "m.text", "body": part.text, "m.mentions": {}}
        if thread:
            event["m.relates_to"] = {
                "rel_type": "m.thread",
                "event_id": thread,
                "is_falling_back": True,
                "m.in_reply_to": {"event_id": thread},
            }
        answer = self._ask("PUT", f"{room}/send/m.room.message/{opaque(part.key)}", event, deadline)
        if thread and answer.status == 400 and answer.body.get("errcode") == "M_UNKNOWN":
            raise Refused("Matrix: the thread's first event is unknown, or cannot start a thread", chat_closed=True)
        if answer.status != 200 or not answer.body.get("event_id"):
            raise self._send_error(answer, sending=True)

    def probe(self, deadline: float) -> None:
        answer = self._ask("GET", "/account/whoami", None, deadline)
        if answer.status != 200 or not answer.body.get("user_id"):
            raise self._send_error(answer, sending=False)

    def _refuse_encrypted(self, room: str, deadline: float) -> None:
        """A server would take plain text for an encrypted room, and keep it readable. Encryption can start any day."""
        answer = self._ask("GET", f"{room}/state/m.room.encryption/", None, deadline)
        if answer.status == 200 and "algorithm" in answer.body:
            raise Refused("Matrix: the room is encrypted, and Grillo sends only plain text", chat_closed=True)
        if answer.status != 404:
            raise self._send_error(answer, sending=False)

    def _ask(self, method: str, route: str, body: Any, deadline: float) -> Answer:
        headers = {"Authorization": f"Bearer {self.secret}"}
        return self.call(method, f"/_matrix/client/v3{route}", body, deadline, headers)

    def _send_error(self, answer: Answer, *, sending: bool) -> SendError:
        if answer.status == 429:  # Limits are for the account, not the room.
            millis = answer.body.get("retry_after_ms")
            return self.slow_down(answer, millis / 1000 if isinstance(millis, int) else None, "platform")
        code = str(answer.body.get("errcode"))
        if answer.status == 403 and code == "M_FORBIDDEN":
            return Refused("Matrix: the bot is not in the room, or may not write there", chat_closed=True)
        return self.error(answer, sending=sending, detail=f" ({code})" if re.fullmatch("M_[A-Z_]{1,40}", code) else "")
