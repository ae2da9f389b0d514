"""A Telegram bot on python-telegram-bot, with Grillo behind it. docs/bot.md says how to run it.

The bot answers people. Grillo reaches out, answers the turns on which the bot's model fails, and remembers. While
Grillo is down the bot still answers, without memories, and it posts the lines later.
"""

import asyncio
import logging
import os
from collections import deque
from typing import Any

import httpx
from telegram import Message, Update
from telegram.ext import Application, ContextTypes, MessageHandler, filters

APOLOGY = "Sorry, I cannot answer just now."
RECENT_LINES = 20
BACKLOG = 10_000
"""Posts that are kept for Grillo while it is down. A bot that must lose none keeps them on disk."""

log = logging.getLogger("bot")


class Grillo:
    """No call raises, or waits long, because Grillo is down."""

    def __init__(self) -> None:
        self.http = httpx.AsyncClient(
            base_url=f"http://127.0.0.1:{os.environ.get('GRILLO_WEB_PORT', 8420)}/api/grillo",
            headers={"Authorization": f"Bearer {os.environ['GRILLO_API_TOKEN']}"},
            timeout=2,
        )
        self.unposted: deque[tuple[str, dict[str, Any]]] = deque()

    async def get(self, route: str, **query: str | int) -> dict[str, Any]:
        try:
            return (await self.http.get(route, params=query)).raise_for_status().json()
        except httpx.HTTPError as error:
            log.warning("Answering without %s: %s", route, type(error).__name__)
            return {}

    def post(self, route: str, **body: object) -> None:
        if len(self.unposted) < BACKLOG:
            self.unposted.append((route, body))

    async def keep_posting(self) -> None:
        """In order, since a failure names its line. A line has an id, so posting it twice adds nothing."""
        while True:
            if self.unposted and await self._deliver(*self.unposted[0]):
                self.unposted.popleft()
            else:
                await asyncio.sleep(1 if self.unposted else 0.1)

    async def _deliver(self, route: str, body: dict[str, Any]) -> bool:
        """False if it is worth another try."""
        try:
            answer = await self.http.post(route, json=body)
        except httpx.TransportError:
            return False
        if answer.is_client_error or (answer.is_success and "warning" in answer.json()):
            log.error("Grillo says of %s: %s", route, answer.text)
        return not answer.is_server_error


grillo = Grillo()
model = httpx.AsyncClient(base_url=os.environ["BOT_MODEL_URL"], timeout=60)


async def think(known: str, turns: list[dict[str, str]]) -> str:
    """Your model goes here. This one is any server with OpenAI's chat API."""
    messages = [{"role": "system", "content": f"You are a friendly companion. Answer briefly.\n\n{known}"}, *turns]
    headers = {"Authorization": f"Bearer {os.environ.get('BOT_MODEL_KEY', 'none')}"}
    body = {"model": os.environ["BOT_MODEL"], "messages": messages, "max_tokens": 500}
    answer = await model.post("/chat/completions", json=body, headers=headers)
    if text := answer.raise_for_status().json()["choices"][0]["message"]["content"].strip():
        return text
    raise ValueError("the model wrote nothing")


def path_of(message: Message) -> str:
    return f"telegram_bot/{message.chat_id}" + (f"/{message.message_thread_id}" if message.is_topic_message else "")


def post_line(message: Message, **marks: bool) -> None:
    sender = message.from_user
    own = sender.id == message.get_bot().id
    media = {"photo": message.photo, "voice": message.voice, "sticker": message.sticker}
    grillo.post(
        "/lines",
        interface_path=path_of(message),
        id=message.message_id,
        sender_id="self" if own else sender.id,
        sender_name=sender.full_name,
        is_bot=sender.is_bot and not own,
        kind="text" if message.text else next((kind for kind, sent in media.items() if sent), "file"),
        text=message.text or message.caption or "",
        created_at=message.date.isoformat(),
        **marks,
    )


def wants_an_answer(message: Message) -> bool:
    """Commands are posted and not answered: Grillo itself honours /stop and /start."""
    if not message.text or message.text.startswith("/") or message.edit_date:
        return False
    return message.chat.type == "private" or message.get_bot().name.lower() in message.text.lower()


async def on_message(update: Update, context: ContextTypes.DEFAULT_TYPE) -> None:
    message = update.effective_message
    if not wants_an_answer(message):
        return post_line(message)  # An edit comes under its line's id, and replaces the text.
    path = path_of(message)
    # Telegram never shows a bot the messages that Grillo sent in its name. Grillo's history has them.
    history, known = await asyncio.gather(
        grillo.get("/lines", interface_path=path, order="desc", limit=RECENT_LINES),
        grillo.get("/context", interface_path=path, q=message.text[:1000]),
    )
    post_line(message)
    turns = [
        {"role": "assistant" if line["sender_id"] == "self" else "user", "content": line["text"]}
        for line in reversed(history.get("lines", []))
    ]
    try:
        answer = await think(known.get("text", ""), [*turns, {"role": "user", "content": message.text}])
    except Exception as error:
        post_line(await message.reply_text(APOLOGY), is_fallback=True)
        grillo.post("/failures", interface_path=path, reason=type(error).__name__, line_id=message.message_id)
    else:
        post_line(await message.reply_text(answer))


async def start_posting(application: Application) -> None:
    application.bot_data["poster"] = asyncio.create_task(grillo.keep_posting())


async def stop_posting(application: Application) -> None:
    application.bot_data["poster"].cancel()


def main() -> None:
    api = os.environ.get("GRILLO_TELEGRAM_API_URL", "https://api.telegram.org")
    builder = Application.builder().token(os.environ["GRILLO_TELEGRAM_TOKEN"]).base_url(f"{api}/bot")
    application = builder.post_init(start_posting).post_stop(stop_posting).build()
    application.add_handler(MessageHandler(filters.UpdateType.MESSAGES & ~filters.StatusUpdate.ALL, on_message))
    application.run_polling()


if __name__ == "__main__":
    main()
