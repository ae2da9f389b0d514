"""The facts that the outreach rules judge."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sqlalchemy import ARRAY, Text, any_, bindparam, func, literal, null, select, union_all

from grillo_tasks.chats import barred, groups, heard, plans
from grillo_tasks.chats.heard import Heard
from grillo_tasks.chats.history import History, Line
from grillo_tasks.chats.paths import group_of
from grillo_tasks.store.db import Db
from grillo_tasks.store.ledgers import Draft, Message, OwedReply
from grillo_tasks.store.notes import Note
from grillo_tasks.store.tables import Chat

OUTREACH = "observer"
"""The type of the messages that the outreach rules count."""
NEVER = datetime(1, 1, 2, tzinfo=UTC)
"""The time of what has not happened: earlier than any other."""

_CHATS = any_(bindparam("chats", type_=ARRAY(Text)))
_NO_MESSAGE = (null(), null(), null(), null())
_WORK = select(
    union_all(
        select(
            literal("message"), Message.chat, Message.id, Message.beat_type, Message.said_at, Message.settled_at
        ).where(
            Message.chat == _CHATS,
            (Message.beat_type == OUTREACH) | Message.unconfirmed(),
            Message.id != bindparam("message_id"),
        ),
        select(literal("draft"), Draft.chat, *_NO_MESSAGE).where(Draft.chat == _CHATS, Draft.settled_at.is_(None)),
        select(literal("reply"), OwedReply.chat, *_NO_MESSAGE).where(
            OwedReply.chat == _CHATS, OwedReply.settled_at.is_(None)
        ),
    ).subquery()
)
_THREADS = select(Chat.chat).where(Chat.whole_group == any_(bindparam("groups", type_=ARRAY(Text))))
_IN_GROUPS = select(Message.chat, Message.id, Message.said_at, Message.settled_at).where(
    Message.chat == any_(func.array(_THREADS.scalar_subquery())),  # A join would read the whole outbox.
    Message.beat_type == OUTREACH,
    Message.id != bindparam("besides"),
)
_DATED_NOTES = select(Note).where(
    Note.chat == _CHATS,
    Note.date.is_not(None),
    Note.ended_at.is_(None),
    ~plans.ASKED | (Note.message_id == bindparam("message_id")),
)


@dataclass(slots=True)
class Facts:
    chat: str
    human_at: datetime = NEVER
    own_at: datetime = NEVER
    stopped_at: datetime | None = None
    """When a person opted out, if that still holds. In a group, in any of its threads."""
    name: str | None = None
    crowd: bool = False
    muted: bool = False
    muted_until: datetime = NEVER
    timezone: str | None = None
    hours: bytes = b""
    """When its people write, as `hours.learn` gives it."""
    left_alone_at: datetime = NEVER
    silent_at: datetime = NEVER
    closed_at: datetime = NEVER
    closed_reason: str | None = None
    barred: str | None = None
    outreach: list[datetime] = field(default_factory=list)
    """When each outreach went out."""
    group_outreach_at: datetime = NEVER
    """The newest outreach to any thread of its group."""
    group_unanswered: int = 0
    """How many went to those threads since a person last wrote in any."""
    dated_notes: list[Note] = field(default_factory=list)
    """Its waits, and its plans that have had no follow-up. Time may have ended some."""
    sending: int = 0
    """At a send, the id of the message."""
    drafting: bool = False
    waiting: bool = False
    """An outreach is in the outbox, or a reply is owed."""

    def unanswered(self) -> list[datetime]:
        """The outreach since the last human line."""
        return [at for at in self.outreach if at > self.human_at]


def if_ever(moment: datetime) -> datetime | None:
    return None if moment == NEVER else moment


def of_rows(db: Db, rows: Sequence[Chat]) -> list[Facts]:
    """From the chats' rows, without reading a line."""
    bars = barred.entries(db)
    found = {row.chat: _facts(row.chat, Heard.on(row), row, bars) for row in rows}
    _add_work(db, found, 0)
    if in_groups := {group for chat in found if (group := group_of(chat))}:
        _add_groups(db, found, groups.of_rows(db, in_groups), 0)
    _add_notes(db, found, 0)
    return list(found.values())


