"""A SillyTavern chat: JSON Lines, with a header line and then a message a line."""

import re
from collections.abc import Iterator
from datetime import date, datetime

from pydantic import BaseModel

from grillo_tasks.operations.readers.dates import Dates
from grillo_tasks.operations.readers.records import Record, records
from grillo_tasks.operations.readers.source import Source, Unreadable
from grillo_tasks.operations.readers.timeline import Timeline

_HEADER_KEYS = {"chat_metadata", "user_name", "character_name"}
# 2024-07-12@01h31m37s123ms, or 2024-6-5 @14h 56m 50s 682ms. SillyTavern writes these from the local clock.
_HUMANISED = re.compile(r"(\d{4}-\d\d?-\d\d?) ?@(\d\d?)h ?(\d\d?)m ?(\d\d?)s(?: ?(\d{1,3})ms)?")


class _Extra(BaseModel):
    type: str | None = None
    """Set on what the program or a narrator says, and on comments."""


class _Message(BaseModel):
    name: str
    mes: str | None = None
    """The text that is shown, of all the swipes."""
    is_user: bool | None = None
    is_system: bool | None = None
    """Hidden from the character, by the program or by the person."""
    send_date: str | int | float | None = None
    extra: _Extra | None = None


def recognises(first: Record) -> bool:
    """Older group chats have no header."""
    return "text" not in first and ("mes" in first or not _HEADER_KEYS.isdisjoint(first))


def lines(source: Source) -> Iterator[Record]:
    dates = Dates(source, lambda afresh: (row.get("send_date") for row in records(afresh)))
    timeline, path = Timeline(source), source.chat
    written = character = None
    for row in records(source):
        if "mes" not in row and recognises(row):
            written = row.get("create_date")
            continue
        message = _Message.model_validate(row)
        written = message.send_date or written  # A greeting may have no time of its own.
        if message.is_system or (message.extra and message.extra.type in ("narrator", "comment")):
            source.leave_out("hidden, system or narrator messages")
            continue
        if not (message.mes and message.mes.strip()):
            source.leave_out("no text")
            continue
        at = _time(dates, written)
        path = path or f"sillytavern/{' '.join(message.name.split())}/{at:%Y%m%d-%H%M%S}"
        line: Record = {"interface_path": path, "sender_id": "user", "sender_name": message.name, "text": message.mes}
        if not message.is_user:
            character = character or source.bot or message.name
            if message.name.casefold() == character.casefold():
                line["sender_id"] = "self"
            elif source.bot:
                line |= {"sender_id": f"character {message.name}", "is_bot": True}
            else:
                both = f"{character[:40]!r} and {message.name[:40]!r}"
                raise Unreadable(f"{both} both speak; say which is the bot with --bot")
        yield timeline.dated(line, at)


def _time(dates: Dates, written: object) -> date | datetime:
    if found := _HUMANISED.fullmatch(str(written)):
        day, hour, minute, second, milliseconds = found.groups("0")
        written = f"{day} {hour:0>2}:{minute:0>2}:{second:0>2}.{milliseconds:0>3}"
    try:
        return dates.read(written)
    except Unreadable as fault:
        raise Unreadable(f"send_date: {fault}") from None
