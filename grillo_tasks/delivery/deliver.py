"""One message's way out: gates, send, record.

`doubt_since` is committed before each part goes out, and cleared by a certain answer. Whoever finds it set knows that
the part may have arrived, and sends it again only while the platform still drops a repeat of its key.
"""

import time
from collections.abc import Callable
from datetime import datetime, timedelta

from sqlalchemy import bindparam, func, select, update

from grillo_tasks.chats import records
from grillo_tasks.chats.history import History, LockedHistory
from grillo_tasks.chats.paths import is_public
from grillo_tasks.chats.routes import ROUTES, TELEGRAM, route_of
from grillo_tasks.delivery.gates import sending
from grillo_tasks.delivery.gates.sending import Stop, Wait
from grillo_tasks.delivery.outbox import PROPOSAL_LIFE
from grillo_tasks.delivery.policy import UNDECLARED, Policies
from grillo_tasks.delivery.record import record
from grillo_tasks.delivery.transports import transport_for
from grillo_tasks.delivery.transports.base import BadSetting, Part, Refused, SendError, Transport, Unknown
from grillo_tasks.delivery.username import learn_username
from grillo_tasks.jobs import holds
from grillo_tasks.jobs.locks import LEASE
from grillo_tasks.jobs.owed import Job, Lane, Ledger
from grillo_tasks.settings import SWEEP_INTERVAL, GrilloError
from grillo_tasks.store.db import Column, Db, Values, persistently, transaction
from grillo_tasks.store.ledgers import Message
from grillo_tasks.store.statuses import Cause, Status
from grillo_tasks.store.tables import Chat, Hold

SENDS_AT_ONCE = 13
"""To each platform, across the fleet."""
MAX_RETRY_WAIT = 30
"""Seconds between the tries of a message that keeps failing."""

_LANES = [
    Lane(SENDS_AT_ONCE, (), Message.platform, ""),
    *(Lane(SENDS_AT_ONCE, (route.scope,), Message.platform, route.name) for route in ROUTES),
]

_OPEN = (Message.chat == bindparam("of_chat")) & Message.settled_at.is_(None)
_EARLIER = (
    (Message.id < bindparam("message_id"))
    & (Message.status == Status.PENDING)
    & Message.beat_type.not_in(bindparam("outreach"))
    & (Message.cause.is_distinct_from(Cause.LATER) | (Message.due_at <= bindparam("now")))
)
_AHEAD = select(Message.id).where(_OPEN, _EARLIER | (Message.status == Status.SENDING)).limit(1)
_NEXT = select(func.min(Message.id)).where(_OPEN, Message.cause == Cause.IN_LINE).correlate(None).scalar_subquery()
_WAKE_THE_NEXT = (
    update(Message)
    .where(Message.id == _NEXT)
    .values({Message.due_at: bindparam("now"), Message.detail: None, Message.cause: None})
)


class _Stalled(Exception):
    """So long has passed since the gates that the row may be another task's by now."""


def outbox_ledger(policies: Policies) -> Ledger[Message]:
    return Ledger(
        Message,
        label="Messages",
        task="grillo.deliver",
        queue="grillo.delivery",
        handle=lambda job: _Delivery(job, policies).run(),
        lanes=lambda: _LANES,
        longest_wait=MAX_RETRY_WAIT,
    )


def key_of_part(message: Message, number: int) -> str:
    """It is the same on every try, so that a platform can drop a repeat."""
    return f"{message.key.hex}-{number}"