def of_history(history: History) -> Facts:
    """From the chat's whole history, as it is at this moment. At a send, the message itself is left out."""
    facts = of_lines(history)
    _add_work(history.db, {facts.chat: facts}, history.besides_message)
    _add_notes(history.db, {facts.chat: facts}, history.besides_message)
    facts.sending = history.besides_message
    return facts


def of_lines(history: History) -> Facts:
    """As `of_history`, without the chat's open work, its outreach and its notes."""
    db, chat = history.db, history.chat
    said = heard.in_whole_history(db, chat, history.paths, history.row)
    facts = _facts(chat, said, history.row, barred.entries(db))
    if name := group_of(chat):
        group = groups.as_it_is_now(db, chat, name)
        group.said.add(said)
        _add_groups(db, {chat: facts}, {name: group}, history.besides_message)
    return facts


def of_route(history: History, newest_human: Line | None) -> Facts:
    """Only the facts that say whether a chat can be written to. They cost the same however long its history is."""
    said = Heard(human_at=newest_human.at if newest_human else None)
    return _facts(history.chat, said, history.row, barred.entries(history.db))


def _facts(chat: str, said: Heard, row: Chat | None, bars: dict[str, str]) -> Facts:
    facts = Facts(chat, said.human_at or NEVER, said.own_at or NEVER, said.stopped_at)
    facts.name, facts.crowd, facts.barred = said.name, said.crowd, barred.why(chat, bars) if bars else None
    facts.hours = said.hours
    if row:
        facts.muted_until = row.muted_until or NEVER
        facts.muted, facts.timezone, facts.left_alone_at = row.muted, row.timezone, row.left_alone_at or NEVER
        facts.silent_at = row.silent_at or NEVER
        facts.closed_at, facts.closed_reason = row.closed_at or NEVER, row.closed_reason
    return facts


def _add_notes(db: Db, found: dict[str, Facts], besides_message: int) -> None:
    for note in db.rows(_DATED_NOTES, chats=list(found), message_id=besides_message):
        found[note.chat].dated_notes.append(note)


def _add_work(db: Db, found: dict[str, Facts], besides_message: int) -> None:
    work = db.tuples(_WORK, chats=list(found), message_id=besides_message)
    for kind, chat, message_id, beat_type, said_at, settled_at in work:
        facts = found[chat]
        facts.drafting |= kind == "draft"
        facts.waiting |= kind == "reply"
        facts.own_at = max(facts.own_at, said_at or NEVER)
        if beat_type == OUTREACH:
            facts.outreach += [said_at] if said_at else []
            # Of two that wait, the earlier one goes.
            facts.waiting |= settled_at is None and not 0 < besides_message < message_id


def _add_groups(db: Db, found: dict[str, Facts], wholes: dict[str, groups.Group], besides_message: int) -> None:
    times: defaultdict[str | None, list[datetime]] = defaultdict(list)
    waiting_ids: defaultdict[str | None, list[int]] = defaultdict(list)
    for thread, message_id, said_at, settled_at in db.tuples(_IN_GROUPS, groups=list(wholes), besides=besides_message):
        times[group_of(thread)] += [said_at] if said_at else []
        waiting_ids[group_of(thread)] += [] if settled_at else [message_id]
    for chat, facts in found.items():
        if name := group_of(chat):
            group = wholes[name]
            facts.stopped_at, facts.group_outreach_at = group.said.stopped_at, max(times[name], default=NEVER)
            facts.group_unanswered = sum(at > (group.said.human_at or NEVER) for at in times[name])
            facts.waiting |= any(not 0 < besides_message < other for other in waiting_ids[name])
            if group.left_alone_at and group.left_alone_at >= (group.said.human_at or NEVER):
                facts.left_alone_at = group.left_alone_at
