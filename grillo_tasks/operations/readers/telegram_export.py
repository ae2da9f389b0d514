"""The shape of Telegram Desktop's `result.json`, which holds one chat or a whole account."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from grillo_tasks.operations.readers.document import Document, Start, document
from grillo_tasks.operations.readers.records import Record
from grillo_tasks.operations.readers.source import Source, UnknownFormat, Unreadable

_PARTS_OF_RICH_TEXT = ("title", "text", "caption", "blocks", "items", "rows", "cells")


class Message(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: int
    type: str
    """`message`, `service` or `unsupported`."""
    date: str | None = None
    """In the zone of the computer that made the export. Older exports have no other time."""
    date_unixtime: str | None = None
    edited: str | None = None
    name: str | None = Field(None, alias="from")
    from_id: str | None = Field(None, pattern=r"^(user|chat|channel)?-?[0-9]{1,20}$")
    action: str | None = None
    reply_to_message_id: int | None = None
    text: Any = None
    rich_message: Any = None
    photo: str | None = None
    file: str | None = None
    media_type: str | None = None
    sticker_emoji: str | None = None

    @property
    def sender(self) -> str | None:
        """The sender's id, as a bot is given it."""
        if self.from_id and self.from_id.startswith("channel"):
            return supergroup_id(int(self.from_id.removeprefix("channel")))
        return self.from_id and self.from_id.removeprefix("user")

    @property
    def kind(self) -> str:
        if self.media_type == "sticker":
            return "sticker"
        if self.media_type == "voice_message":
            return "voice"
        return "photo" if self.photo else "file" if self.file or self.media_type else "text"

    @property
    def words(self) -> str:
        return _plain(self.text) or _plain(self.rich_message) or self.sticker_emoji or ""


def supergroup_id(bare: int) -> str:
    """An export gives ids bare. A bot knows a supergroup or a channel by its id after -100."""
    return str(-(10**12 + bare))


def _plain(value: Any, between: str = "") -> str:
    """Text is a string, or a list of strings and formatted parts. A rich message holds such texts in blocks."""
    if isinstance(value, list):
        return between.join(filter(None, map(_plain, value)))
    if isinstance(value, dict) and value.get("type") != "thinking":
        parts = (_plain(value[key], "" if key == "text" else "\n") for key in _PARTS_OF_RICH_TEXT if key in value)
        return "\n".join(filter(None, parts))
    return value if isinstance(value, str) else ""


def recognises(source: Source) -> bool:
    with suppress(Unreadable), document(source) as json:
        if next(json.values())[0] == "start_map":
            for key, start in json.members():
                if key in ("messages", "chats", "personal_information") and start[0].startswith("start"):
                    return True
                if key == "text":
                    break
                json.skip(start)
    return False


def messages(source: Source, chats: list[Record]) -> Iterator[tuple[int, Message]]:
    """Each message, with its chat's index in `chats`, to which each chat's name, type and id are added as they come."""
    with document(source) as json:
        for start in json.values():
            yield from _walk(source, json, start, chats)


def _walk(source: Source, json: Document, start: Start, chats: list[Record]) -> Iterator[tuple[int, Message]]:
    """An account is {"chats": {"list": [chat, ...]}}, and a chat is {"name", "type", "id", "messages"}."""
    if start[0] != "start_map":
        raise UnknownFormat
    head: Record = {}
    for key, value in json.members():
        if key in ("name", "type", "id") and value[0] != "null":  # A deleted account has no name.
            head[key] = json.take(value)
        elif (key, value[0]) == ("chats", "start_map"):
            yield from _walk(source, json, value, chats)
        elif (key, value[0]) == ("list", "start_array"):
            for chat in json.values():
                yield from _walk(source, json, chat, chats)
        elif (key, value[0]) == ("messages", "start_array"):
            chats.append(head)
            source.place = f"chat {len(chats)}, message 1"
            for number, message in enumerate(json.values(), 1):
                record = json.take(message)
                if number == 1 and not (isinstance(record, dict) and {"id", "type"} <= record.keys()):
                    raise UnknownFormat
                yield len(chats) - 1, Message.model_validate(record)
                source.place = f"chat {len(chats)}, message {number + 1}"
        else:
            json.skip(value)
