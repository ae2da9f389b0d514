"""The chats that the host never writes to."""

from sqlalchemy import select

from grillo_tasks.store import host
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import BlockedPerson, DeadTarget


def entries(db: Db) -> dict[str, str]:
    """Each barred path, with the reason. An entry also covers the chat's threads."""
    bot, found = host.of(db), {}
    if bot.has(BlockedPerson):
        for user in db.column(select(BlockedPerson.user_id)):
            for platform in "telegram_bot", "discord_bot":
                found[f"{platform}/{user}"] = "the person is on the host's blocklist"
    if bot.has(DeadTarget):
        for interface, chat_id in db.tuples(select(DeadTarget.interface, DeadTarget.chat_id)):
            platform = str(interface).removesuffix("_bot").removesuffix("_chat")
            found[f"{platform}_bot/{chat_id}"] = found[f"{platform}/{chat_id}"] = "the host marked this chat dead"
    return found


def why(chat: str, barred: dict[str, str]) -> str | None:
    """Look a chat up in `entries`. On Discord the host's id can be a guild's, a channel's or a thread's."""
    platform, *steps = chat.split("/")
    names = [chat, *(f"{platform}/{step}" for step in steps[: 3 if platform == "discord_bot" else 1])]
    return next(filter(None, map(barred.get, names)), None)
