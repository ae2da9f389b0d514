"""Telegram's Bot API. It takes no idempotency key."""

import re
from typing import Any

from grillo_tasks.chats.routes import TELEGRAM
from grillo_tasks.delivery.transports.base import BadSetting, Part, Refused, SendError
from grillo_tasks.delivery.transports.platform import Platform, opaque
from grillo_tasks.delivery.transports.split import utf16_length
from grillo_tasks.delivery.transports.wire import Answer

GENERAL_TOPIC = 1
MAX_ENTITIES = 100
NO_THREAD = "thread not found"
# Telegram has no codes for these: they are the words of a 400's description.
CLOSED = {
    "chat not found": "the chat is gone",
    "peer_id_invalid": "the chat is gone",
    "chat was deactivated": "the chat is gone",
    NO_THREAD: "the topic is gone",
    "topic_deleted": "the topic is gone",
    "topic_closed": "the topic is closed",
    "rights": "the bot may not write there",
    "chat_write_forbidden": "the bot may not write there",
    "chat_restricted": "the bot may not write there",
}
_LINK_OR_MENTION = re.compile(r"https?://[\w-]+(?:\.[\w-]+)+/[\w/@.%~+=&?#-]*|(?<![A-Za-z0-9_])(@[A-Za-z0-9_]{2,})")


class Telegram(Platform):
    name = "Telegram"
    route = TELEGRAM
    secret_key = "telegram_token"
    url_key = "telegram_api_url"
    limit = 4096

    def deliver(self, part: Part, address: re.Match[str], deadline: float) -> None:
        chat, thread = int(address[1]), int(address[2] or 0)
        # With no parse_mode, the text is shown as it is.
        message: dict[str, Any] = {"chat_id": chat, "text": part.text}
        if chat < 0 and (entities := _quiet_mentions(part.text)):
            message["entities"] = entities
        # The General topic is addressed by leaving the thread out; its id is refused.
        topic = {"message_thread_id": thread} if thread > GENERAL_TOPIC else {}
        answer = self._ask("sendMessage", message | topic, deadline)
        if chat > 0 and topic and answer.status == 400 and NO_THREAD in _description(answer):
            # The suffix was a plain reply's, not a topic's. A DM has one reader, so this leaks nothing.
            answer = self._ask("sendMessage", message, deadline)
        if not _ok(answer):
            raise self._send_error(answer)

    def probe(self, deadline: float) -> None:
        self.username(deadline)

    def username(self, deadline: float) -> str | None:
        if not _ok(answer := self._ask("getMe", {}, deadline)):
            raise self._send_error(answer)
        name = bot.get("username") if isinstance(bot := answer.body.get("result"), dict) else None
        return name if isinstance(name, str) else None

    def _ask(self, method: str, body: dict[str, Any], deadline: float) -> Answer:
        return self.call("POST", f"/bot{opaque(self.secret).replace('%3A', ':')}/{method}", body, deadline, {})

    def _send_error(self, answer: Answer) -> SendError:
        if answer.body.get("ok") is not False:  # Not the Bot API's own answer, so it says nothing of the chat.
            return self.error(answer)
        hints = parameters if isinstance(parameters := answer.body.get("parameters"), dict) else {}
        if answer.status == 429:
            return self.slow_down(answer, hints.get("retry_after"), "chat")
        if answer.status == 404:  # What a token of the wrong shape gets.
            return BadSetting("Telegram answered 404: set GRILLO_TELEGRAM_TOKEN to the whole token from BotFather")
        if answer.status == 403:
            return Refused("Telegram: the bot is blocked or removed, or the account is gone", chat_closed=True)
        if answer.status == 400:
            if isinstance(moved := hints.get("migrate_to_chat_id"), int):
                return Refused(f"Telegram: the group moved to telegram_bot/{moved}", chat_closed=True)
            for words, meaning in CLOSED.items():
                if words in _description(answer):
                    return Refused(f"Telegram: {meaning}", chat_closed=True)
        return self.error(answer)


def _ok(answer: Answer) -> bool:
    return answer.status == 200 and answer.body.get("ok") is True


def _description(answer: Answer) -> str:
    return str(answer.body.get("description")).lower()


def _quiet_mentions(text: str) -> list[dict[str, Any]]:
    """Telegram finds @names in plain text and notifies their owners, except inside code."""
    spans = [match.span(1) for match in _LINK_OR_MENTION.finditer(text) if match[1]]
    if len(spans) > MAX_ENTITIES:  # Any more would be ignored, so the last one covers the rest.
        spans[MAX_ENTITIES - 1 :] = [(spans[MAX_ENTITIES - 1][0], spans[-1][1])]
    return [
        {"type": "code", "offset": utf16_length(text[:start]), "length": utf16_length(text[start:end])}
        for start, end in spans
    ]
