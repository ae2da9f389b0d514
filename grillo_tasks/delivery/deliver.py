"""One message's way out: gates, send, record.

`doubt_since` is committed before each part goes out, and cleared by a certain answer. Whoever finds it set knows that
the part may have arrived, and sends it again only while the platform still drops a repeat of its key.
"""

import time
from collections.abc import Callable
from datetime import datetime, timedelta

from grillo_tasks.chats import records as chats
from grillo_tasks.chats.history import History
from grillo_tasks.delivery.gates import sending
from grillo_tasks.delivery.gates.sending import Stop
from grillo_tasks.delivery.record import record
from grillo_tasks.delivery.transports import transport_for
from grillo_tasks.delivery.transports.base import NotNow, Part, Refused, SendError, Transport, Unknown
from grillo_tasks.jobs import holds
from grillo_tasks.jobs.locks import LEASE
from grillo_tasks.jobs.owed import Job
from grillo_tasks.settings import SWEEP_INTERVAL, GrilloError
from grillo_tasks.store.db import Db, persistently, transaction

MAX_RETRY_WAIT = 30
"""Seconds between tries while a platform cannot be reached."""
_IN_LINE = "waiting for an earlier message to this chat"
_NO_ANSWER = "the platform's answer is not on record"


def deliver(job: Job) -> None:
    _Delivery(job).run()


class _Delivery:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.message = job.row
        self.path: str = job.row.path
        self.transport = transport_for(self.path)
        self.parts: list[str] = self.transport.split(job.row.text) if self.transport else []
        self.sent: int = job.row.parts_sent
        self.doubt_since: datetime | None = job.row.doubt_since
        self.cleared_at = 0.0
        """When Postgres last let this task send, on the monotonic clock."""

    def run(self) -> None:
        with transaction() as db:
            if not self._admit(self._history(db)):
                return
        assert self.transport
        try:
            self._send(self.transport)
        except SendError as error:
            failure = error
            self._persist(lambda history: self._failed(history, failure))
        else:
            self._persist(lambda history: self._end(history, "sent"))

    def _history(self, db: Db) -> History:
        chats.lock(db, self.message.chat)
        return History(db, self.message.chat, besides_message=self.message.id)

    def _admit(self, history: History) -> bool:
        """Pass the gates and move to `sending`, in one transaction. False when there is nothing to send now."""
        stop = self._held(history.db)
        if not stop and not self.sent:
            newest_human = history.newest_human()
            if newest_human and not self.doubt_since:  # A key holds only on the path that it was first sent to.
                self.path = newest_human.path
            try:
                stop = sending.check(history, self.message, newest_human)
            except GrilloError as error:
                stop = Stop("pending", f"a gate cannot be checked: {error}", wait=SWEEP_INTERVAL)
        if stop and stop.wait:
            self.job.defer(history.db, stop.wait, stop.detail)
        elif stop:
            self._end(history, stop.status, stop.detail, matched=stop.matched)
        elif self.transport is None:
            self._end(history, "sent")
        elif not self.parts:
            self._end(history, "rejected", "the platform would show nothing of this text")
        else:
            self._about_to_send(history)
            return True
        return False

    def _held(self, db: Db) -> Stop | None:
        if self.message.status == "sending":
            if self.transport is None:
                return Stop("rejected", "unroutable: its transport is no longer set up")
            if self.doubt_since and db.now - self.doubt_since >= timedelta(seconds=self.transport.resend_window):
                return Stop("uncertain", self.message.detail or _NO_ANSWER)
            if db.now >= self.message.expires_at:
                return Stop("expired", "it waited too long")
        elif db.value(
            """
            SELECT true FROM grillo.outbox WHERE chat = :chat AND settled_at IS NULL
            AND (status = 'sending' OR id < :id AND status = 'pending' AND beat_type <> 'observer') LIMIT 1
            """,
            chat=self.message.chat,
            id=self.message.id,
        ):
            return Stop("pending", _IN_LINE, wait=SWEEP_INTERVAL)
        hold = self.transport and holds.current(db, [self._scope("chat"), self._scope("platform")])
        return Stop("pending", hold.reason, wait=hold.wait) if hold and hold.wait > 0 else None

    def _about_to_send(self, history: History) -> None:
        self.cleared_at = time.monotonic()
        self.job.update(
            history.db,
            status="sending",
            path=self.path,
            parts_sent=self.sent,
            said_at=self.message.said_at or history.db.now,
            doubt_since=self.doubt_since or history.db.now,
            detail=None,
        )

    def _send(self, transport: Transport) -> None:
        while True:
            if time.monotonic() - self.cleared_at > LEASE / 3:
                raise NotNow("the worker stalled before the send")  # The row may be another's by now.
            key = f"{self.message.key.hex}-{self.sent}"
            transport.send(Part(self.path, self.parts[self.sent], key, self.message.beat_type, self.message.created_at))
            self.sent, self.doubt_since = self.sent + 1, None
            if self.sent == len(self.parts):
                return
            self._persist(self._about_to_send)

    def _failed(self, history: History, error: SendError) -> None:
        db, detail = history.db, str(error)
        assert self.transport
        if error.wait:
            holds.strike(db, self._scope(error.scope), detail, error.wait)
        if isinstance(error, Unknown):
            self.doubt_since = self.doubt_since or db.now - timedelta(seconds=time.monotonic() - self.cleared_at)
        if isinstance(error, Refused):
            self._end(history, "rejected", f"unroutable: {detail}" if error.chat_closed else detail)
            if error.chat_closed:
                chats.note(db, self.message.chat, closed_at=db.now, closed_reason=detail)
        elif self.doubt_since and not self.transport.resend_window:
            self._end(history, "uncertain", detail)
        else:
            wait = min(error.wait or min(2 ** (self.message.attempt - 1), MAX_RETRY_WAIT), holds.MAX_ASKED)
            # With nothing said yet, the message is pending again, and meets the gates afresh.
            unsaid = {} if self.sent or self.doubt_since else {"status": "pending", "said_at": None}
            self.job.defer(db, wait, detail, doubt_since=self.doubt_since, **unsaid)

    def _end(self, history: History, status: str, detail: str | None = None, **values: object) -> None:
        """Settle the message, record what arrived of it, and wake the next one in line."""
        db = history.db
        if self.doubt_since:
            status = "uncertain"
        if status != "sent" and self.sent:
            detail = f"{detail} ({self.sent} of {len(self.parts)} parts had arrived)"
        said = status in ("sent", "uncertain") or self.sent
        said_at = (self.message.said_at or db.now) if said else None
        self.job.settle(
            db, status, detail, path=self.path, said_at=said_at, parts_sent=self.sent, doubt_since=None, **values
        )
        if arrived := self.message.text if status == "sent" else "\n".join(self.parts[: self.sent]):
            record(history, self.message, self.path, arrived)
        db.run(
            """
            UPDATE grillo.outbox SET due_at = now(), detail = NULL WHERE id = (
                SELECT min(id) FROM grillo.outbox WHERE chat = :chat AND settled_at IS NULL AND detail = :in_line
            )
            """,
            chat=self.message.chat,
            in_line=_IN_LINE,
        )

    def _persist(self, write: Callable[[History], None]) -> None:
        """Only this task knows the platform's answer, so it sits out a restart of Postgres to put that on record."""
        persistently(lambda db: write(self._history(db)))

    def _scope(self, scope: str) -> str:
        return f"chat:{self.message.chat}" if scope == "chat" else f"platform:{type(self.transport).__name__}"
