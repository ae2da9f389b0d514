"""What came of each outreach: whether a person answered within a day, how soon, and whether they opted out."""

from datetime import timedelta
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, any_, case, cast, func, or_, select, update

from grillo_tasks.chats.history import human
from grillo_tasks.store.db import Column, Db, transaction
from grillo_tasks.store.host_tables import HistoryLine
from grillo_tasks.store.ledgers import Draft, Message
from grillo_tasks.store.statuses import Status
from grillo_tasks.store.tables import Chat

ANSWERED_WITHIN = timedelta(days=1)
COUNTED_FOR = timedelta(days=30)
_FINAL_AFTER = 2 * ANSWERED_WITHIN
"""By then an answer has been read, and a wish in it has been noted."""

_SENT = (Message.draft_id == Draft.id) & (Message.status == Status.SENT)


def figures(db: Db) -> dict[str, dict[str, Any]]:
    """Of the last 30 days, for follow-ups and for other outreach. Tokens include those of drafts that were not sent."""
    final, sent = Draft.opted_out.is_not(None), Message.id.is_not(None)
    each = (
        select(
            Draft.follow_up,
            sent.label("sent"),
            case((final, Draft.reply_seconds), (sent, _reply_seconds(db))).label("seconds"),
            case((final, Draft.opted_out), (sent, _opted_out())).label("opted_out"),
            (Draft.prompt_tokens + Draft.completion_tokens).label("tokens"),
        )
        .outerjoin(Message, _SENT)
        .outerjoin(Chat, Chat.chat == Draft.chat)
        .where(Draft.settled_at > db.now - COUNTED_FOR)
        .offset(0)  # Each answer is then looked for once, and not for each figure.
        .subquery()
    )
    totals = select(
        each.c.follow_up,
        func.count().filter(each.c.sent),
        func.count(each.c.seconds).filter(each.c.opted_out.is_not(True)),
        func.percentile_cont(0.5).within_group(each.c.seconds).filter(each.c.opted_out.is_not(True)),
        func.count().filter(each.c.opted_out),
        cast(func.sum(each.c.tokens), BigInteger),
    )
    found = {follow_up: counts for follow_up, *counts in db.tuples(totals.group_by(each.c.follow_up))}
    return {"follow_up": _named(*found.get(True, ())), "other": _named(*found.get(False, ()))}


def make_final() -> dict[str, int]:
    """Store what is certain by now, since the host may delete the lines, and a chat keeps only its newest opt-out."""
    with transaction() as db:
        ripe = update(Draft).where(_SENT, Chat.chat == Draft.chat, Message.said_at < db.now - _FINAL_AFTER)
        results = {Draft.reply_seconds: _reply_seconds(db), Draft.opted_out: _opted_out()}
        return {"outreach_counted": db.run(ripe.where(Draft.opted_out.is_(None)).values(results))}


def _named(
    sent: int = 0, replied: int = 0, seconds: float | None = None, opt_outs: int = 0, tokens: int = 0
) -> dict[str, Any]:
    return {
        "sent": sent,
        "replied": replied,
        "reply_rate": replied / sent if sent else None,
        "median_reply_seconds": seconds,
        "opt_outs": opt_outs,
        "tokens": tokens,
    }


def _soon_after(at: Column) -> ColumnElement[bool]:
    """Within a day of the message, and before any later outreach, which would have the credit."""
    later = Message.table().alias("later").c
    following = select(func.min(later.said_at)).where(
        later.chat == Message.chat, later.id > Message.id, later.draft_id.is_not(None)
    )
    until = func.least(Message.said_at + ANSWERED_WITHIN, following.correlate(Message).scalar_subquery())
    return (Message.said_at < at) & (until >= at)


def _reply_seconds(db: Db) -> ColumnElement[int]:
    paths = func.array_append(Chat.paths, Message.path)
    first = select(func.min(HistoryLine.created_at)).where(
        HistoryLine.interface_path == any_(paths), _soon_after(HistoryLine.created_at), human(db)
    )
    return cast(func.extract("epoch", first.correlate(Message, Chat).scalar_subquery() - Message.said_at), BigInteger)


def _opted_out() -> ColumnElement[bool]:
    return or_(*map(_soon_after, (Chat.stop_at, Chat.said_stop_at, Chat.left_alone_at))).is_(True)