class _Delivery:
    def __init__(self, job: Job[Message], policies: Policies) -> None:
        self.job = job
        self.message = job.row
        self.policies = policies
        self.policy = policies.get(job.row.beat_type, UNDECLARED)
        self.path = job.row.path
        self.transport = transport_for(self.path)
        self.parts = self.transport.split(job.row.text) if self.transport else []
        self.sent = job.row.parts_sent
        self.doubt_since = job.row.doubt_since
        self.platform_hold: Hold | None = None
        self.part_began_at: datetime | None = None
        self.cleared_at = 0.0
        """When Postgres last let this task send, on the monotonic clock."""

    def run(self) -> None:
        if route_of(self.path) is TELEGRAM and is_public(self.message.chat) and not self.policy.asked_for:
            learn_username()
        with transaction() as db:
            if not self._admit(self._history(db)):
                return
        assert self.transport
        try:
            self._send(transport := self.transport)
        except _Stalled:
            self._persist(lambda history: self._put_back(history.db, 1, "the worker stalled before the send"))
        except SendError as error:
            failure = error
            self._persist(lambda history: self._failed(history, transport, failure))
        else:
            self._persist(lambda history: self._answered(history, Stop(Status.SENT)))

    def _history(self, db: Db) -> History:
        return LockedHistory(db, self.message.chat, besides_message=self.message.id)

    def _admit(self, history: History) -> bool:
        """Pass the gates and move to `sending`, in one transaction. False when there is nothing to send now."""
        db = history.db
        resumed = self.message.status is Status.SENDING
        stop = (self._too_late(db) if resumed else self._in_line(db)) or self._gates(history) or self._held(db)
        if isinstance(stop, Wait):
            self.job.defer(db, stop.seconds, stop.detail, {Message.cause: stop.cause, **stop.values})
        elif stop:
            self._end(history, stop)
        elif self.transport is None:
            self._end(history, Stop(Status.SENT))
        elif not self.parts:
            self._end(history, Stop(Status.REJECTED, "the platform would show nothing of this text"))
        else:
            self._about_to_send(history)
            return True
        return False

    def _too_late(self, db: Db) -> Stop | None:
        """What ends a message that an earlier try began to send."""
        if self.transport is None:
            return sending.no_route("its transport is no longer set up")
        if self.doubt_since and db.now - self.doubt_since >= timedelta(seconds=self.transport.resend_window):
            return Stop(Status.UNCERTAIN, self.message.detail or "the platform's answer is not on record")
        if self.message.expires_at and db.now >= self.message.expires_at:
            return Stop(Status.EXPIRED, "it waited too long")
        return None

    def _in_line(self, db: Db) -> Wait | None:
        outreach = [beat_type for beat_type, policy in self.policies.items() if policy.outreach]
        if db.value(_AHEAD, of_chat=self.message.chat, message_id=self.message.id, outreach=outreach, now=db.now):
            return Wait(SWEEP_INTERVAL, "waiting for an earlier message to this chat", Cause.IN_LINE)
        return None

    def _gates(self, history: History) -> Stop | Wait | None:
        if self.sent:
            return None
        newest_human = history.newest_human()
        if newest_human and not self.doubt_since:  # A key holds only on the path that it was first sent to.
            self.path = newest_human.path
        try:
            stop = sending.check(history, self.message, self.policy, newest_human)
        except GrilloError as error:
            return Wait(SWEEP_INTERVAL, f"a gate cannot be checked: {error}")
        # By the morning the platform has forgotten the key, and until then this message would hold up its whole chat.
        return Stop(Status.UNCERTAIN, stop.detail) if isinstance(stop, Wait) and self.doubt_since else stop

    def _held(self, db: Db) -> Wait | None:
        if self.transport is None:
            return None
        if (hold := holds.find(db, holds.of_chat(self.message.chat))) and hold.until > db.now:
            return Wait((hold.until - db.now).total_seconds(), hold.reason)
        self.platform_hold = hold = holds.find(db, self.transport.route.scope)
        # The dispatch leaves a held platform's messages alone, so this one needs no wait of its own.
        return Wait(0, hold.reason) if hold and not holds.lets_through(db, hold) else None

    def _about_to_send(self, history: History) -> None:
        self.cleared_at = time.monotonic()
        self.part_began_at = now = history.db.now
        self.job.update(
            history.db,
            {
                Message.status: Status.SENDING,
                Message.path: self.path,
                Message.parts_sent: self.sent,
                Message.said_at: self.message.said_at or now,
                Message.doubt_since: self.doubt_since or now,
                Message.detail: None,
                Message.cause: None,
            },
        )

    def _send(self, transport: Transport) -> None:
        while True:
            if time.monotonic() - self.cleared_at > LEASE / 3:
                raise _Stalled
            key = key_of_part(self.message, self.sent)
            transport.send(Part(self.path, self.parts[self.sent], key, self.message.beat_type, self.message.created_at))
            self.sent, self.doubt_since = self.sent + 1, None
            if self.sent == len(self.parts):
                return
            self._persist(self._about_to_send)

    def _failed(self, history: History, transport: Transport, error: SendError) -> None:
        db, chat, detail = history.db, self.message.chat, str(error)
        if error.wait:
            scope = holds.of_chat(chat) if error.scope == "chat" else transport.route.scope
            holds.strike(db, scope, detail, asked=error.wait)
        elif isinstance(error, BadSetting):
            holds.strike(db, transport.route.scope, detail, misconfigured=True)
        elif not isinstance(error, Refused):
            holds.strike(db, transport.route.scope, detail, suspect=chat)
        if isinstance(error, Unknown):
            self.doubt_since = self.doubt_since or self.part_began_at
        if isinstance(error, Refused):
            stop = sending.no_route(detail) if error.chat_closed else Stop(Status.REJECTED, detail, Cause.PLATFORM)
            self._answered(history, stop)
            if error.chat_closed:
                records.change(db, chat, {Chat.closed_at: db.now, Chat.closed_reason: detail})
        elif self.doubt_since and not transport.resend_window:
            self._end(history, Stop(Status.UNCERTAIN, detail))
        elif isinstance(error, BadSetting) and self.policy.outreach:
            # It is paid for, and meets every gate again, so it can wait for the operator as a proposal does.
            self._put_back(db, None, detail, {Message.expires_at: self.message.created_at + PROPOSAL_LIFE})
        else:
            self._put_back(db, error.wait, detail)

    def _put_back(self, db: Db, seconds: float | None, detail: str, values: Values = {}) -> None:
        """With no `seconds`, the message backs off. With nothing said yet, it meets the gates afresh."""
        values = {Message.doubt_since: self.doubt_since, **values}
        if not (self.sent or self.doubt_since):
            values = {Message.status: Status.PENDING, Message.said_at: None, **values}
        if seconds:
            self.job.defer(db, min(seconds, holds.MAX_ASKED), detail, values)
        else:
            self.job.back_off(db, detail, values)

    def _answered(self, history: History, stop: Stop) -> None:
        """End the message on the platform's clear answer, which also shows that the platform is up."""
        self._end(history, stop)
        if self.platform_hold:
            holds.lift(history.db, self.platform_hold.scope)

    def _end(self, history: History, stop: Stop) -> None:
        """Settle the message, record what arrived of it, and wake the next one in line."""
        db, detail = history.db, stop.detail
        status = Status.UNCERTAIN if self.doubt_since else stop.status
        if status is not Status.SENT and self.sent:
            detail = f"{detail} ({self.sent} of {len(self.parts)} parts had arrived)"
        said = status in (Status.SENT, Status.UNCERTAIN) or self.sent
        ended: dict[Column, object] = {
            Message.path: self.path,
            Message.said_at: (self.message.said_at or db.now) if said else None,
            Message.parts_sent: self.sent,
            Message.doubt_since: None,
            Message.cause: stop.cause,
            Message.matched: stop.matched,
        }
        if arrived := self.message.text if status is Status.SENT else "\n".join(self.parts[: self.sent]):
            ended[Message.line_id] = record(history, self.message, self.path, arrived)
        self.job.settle(db, status, detail, ended)
        if status is Status.UNCERTAIN:
            records.change(db, self.message.chat)  # It counts as said, though the history gains no line.
        db.run(_WAKE_THE_NEXT, of_chat=self.message.chat, now=db.now)

    def _persist(self, write: Callable[[History], None]) -> None:
        """Only this task knows the platform's answer, so it sits out a restart of Postgres to put that on record."""
        persistently(lambda db: write(self._history(db)))
