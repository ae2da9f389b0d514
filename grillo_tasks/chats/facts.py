"""The facts that the outreach rules judge, for all active chats or for a few.

Times are epoch seconds, and 0 is never: a scan reads half a million of them, and floats cost a fraction of datetimes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from grillo_tasks.chats import records as chats
from grillo_tasks.chats.history import OWN, Line, human
from grillo_tasks.chats.paths import chat_key, paths_of
from grillo_tasks.settings import settings
from grillo_tasks.store.db import Db

STOP, START = r"^/stop\M", r"^/start\M"


@dataclass(slots=True)
class Facts:
    chat: str
    human_at: float = 0
    own_at: float = 0
    stop_at: float = 0
    start_at: float = 0
    crowd: bool = False
    muted: bool = False
    timezone: str | None = None
    tried_at: float = 0
    left_alone_at: float = 0
    closed_at: float = 0
    closed_reason: str | None = None
    barred: str | None = None
    outreach: Sequence[float] = ()
    """When each outreach went out."""
    drafting: bool = False
    waiting: bool = False
    """An outreach is in the outbox, or a reply is owed."""

    def unanswered(self) -> list[float]:
        """The outreach since the last human line."""
        return [at for at in self.outreach if at > self.human_at]


def moment(seconds: float) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


def of_active(db: Db) -> list[Facts]:
    """Every chat with a line in the activity window. Older history is not read."""
    since = db.now - timedelta(days=settings().observer_activity_window_days)
    found: dict[str, Facts] = {}
    _add_history(db, found, "created_at > :since", since=since)
    _add_records(db, found, "true")
    _add_work(db, found, "true")
    return list(found.values())


def of(db: Db, names: Sequence[str], *, besides_message: int | None = None) -> list[Facts]:
    """These chats, over their whole history. At a send, the message itself is left out."""
    found = {chat: Facts(chat) for chat in names}
    paths = [path for chat in names for path in paths_of(db, chat)]
    _add_history(db, found, "interface_path = ANY(:paths)", paths=paths)
    _add_records(db, found, "chat = ANY(:chats)", chats=list(names))
    _add_work(db, found, "chat = ANY(:chats)", besides_message, chats=list(names))
    return list(found.values())


def of_route(db: Db, chat: str, newest_human: Line | None) -> Facts:
    """Only the facts that say whether a chat can be written to. They cost the same however long its history is."""
    facts = Facts(chat, newest_human.at.timestamp() if newest_human else 0)
    _add_records(db, {chat: facts}, "chat = :chat", chat=chat)
    return facts


def remember(db: Db, facts: Facts) -> None:
    """Keep what a chat's whole history showed, since the scan reads only the window."""
    if facts.stop_at or facts.crowd:
        chats.note(db, facts.chat, stop_at=moment(facts.stop_at), start_at=moment(facts.start_at), crowd=facts.crowd)


def lift_stops(db: Db, active: Sequence[Facts]) -> None:
    """Drop a kept /stop once the scan sees a later /start, which will itself leave the window."""
    started = [facts.chat for facts in active if 0 < facts.stop_at < facts.start_at]
    db.run("UPDATE grillo.chats SET stop_at = NULL WHERE chat = ANY(:chats) AND stop_at IS NOT NULL", chats=started)


def _epoch(expression: str) -> str:
    return f"coalesce(date_part('epoch', {expression}), 0)"


def _add_history(db: Db, found: dict[str, Facts], where: str, **values: object) -> None:
    person = human(db)
    command = f"message_text ^@ '/' AND {person} AND message_text ~*"
    for path, human_at, own_at, stop_at, start_at, crowd in db.run(
        f"""
        SELECT interface_path COLLATE "C",  -- Or the planner walks the path index, through all history.
               {_epoch(f"max(created_at) FILTER (WHERE {person})")},
               {_epoch(f"max(created_at) FILTER (WHERE {OWN})")},
               {_epoch(f"max(created_at) FILTER (WHERE {command} :stop)")},
               {_epoch(f"max(created_at) FILTER (WHERE {command} :start)")},
               (min(hashtext(sender_id)) FILTER (WHERE {person})
                < max(hashtext(sender_id)) FILTER (WHERE {person})) IS TRUE
        FROM chat_history_cache WHERE {where} GROUP BY 1
        """,
        stop=STOP,
        start=START,
        **values,
    ):
        chat = chat_key(path)
        if (facts := found.get(chat)) is None:
            found[chat] = Facts(chat, human_at, own_at, stop_at, start_at, crowd)
        else:
            facts.human_at, facts.own_at = max(facts.human_at, human_at), max(facts.own_at, own_at)
            facts.stop_at, facts.start_at = max(facts.stop_at, stop_at), max(facts.start_at, start_at)
            facts.crowd |= crowd


def _add_records(db: Db, found: dict[str, Facts], where: str, **values: object) -> None:
    for chat, muted, timezone, crowd, tried_at, stop_at, start_at, left_alone_at, closed_at, reason in db.run(
        f"""
        SELECT chat, muted, timezone, crowd, {_epoch("tried_at")}, {_epoch("stop_at")}, {_epoch("start_at")},
               {_epoch("left_alone_at")}, {_epoch("closed_at")}, closed_reason
        FROM grillo.chats WHERE {where}
        """,
        **values,
    ):
        if facts := found.get(chat):
            facts.muted, facts.timezone, facts.tried_at = muted, timezone, tried_at
            facts.left_alone_at, facts.closed_at, facts.closed_reason = left_alone_at, closed_at, reason
            facts.stop_at, facts.start_at = max(facts.stop_at, stop_at), max(facts.start_at, start_at)
            facts.crowd |= crowd
    if barred := chats.barred(db):
        for chat, facts in found.items():
            facts.barred = chats.why_barred(chat, barred)


def _add_work(db: Db, found: dict[str, Facts], where: str, besides: int | None = None, **values: object) -> None:
    for chat, said_at, outreach, drafting, waiting in db.run(
        f"""
        SELECT chat, {_epoch("max(said_at)")}, array_agg({_epoch("said_at")}) FILTER (WHERE outreach),
               bool_or(drafting), bool_or(waiting)
        FROM (
            SELECT chat, said_at, beat_type = 'observer' AND said_at IS NOT NULL AS outreach, false AS drafting,
                   beat_type = 'observer' AND settled_at IS NULL AND (id > :besides) IS NOT TRUE AS waiting
            FROM grillo.outbox
            WHERE (beat_type = 'observer' OR status IN ('sending', 'uncertain')) AND id IS DISTINCT FROM :besides
            UNION ALL SELECT chat, NULL, false, true, false FROM grillo.drafts WHERE settled_at IS NULL
            UNION ALL SELECT chat, NULL, false, false, true FROM grillo.replies WHERE settled_at IS NULL
        ) AS work WHERE {where} GROUP BY chat
        """,
        besides=besides,
        **values,
    ):
        if facts := found.get(chat):
            facts.own_at, facts.outreach = max(facts.own_at, said_at), outreach or ()
            facts.drafting, facts.waiting = drafting, waiting
