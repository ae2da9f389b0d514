"""Keeping each chat's stored verdict true, at the cost of the chats that changed or fell due."""

from hashlib import sha256

from sqlalchemy import select, union

from grillo_tasks.chats import barred, facts, groups, records
from grillo_tasks.chats.catch_up import BATCH, catch_up
from grillo_tasks.chats.routes import ROUTES
from grillo_tasks.chats.verdicts import Rules
from grillo_tasks.settings import settings
from grillo_tasks.store import bulk, state
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.store.ledgers import Message, OwedReply
from grillo_tasks.store.state import Key
from grillo_tasks.store.tables import Chat


def review() -> None:
    catch_up()
    with transaction() as db:
        rules = _digest_of_rules(db)
        due = _due(db) if rules == state.get(db, Key.VERDICT_RULES) else list(db.column(select(Chat.chat)))
    bulk.in_batches(sorted(due), BATCH, _judge)
    with transaction() as db:
        state.put(db, Key.VERDICT_RULES, rules)


def _due(db: Db) -> list[str]:
    """Those whose time has come, and those for which work has opened."""
    at_work = union(*(select(table.chat).where(table.settled_at.is_(None)) for table in (OwedReply, Message)))
    timed = select(Chat.chat).where(Chat.review_at <= db.now)
    due = {*db.column(timed), *db.column(select(Chat.chat).where(Chat.chat.in_(at_work)))}
    return list({*due, *groups.moved_by(db, due)})


def _judge(db: Db, chats: list[str]) -> None:
    rules, judged = Rules.current(db), []
    for chat in facts.of_rows(db, db.rows(records.LOCK_KNOWN, chats=chats)):
        verdict = rules.verdict(chat)
        judged.append((chat.chat, verdict.name, rules.review_at(chat, verdict)))
    db.run(bulk.update([Chat.chat, Chat.verdict, Chat.review_at], judged))


def _digest_of_rules(db: Db) -> str:
    """Of all that bears on every chat's verdict at once."""
    gates = [(key, value) for key, value in settings() if key.startswith(("observer_", "outreach_"))]
    rules = Rules.current(db)
    world = (
        rules.zone.key,
        rules.binds_every_night,
        [route.configured for route in ROUTES],
        sorted(barred.entries(db)),
    )
    return sha256(repr((gates, world)).encode()).hexdigest()
