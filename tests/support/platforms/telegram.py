import itertools
import json
import math
import re
import time
from urllib.parse import parse_qsl

from .faults import Blocked, Moved, RateLimit, Reply
from .server import Message, Server

BOT = {"id": 123456, "is_bot": True, "first_name": "Bot", "username": "garden_pal_bot"}


def ok(result):
    return Reply(200, {"ok": True, "result": result})


def arguments(request):
    """The Bot API takes JSON, or a form in which all but text is JSON."""
    if request.headers.get("content-type") != "application/x-www-form-urlencoded":
        return request.json
    return {name: value if name == "text" else json.loads(value) for name, value in parse_qsl(request.body.decode())}


def refusal(status, description, **parameters):
    body = {"ok": False, "error_code": status, "description": description}
    return Reply(status, body | ({"parameters": parameters} if parameters else {}))


class Telegram(Server):
    """Any group's topic exists unless its path is in `deleted` or `closed`. A DM has only those in `dm_topics`."""

    token = "123456:telegram-token_MARKED"

    def reset(self):
        super().reset()
        self.deleted, self.closed, self.dm_topics = set(), set(), set()
        self.updates, self._ids = [], itertools.count(1)

    @property
    def environment(self):
        return {"GRILLO_TELEGRAM_TOKEN": self.token, "GRILLO_TELEGRAM_API_URL": self.url}

    def person_writes(self, chat, text, *, edits=None):
        """Queue an update for a bot that polls. Gives the message, which a later call can name in `edits`."""
        person = {"id": 7, "is_bot": False, "first_name": "Ada"}
        message = edits | {"text": text, "edit_date": int(time.time())} if edits else self._message(chat, person, text)
        self.updates.append({"update_id": len(self.updates) + 1, "edited_message" if edits else "message": message})
        return message

    def _message(self, chat, sender, text):
        place = {"id": chat, "type": "private" if chat > 0 else "supergroup"}
        return {"message_id": next(self._ids), "date": int(time.time()), "chat": place, "from": sender, "text": text}

    def answer(self, request):
        route = re.fullmatch(r"/bot(\d+:[\w-]+)/(getMe|deleteWebhook|getUpdates|sendMessage)", request.target)
        if not route:
            return refusal(404, "Not Found")
        if route[1] != self.token:
            return refusal(401, "Unauthorized")
        if route[2] == "getMe":
            return ok(BOT)
        if route[2] == "deleteWebhook":
            return ok(True)
        body = arguments(request)
        if route[2] == "getUpdates":
            time.sleep(0.1)  # A short long poll.
            return ok([update for update in self.updates if update["update_id"] >= body.get("offset", 0)])
        text, chat, thread = body.get("text", ""), int(body["chat_id"]), body.get("message_thread_id")
        path = f"telegram_bot/{chat}" + (f"/{thread}" if thread else "")
        if not text.strip():
            return refusal(400, "Bad Request: message text is empty")
        if len(text.encode("utf-16-le")) > 2 * 4096:
            return refusal(400, "Bad Request: message is too long")
        if "parse_mode" in body and re.search(r"[*_<]", text):
            return refusal(400, "Bad Request: can't parse entities")
        if path in self.deleted and not thread:
            return refusal(400, "Bad Request: chat not found")
        if thread == 1 or path in self.deleted or (thread and chat > 0 and path not in self.dm_topics):
            return refusal(400, "Bad Request: message thread not found")
        if path in self.closed:
            return refusal(400, "Bad Request: TOPIC_CLOSED")
        message = Message(path, text, pings=self.pings(text, body.get("entities", [])) * (chat < 0), payload=body)
        return self.take(message, ok(self._message(chat, BOT, text)))

    @staticmethod
    def pings(text, entities):
        units = bytearray(text.encode("utf-16-le"))
        for entity in entities[:100]:
            if entity["type"] == "code":
                start, length = 2 * entity["offset"], 2 * entity["length"]
                units[start : start + length] = b" \0" * entity["length"]
        return re.findall(r"\B@\w{2,32}\b", re.sub(r"https?://\S+", "", units.decode("utf-16-le")))

    def word(self, fault):
        match fault:
            case RateLimit(seconds, platform=True):  # The Bot API never names a scope; its front end sends no JSON.
                return Reply(429, b"Too Many Requests", {"Retry-After": math.ceil(seconds)})
            case RateLimit(seconds):
                return refusal(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)
            case Blocked():
                return refusal(403, "Forbidden: bot was blocked by the user")
            case Moved(new_id):
                description = "Bad Request: group chat was upgraded to a supergroup chat"
                return refusal(400, description, migrate_to_chat_id=int(new_id))
        return refusal(400, "Bad Request: MESSAGE_EMPTY")
