"""The tables of owed work. `jobs/owed.py` is the one mechanism that works them."""

from datetime import date, datetime
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Identity,
    Index,
    Integer,
    SQLColumnExpression,
    Text,
    case,
    cast,
    exists,
    false,
    func,
    text,
)
from sqlalchemy.orm import Mapped, declared_attr, mapped_column

from grillo_tasks.store.declared import OwnRow
from grillo_tasks.store.notes import Note
from grillo_tasks.store.statuses import Cause, NoteKind, Outcome, Status

DRY_RUN = "dry_run"
"""In the totals, the outcome of a day for which a dry run made a memory."""


def index_where(name: str, where: str, *columns: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, postgresql_where=text(where))


class Owed(OwnRow):
    """A row is open until `settled_at` is set."""

    __abstract__ = True

    id: Mapped[int] = mapped_column(Identity(always=True), primary_key=True)
    run_id: Mapped[int | None]
    chat: Mapped[str]
    status: Mapped[Outcome] = mapped_column(server_default=Status.PENDING)
    detail: Mapped[str | None]
    """For people to read. No code acts on it."""
    created_at: Mapped[datetime] = mapped_column(server_default=func.now())
    due_at: Mapped[datetime | None] = mapped_column(server_default=func.now())
    """With none, the row waits for something else to settle it."""
    expires_at: Mapped[datetime | None]
    lease_until: Mapped[datetime | None]
    """In real time, whatever the clock says."""
    running: Mapped[bool] = mapped_column(server_default="false")
    attempt: Mapped[int] = mapped_column(Integer, server_default="0")
    crashes: Mapped[int] = mapped_column(Integer, server_default="0")
    """Tries that raised, or whose worker died."""
    failures: Mapped[int] = mapped_column(Integer, server_default="0")
    """Tries in a row that went wrong in any way. The row's wait grows with them."""
    settled_at: Mapped[datetime | None]
    model: Mapped[str | None]
    """The model that answered last. For a message, the one that wrote it."""
    model_calls: Mapped[int] = mapped_column(Integer, server_default="0")
    prompt_tokens: Mapped[int] = mapped_column(server_default="0")
    completion_tokens: Mapped[int] = mapped_column(server_default="0")

    @declared_attr.directive
    def __table_args__(cls) -> Any:
        name = cls.__tablename__
        return (
            index_where(f"{name}_due", "settled_at IS NULL", "due_at", "id"),
            index_where(f"{name}_leased", "lease_until IS NOT NULL", "lease_until"),
            index_where(f"{name}_settled", "settled_at IS NOT NULL", "settled_at"),
            index_where(f"{name}_run", "run_id IS NOT NULL", "run_id"),
            Index(f"{name}_chat", "chat", "id"),
            *cls.more_indexes(),
        )

    @classmethod
    def more_indexes(cls) -> list[Index]:
        return []

    @classmethod
    def prunable(cls, cutoff: datetime, now: datetime) -> ColumnElement[bool]:
        return cls.settled_at < cutoff

    @classmethod
    def counted_as(cls) -> SQLColumnExpression[str]:
        """The outcome under which a settled row shows in the totals."""
        return cast(cls.status, Text)

    @classmethod
    def set_aside_as(cls) -> Status | ColumnElement[Any]:
        """The outcome of a row that keeps crashing its task."""
        return Status.FAILED

    @classmethod
    def went_wrong(cls) -> ColumnElement[bool]:
        """The test for a settled row that shows a fault, where others only show a gate at work."""
        return cls.status == Status.FAILED

    @classmethod
    def untidied(cls) -> ColumnElement[bool]:
        """The test for a row whose work is over, but whose beat has yet to tidy up after it."""
        return false()


class Draft(Owed):
    """An outreach that is yet to be written."""

    __tablename__ = "drafts"

    reactive: Mapped[bool]
    follow_up: Mapped[bool] = mapped_column(server_default="false")
    """Whether it asks about a plan."""

    # What came of its message within a day. `beats/observer/responses.py` fills these in once they are final.
    reply_seconds: Mapped[int | None]
    opted_out: Mapped[bool | None]

    @classmethod
    def more_indexes(cls) -> list[Index]:
        return [index_where("drafts_one_open", "settled_at IS NULL", "chat", unique=True)]


class Reading(Owed):
    """A chat whose new lines are yet to be read for notes."""

    __tablename__ = "readings"

    @classmethod
    def more_indexes(cls) -> list[Index]:
        return [index_where("readings_one_open", "settled_at IS NULL", "chat", unique=True)]


