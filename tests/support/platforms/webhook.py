import base64
import hmac
import math
import time

from .faults import Blocked, RateLimit, Reply
from .server import Message, Server

KEY = b"a webhook key of 32 bytes MARKED"


class Webhook(Server):
    """Checks the signature from the specification, without the library that made it."""

    token = "whsec_" + base64.b64encode(KEY).decode()
    route = "/hooks/url-MARKED?from=grillo"

    @property
    def environment(self):
        return {"GRILLO_WEBHOOK_URL": self.url + self.route, "GRILLO_WEBHOOK_SECRET": self.token}

    def answer(self, request):
        if (request.method, request.target) != ("POST", self.route):
            return Reply(404)
        key, sent, signatures = (request.headers[f"webhook-{name}"] for name in ("id", "timestamp", "signature"))
        digest = hmac.digest(KEY, f"{key}.{sent}.".encode() + request.body, "sha256")
        signed = f"v1,{base64.b64encode(digest).decode()}" in signatures.split()
        if not signed or "." in key or abs(time.time() - int(sent)) > 300:
            return Reply(401)
        body = request.json
        return self.take(Message(body["data"]["interface_path"], body["data"]["text"], key, payload=body), Reply(204))

    def word(self, fault):
        match fault:
            case RateLimit(seconds):
                return Reply(429, headers={"Retry-After": math.ceil(seconds)})
            case Blocked():
                return Reply(410)
        return Reply(400)
