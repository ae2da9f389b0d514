import math
import re

from .faults import Blocked, RateLimit, Reply
from .server import Message, Server

# Escapes and links are literal; the other branches are markup, which people do not see as typed.
MARKDOWN = re.compile(
    r"""\\(?P<escaped>[^0-9A-Za-z\s]) | (?P<link>https?://[^\s<]+)
    | ^[ ]*(?:\#{1,3}|-\#|>|>>>|[-*])[ ]
    | (?P<mark>\*\*|__|~~|\|\||`|\*(?=\S)|\b_)(?P<inner>(?:\\.|[^\\])+?)(?P=mark)
    | \[(?P<label>[^\]]*)\]\(https?://[^)]*\) | <[@\#][!&]?\d+>""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)


def render(content):
    return MARKDOWN.sub(lambda m: m["escaped"] or m["link"] or m["inner"] or m["label"] or "", content)


def refusal(status, code, message):
    return Reply(status, {"code": code, "message": message})


class Discord(Server):
    """A request names only the channel, so `know(path)` tells the server its guild and parent. Else the guild is 0."""

    token = "discord.token.MARKED"

    def __init__(self):
        self._paths = {}
        super().__init__()

    def know(self, *paths):
        self._paths.update({path.rsplit("/", 1)[1]: path for path in paths})

    @property
    def environment(self):
        return {"GRILLO_DISCORD_TOKEN": self.token, "GRILLO_DISCORD_API_URL": f"{self.url}/api/v10"}

    def answer(self, request):
        if not request.headers.get("user-agent", "").startswith("DiscordBot ("):
            return Reply(403, b"error code: 1010")
        if request.headers.get("authorization") != f"Bot {self.token}":
            return refusal(401, 0, "401: Unauthorized")
        route = f"{request.method} {request.target}"
        if route == "GET /api/v10/users/@me":
            return Reply(200, {"id": "1", "bot": True})
        if route == "POST /api/v10/users/@me/channels":
            user = request.json["recipient_id"]
            channel = str(int(user) + 2**63)
            self._paths[channel] = f"discord_bot/{user}"
            return Reply(200, {"id": channel, "type": 1})
        if not (found := re.fullmatch(r"POST /api/v10/channels/(\d+)/messages", route)):
            return refusal(404, 0, "404: Not Found")
        body = request.json
        content = body.get("content", "")
        if not content.strip():
            return refusal(400, 50006, "Cannot send an empty message")
        if len(content) > 2000 or len(str(body.get("nonce", ""))) > 25:
            return refusal(400, 50035, "Invalid Form Body")
        quiet = body.get("allowed_mentions") == {"parse": []}
        message = Message(
            self._paths.get(found[1], f"discord_bot/0/{found[1]}"),
            render(content),
            key=body.get("nonce") if body.get("enforce_nonce") else None,
            pings=[] if quiet else re.findall(r"@everyone|@here|<@[!&]?\d+>", content),
            payload=body,
        )
        return self.take(message, Reply(200, {"id": str(len(self.messages) + 1), "channel_id": found[1]}))

    def word(self, fault):
        match fault:
            case RateLimit(seconds, platform):
                headers = {"Retry-After": math.ceil(seconds), "X-RateLimit-Scope": "global" if platform else "user"}
                body = {"message": "You are being rate limited.", "retry_after": seconds, "global": platform}
                return Reply(429, body, headers | ({"X-RateLimit-Global": "true"} if platform else {}))
            case Blocked():
                return refusal(403, 50007, "Cannot send messages to this user")
        return refusal(400, 50035, "Invalid Form Body")
