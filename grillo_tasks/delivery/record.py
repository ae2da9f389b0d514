"""Telling the host what was said."""

import json
import logging

from sqlalchemy.exc import DBAPIError

from grillo_tasks.chats.history import History
from grillo_tasks.logs import describe
from grillo_tasks.store import host
from grillo_tasks.store.db import Db, Row

log = logging.getLogger(__name__)


def record(history: History, message: Row, path: str, text: str) -> None:
    """Write the history row, and the rows of the optional tables that the host has."""
    db = history.db
    history.add_own(path, text)
    tables = host.of(db).columns
    if "interface_paths" in tables:
        _optional(
            db,
            "UPDATE interface_paths SET last_used = :now WHERE interface_path = :path",
            now=db.now.timestamp(),
            path=path,
        )
    if "grillo_activity_log" in tables and message.beat_type == "observer":
        entry = host.of(db).fit(
            "grillo_activity_log",
            {
                "beat_type": "observer",
                "prompt_text": activity_note(message.chat),
                "response_text": text,
                "executed_at": db.now,
                "metadata": json.dumps({"interface_path": path, "grillo_message_id": message.id}),
            },
        )
        _optional(db, f"INSERT INTO grillo_activity_log ({', '.join(entry)}) VALUES (:{', :'.join(entry)})", **entry)


def activity_note(chat: str) -> str:
    """What SyntH's History page shows in place of the prompt."""
    return f"Grillo reached out to {chat}."


def _optional(db: Db, sql: str, **values: object) -> None:
    """The message has gone out: a fault in a table that is only for show must not undo its record."""
    try:
        with db.connection.begin_nested():
            db.run(sql, **values)
    except DBAPIError as error:
        log.warning("An optional table of the host's was not written: %s", describe(error))
