import json
import math
import re
from urllib.parse import unquote

from .faults import Blocked, RateLimit, Reply
from .server import Message, Server

ENVELOPE_BYTES = 1000


def refusal(status, code):
    return Reply(status, {"errcode": code, "error": "Refused"})


class Matrix(Server):
    """The bot is in every room but those whose id is in `left`. Those in `encrypted` are encrypted."""

    token = "syt_matrix_token_MARKED"

    def reset(self):
        super().reset()
        self.left, self.encrypted = set(), set()

    @property
    def environment(self):
        return {"GRILLO_MATRIX_TOKEN": self.token, "GRILLO_MATRIX_API_URL": self.url}

    def answer(self, request):
        if request.headers.get("authorization") != f"Bearer {self.token}":
            return refusal(401, "M_UNKNOWN_TOKEN")
        route = f"{request.method} {request.target.partition('?')[0].removeprefix('/_matrix/client/v3')}"
        if route == "GET /account/whoami":
            return Reply(200, {"user_id": "@bot:example.org"})
        if found := re.fullmatch(r"GET /rooms/([^/]+)/state/m\.room\.encryption/?", route):
            encrypted = unquote(found[1]) in self.encrypted
            return Reply(200, {"algorithm": "m.megolm.v1.aes-sha2"}) if encrypted else refusal(404, "M_NOT_FOUND")
        if not (found := re.fullmatch(r"PUT /rooms/([^/]+)/send/m\.room\.message/([^/]+)", route)):
            return refusal(404, "M_UNRECOGNIZED")
        room, body = unquote(found[1]), request.json
        if room in self.left:
            return refusal(403, "M_FORBIDDEN")
        if not isinstance(body.get("body"), str) or "msgtype" not in body:
            return refusal(400, "M_BAD_JSON")
        if len(json.dumps(body, ensure_ascii=False).encode()) + ENVELOPE_BYTES > 65536:
            return refusal(413, "M_TOO_LARGE")
        relation = body.get("m.relates_to", {})
        thread = f"/{relation['event_id']}" if relation.get("rel_type") == "m.thread" else ""
        pings = list(body["m.mentions"]) if "m.mentions" in body else re.findall("@room", body["body"])
        message = Message(f"matrix/{room}{thread}", body["body"], f"{room}/{unquote(found[2])}", pings, body)
        return self.take(message, Reply(200, {"event_id": f"${len(self.messages) + 1}"}))

    def word(self, fault):
        match fault:
            case RateLimit(seconds):
                body = {"errcode": "M_LIMIT_EXCEEDED", "retry_after_ms": round(seconds * 1000)}
                return Reply(429, body, {"Retry-After": math.ceil(seconds)})
            case Blocked():
                return refusal(403, "M_FORBIDDEN")
        return refusal(400, "M_BAD_JSON")
