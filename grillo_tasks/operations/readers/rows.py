"""Records with Grillo's own keys, from JSON Lines, a JSON array or CSV."""

from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

from grillo_tasks.operations.readers.dates import Dates
from grillo_tasks.operations.readers.records import Record, is_json, records
from grillo_tasks.operations.readers.source import Source, UnknownFormat, Unreadable
from grillo_tasks.operations.readers.timeline import Timeline

_TIME_KEYS = ("created_at", "date")
_SENDER_KEYS = ("sender_id", "sender_name")


def lines(source: Source) -> Iterator[Record]:
    dates, timeline, json = Dates(source, _all_dates), Timeline(source), is_json(source)
    only_path = bot_id = None
    for row in _with_text(source):
        if path := row.get("interface_path"):
            only_path = only_path or path
            if source.chat and path != only_path:
                raise Unreadable("a second chat begins here, and --chat would merge the two; leave --chat out")
        row["interface_path"] = source.chat or path or source.unnamed_chat
        if not row["interface_path"]:
            raise Unreadable("interface_path: missing; name the chat with --chat, such as --chat telegram_bot/42")
        if row.get("sender_id") is None and "sender_name" in row:
            row["sender_id"] = row["sender_name"]
        if source.bot and source.bot.casefold() in (str(row.get(key)).casefold() for key in _SENDER_KEYS):
            bot_id = bot_id or row.get("sender_id")
            if row.get("sender_id") not in (bot_id, "self"):
                raise Unreadable("--bot: a second sender has that name, so give the bot's sender_id")
            row["sender_id"] = "self"
        written = row.get("created_at")
        if written is None and not json:
            raise Unreadable("created_at: missing; each row needs its time, in a column of that name")
        if written is None or (json and _is_iso(written)):
            yield row
        else:
            yield timeline.dated(row, _read(dates, row, "created_at"))


def entries(source: Source) -> Iterator[Record]:
    dates, json = Dates(source, _all_dates), is_json(source)
    for row in _with_text(source):
        if not any(row.get(key) for key in _TIME_KEYS):
            raise Unreadable("date: Field required")
        if row.get("date"):
            row["date"] = _read(dates, row, "date").isoformat()
        if row.get("created_at") and not (json and _is_iso(row["created_at"])):
            written = _read(dates, row, "created_at")
            zoned = isinstance(written, datetime) and written.tzinfo
            row |= {"created_at": written} if zoned else {"created_at": None, "date": written.isoformat()}
        yield row


def _with_text(source: Source) -> Iterator[Record]:
    """A file in which no record has a `text` key is some other program's."""
    known = unknown = False
    for row in records(source):
        text = row.get("text")
        known = known or "text" in row
        if row.get("kind") not in (None, "text") and not row.keys().isdisjoint(_SENDER_KEYS):
            yield row | {"text": text or ""}
        elif text is None or (isinstance(text, str) and not text.strip()):
            unknown = True
            source.leave_out("no text")
        else:
            yield row
    if unknown and not known:
        raise UnknownFormat


def _is_iso(written: Any) -> bool:
    """Such a time in JSON is held to the API's rule, that it has an offset: programs write UTC without saying so."""
    return isinstance(written, str) and written[4:5] == written[7:8] == "-" and written[10:11] == "T"


def _read(dates: Dates, row: Record, key: str) -> date | datetime:
    try:
        return dates.read(row[key])
    except Unreadable as fault:
        raise Unreadable(f"{key}: {fault}") from None


def _all_dates(source: Source) -> Iterator[object]:
    return (row[key] for row in records(source) for key in _TIME_KEYS if key in row)
