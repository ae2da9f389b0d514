"""A signed POST to the host's own endpoint, by the Standard Webhooks scheme."""

import re
from datetime import UTC, datetime

import standardwebhooks

from grillo_tasks.chats.routes import WEBHOOK
from grillo_tasks.delivery.transports.base import Part, Refused, Unknown
from grillo_tasks.delivery.transports.platform import USUAL_WAIT, Platform, as_json, opaque

GONE_WAIT = 3600.0


class Webhook(Platform):
    name = "The webhook"
    route = WEBHOOK
    url_key = "webhook_url"
    secret_key = "webhook_secret"
    resend_window = 240  # The scheme suggests that receivers keep an id for five minutes.

    def split(self, text: str) -> list[str]:
        """Whole: only the receiver knows the limit of the place where it goes."""
        return [text] if text.strip() else []

    def deliver(self, part: Part, address: re.Match[str], deadline: float) -> None:
        now, key = datetime.now(UTC), opaque(part.key)
        body = as_json(
            {
                "type": "message.send",
                "timestamp": (part.created_at or now).astimezone(UTC).isoformat(),
                "data": {"interface_path": part.path, "text": part.text, "beat_type": part.beat_type},
            }
        )
        headers = {
            "webhook-id": key,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": standardwebhooks.Webhook(self.secret).sign(key, now, body.decode()),
        }
        answer = self.call("POST", "", body, deadline, headers)
        if 200 <= answer.status < 300:
            return
        if answer.status == 410:
            message = f"{self.name} answered 410 and wants no more messages; {self.check_url}"
            raise Refused(message, chat_closed=True, wait=GONE_WAIT, scope="platform")
        error = self.error(answer)
        if answer.status in (502, 504):  # The scheme reads these as overload, and asks senders to slow down.
            raise Unknown(str(error), wait=error.wait or USUAL_WAIT, scope="platform")
        raise error

    def probe(self, deadline: float) -> None:
        """The secret was checked with the settings, and the endpoint takes nothing but messages."""
