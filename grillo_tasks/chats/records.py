"""What Grillo and the host have on record about a chat, besides its lines."""

from grillo_tasks.store import host
from grillo_tasks.store.db import Db


def lock(db: Db, chat: str) -> None:
    """Serialise what is said in a chat, and the reads that drafts rest on."""
    db.lock(f"chat:{chat}")


def hold_off_forgetting(db: Db) -> None:
    """Take this before copying chats' text anywhere: a chat that is being forgotten is then gone, or waits."""
    db.lock("forget", shared=True)


def note(db: Db, chat: str, **values: object) -> None:
    """Set columns of the chat's record."""
    db.run(
        f"""
        INSERT INTO grillo.chats (chat, {", ".join(values)}) VALUES (:chat, :{", :".join(values)})
        ON CONFLICT (chat) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in values)}
        """,
        chat=chat,
        **values,
    )


def barred(db: Db) -> dict[str, str]:
    """The chats that the host never writes to, with the reason. An entry also covers the chat's threads."""
    tables, found = host.of(db).columns, {}
    if "blocklist" in tables:
        for user in db.column("SELECT user_id FROM blocklist"):
            for platform in "telegram_bot", "discord_bot":
                found[f"{platform}/{user}"] = "the person is on the host's blocklist"
    if "delivery_dead_targets" in tables:
        for interface, chat_id in db.rows("SELECT interface, chat_id FROM delivery_dead_targets"):
            platform = str(interface).removesuffix("_bot").removesuffix("_chat")
            found[f"{platform}_bot/{chat_id}"] = found[f"{platform}/{chat_id}"] = "the host marked this chat dead"
    return found


def why_barred(chat: str, entries: dict[str, str]) -> str | None:
    """Look a chat up in `barred`. On Discord the host's id can be a guild's, a channel's or a thread's."""
    platform, *steps = chat.split("/")
    names = [chat, *(f"{platform}/{step}" for step in steps[: 3 if platform == "discord_bot" else 1])]
    return next(filter(None, map(entries.get, names)), None)