class OwedReply(Owed):
    """A reply to a turn on which the host's model failed."""

    __tablename__ = "replies"

    failure_id: Mapped[int] = mapped_column(unique=True)
    failed_at: Mapped[datetime]
    posted: Mapped[bool] = mapped_column(server_default="false")
    """Whether the host told of the failure, so that no scan had to find it."""
    line_id: Mapped[int | None]
    """The history's id of the line that failed, if the host named one."""
    asker_id: Mapped[str | None]
    """The sender whom its message answers."""
    marked: Mapped[bool] = mapped_column(server_default="false")
    """Whether its outcome is on the host's failure row."""

    @classmethod
    def more_indexes(cls) -> list[Index]:
        return [index_where("replies_unmarked", "settled_at IS NOT NULL AND NOT marked", "id")]

    @classmethod
    def prunable(cls, cutoff: datetime, now: datetime) -> ColumnElement[bool]:
        return super().prunable(cutoff, now) & cls.marked

    @classmethod
    def untidied(cls) -> ColumnElement[bool]:
        sent = exists().where(Message.reply_id == cls.id, Message.settled_at.is_not(None))
        return ~cls.marked & (cls.settled_at.is_not(None) | sent)


class Day(Owed):
    """A day, or a cluster, that a pass has taken."""

    __tablename__ = "days"

    day: Mapped[date]
    last_day: Mapped[date]
    tag: Mapped[str | None]
    """Set for a cluster."""
    source_ids: Mapped[list[int]]
    replaces: Mapped[list[int] | None]
    """The compactions that hold these rows now. They are undone when the new memory is written."""
    cycle: Mapped[int] = mapped_column(Integer)
    source_chars: Mapped[int] = mapped_column(Integer, server_default="0")
    summary_chars: Mapped[int] = mapped_column(Integer, server_default="0")
    memory_content: Mapped[str | None]
    """Kept for a dry run alone."""

    @classmethod
    def counted_as(cls) -> SQLColumnExpression[str]:
        return case((cls.memory_content.is_(None), super().counted_as()), else_=DRY_RUN)

    @classmethod
    def set_aside_as(cls) -> Status:
        return Status.WRITE_FAILED


class Message(Owed):
    __tablename__ = "outbox"

    path: Mapped[str]
    platform: Mapped[str] = mapped_column(server_default="")
    """The name of its route. Empty for a path that no platform serves."""
    text: Mapped[str]
    beat_type: Mapped[str]
    cause: Mapped[Cause | None]
    key: Mapped[UUID] = mapped_column(server_default=func.gen_random_uuid())
    draft_id: Mapped[int | None] = mapped_column(unique=True)
    reply_id: Mapped[int | None] = mapped_column(unique=True)
    seen_id: Mapped[int | None]
    """The newest history id that its draft saw, at `seen_at`."""
    seen_at: Mapped[datetime | None]
    said_at: Mapped[datetime | None]
    """Set while any of it may have reached the chat."""
    parts_sent: Mapped[int] = mapped_column(Integer, server_default="0")
    doubt_since: Mapped[datetime | None]
    """The next part went out then, and no answer is on record."""
    matched: Mapped[str | None]
    """The line that a duplicate repeated."""
    line_id: Mapped[int | None]
    """The history's id of the line that it became."""
    posted_id: Mapped[str | None]
    """The host's own id for it, which makes posting it again safe."""

    @classmethod
    def more_indexes(cls) -> list[Index]:
        return [
            index_where("outbox_one_sending", "status = 'sending'", "chat", unique=True),
            index_where("outbox_one_outreach", "settled_at IS NULL AND draft_id IS NOT NULL", "chat", unique=True),
            index_where("outbox_one_reply", "settled_at IS NULL AND reply_id IS NOT NULL", "chat", unique=True),
            index_where("outbox_one_posting", "posted_id IS NOT NULL", "chat", "posted_id", unique=True),
            index_where("outbox_open", "settled_at IS NULL", "chat", "id"),
            index_where("outbox_due_by_platform", "settled_at IS NULL", "platform", "due_at", "id"),
            index_where("outbox_unconfirmed", "status IN ('sending', 'uncertain')", "chat"),
        ]

    @classmethod
    def prunable(cls, cutoff: datetime, now: datetime) -> ColumnElement[bool]:
        """A follow-up may come months after a chat's last line, and its gates count the outreach since that line."""
        plan = exists().where(Note.chat == cls.chat, Note.kind == NoteKind.PLAN, Note.ended_at.is_(None))
        recent = plan.where(Note.date > cutoff.date())
        return super().prunable(cutoff, now) & (cls.draft_id.is_(None) | ~recent)

    @classmethod
    def set_aside_as(cls) -> ColumnElement[Any]:
        return case((cls.status == Status.SENDING, Status.UNCERTAIN.value), else_=Status.REJECTED.value)

    @classmethod
    def went_wrong(cls) -> ColumnElement[bool]:
        return (cls.status == Status.UNCERTAIN) | (cls.cause == Cause.PLATFORM).is_(True)

    @classmethod
    def unconfirmed(cls) -> ColumnElement[bool]:
        """It may have arrived, and is not in the history."""
        return cls.status.in_([Status.SENDING, Status.UNCERTAIN])
