"""Single values that the whole fleet shares."""

from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Any

from sqlalchemy import bindparam, select
from sqlalchemy.dialects.postgresql import insert

from grillo_tasks.store.db import Db
from grillo_tasks.store.tables import StateEntry


class Key(StrEnum):
    OWN_STORE = auto()
    CREATED_AT = auto()
    PAUSED = auto()
    SCHEDULED_SINCE = auto()
    SWEPT_AT = auto()
    ENDED_SESSIONS = auto()
    TALLIED_UNTIL = auto()
    HISTORY_READ_ID = auto()
    HISTORY_WRITERS = auto()
    VERDICT_RULES = auto()
    OBSERVER_LAST_RUN_TS = auto()
    OBSERVER_SAVED_TURNS = auto()
    RECOVERY_LAST_ID = auto()
    TELEGRAM_BOT = auto()
    TOKENS_TODAY = auto()


_VALUE = select(StateEntry.value).where(StateEntry.key == bindparam("key"))


def get(db: Db, key: StrEnum) -> Any:
    return db.value(_VALUE, key=key)


def put(db: Db, key: StrEnum, value: object) -> None:
    new = insert(StateEntry).values({StateEntry.key: key, StateEntry.value: value})
    db.run(new.on_conflict_do_update(index_elements=[StateEntry.key], set_={StateEntry.value: new.excluded.value}))


def get_time(db: Db, key: StrEnum) -> datetime | None:
    seconds = get(db, key)
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def put_time(db: Db, key: StrEnum, moment: datetime) -> None:
    put(db, key, moment.timestamp())
