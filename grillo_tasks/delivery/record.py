"""Telling the host what was said."""

import json
import logging

from sqlalchemy import Executable, insert, update
from sqlalchemy.exc import DBAPIError

from grillo_tasks.chats.facts import OUTREACH
from grillo_tasks.chats.forget import activity_note
from grillo_tasks.chats.history import History
from grillo_tasks.logs import describe
from grillo_tasks.store import host
from grillo_tasks.store.db import Db, Values
from grillo_tasks.store.host_tables import Activity, UsedPath
from grillo_tasks.store.ledgers import Message

log = logging.getLogger(__name__)


def record(history: History, message: Message, path: str, text: str) -> int:
    """Write the history row, and the rows of the optional tables that the host has. Gives the line's id."""
    db, bot = history.db, host.of(history.db)
    if bot.has(UsedPath):
        used = update(UsedPath).where(UsedPath.interface_path == path)
        _optional(db, used.values({UsedPath.last_used: db.now.timestamp()}))
    if bot.has(Activity) and message.beat_type == OUTREACH:
        entry: Values = {
            Activity.beat_type: OUTREACH,
            Activity.prompt_text: activity_note(message.chat),
            Activity.response_text: text,
            Activity.executed_at: db.now,
            Activity.marks: json.dumps({"interface_path": path, "grillo_message_id": message.id}),
        }
        present = {column: value for column, value in entry.items() if bot.has(Activity, column)}
        _optional(db, insert(Activity).values(present).inline())
    return history.add_own(path, text)


def _optional(db: Db, statement: Executable) -> None:
    """The message has gone out: a fault in a table that is only for show must not undo its record."""
    try:
        with db.connection.begin_nested():
            db.run(statement)
    except DBAPIError as error:
        log.warning("An optional table of the host's was not written: %s", describe(error))
