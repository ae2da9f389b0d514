"""Grillo's tables, but for those of owed work. A test holds the migrations equal to what is declared."""

from datetime import date, datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import (
    Boolean,
    ColumnElement,
    Computed,
    ForeignKey,
    Identity,
    Index,
    Integer,
    UniqueConstraint,
    exists,
    func,
    literal_column,
    select,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column

from grillo_tasks.store.declared import OwnRow
from grillo_tasks.store.host_tables import HistoryLine
from grillo_tasks.store.ledgers import index_where
from grillo_tasks.store.statuses import Ending, Standing

_UNREAD = "(read_until IS NULL OR human_at > read_until OR unread_ids <> '{}')"


class StateEntry(OwnRow):
    __tablename__ = "state"

    key: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[Any] = mapped_column(JSONB)


GROUP = "^(telegram_bot/-[^/]*|discord_bot/[^/]+/[^/]+|matrix/[^/]*)"
"""The part of a public chat's name that all its threads share."""


class Chat(OwnRow):
    """One row a chat. Locking it serialises all that is said in the chat, stored for it or forgotten of it."""

    __tablename__ = "chats"
    __table_args__ = (
        index_where("chats_to_review", "review_at IS NOT NULL", "review_at"),
        index_where("chats_eligible", "verdict = 'eligible'", "tried_at"),
        index_where("chats_to_read", _UNREAD, "human_at"),
        index_where("chats_to_fold", "unfolded_at IS NOT NULL", "unfolded_at"),
        index_where("chats_of_a_group", "whole_group IS NOT NULL", "whole_group"),
    )

    chat: Mapped[str] = mapped_column(primary_key=True)
    whole_group: Mapped[str | None] = mapped_column(Computed(f"\"substring\"(chat, '{GROUP}'::text)", persisted=True))

    # What the operator or the host chose.
    muted: Mapped[bool] = mapped_column(server_default="false")
    muted_until: Mapped[datetime | None]
    timezone: Mapped[str | None]
    persona: Mapped[str | None]
    bot_name: Mapped[str | None]
    forgotten_at: Mapped[datetime | None]

    # What its history says. `chats/catch_up.py` keeps these up.
    paths: Mapped[list[str]] = mapped_column(server_default="{}")
    name: Mapped[str | None]
    """Of the person who wrote last."""
    person_id: Mapped[str | None]
    """Of any one person who has written."""
    crowd: Mapped[bool] = mapped_column(server_default="false")
    """Whether another person has written too."""
    human_at: Mapped[datetime | None]
    own_at: Mapped[datetime | None]
    stop_at: Mapped[datetime | None]
    """The newest /stop. It outlasts the line that held it."""
    start_at: Mapped[datetime | None]
    hours: Mapped[bytes] = mapped_column(server_default="")
    """When its people write, as `chats/hours.py` keeps it."""
    said_stop_at: Mapped[datetime | None]
    """The newest plain "stop" that answered an outreach."""
    said_start_at: Mapped[datetime | None]

    # What Grillo found.
    tried_at: Mapped[datetime | None]
    """When the observer last chose it."""
    left_alone_at: Mapped[datetime | None]
    """The time of the human line in which the model read a wish to be left alone."""
    silent_at: Mapped[datetime | None]
    """When the model last saw the chat, and chose to say nothing."""
    closed_at: Mapped[datetime | None]
    """When the platform said that the bot cannot write here."""
    closed_reason: Mapped[str | None]
    verdict: Mapped[Standing | None]
    review_at: Mapped[datetime | None]
    """When `verdict` may no longer hold. With none, it holds until something happens in the chat."""

    # A line was read for notes if its id is at most `read_id`, and its time is no later than `read_until`.
    read_id: Mapped[int] = mapped_column(server_default="0")
    read_until: Mapped[datetime | None]
    read_failures: Mapped[int] = mapped_column(Integer, server_default="0")
    """How often in a row the reading of the next lines went wrong."""
    unread_ids: Mapped[list[int]] = mapped_column(server_default="{}")
    """Lines behind those marks that are still to be read, or were edited."""

    # A line that recall has not indexed is no older than `unindexed_at`, or its id is above both `indexed_id` and the
    # id up to which the rows have caught up.
    unindexed_at: Mapped[datetime | None]
    indexed_id: Mapped[int] = mapped_column(server_default="0")

    # A line is in the diary if its id is at most `folded_id`, and its time is before `folded_until`.
    folded_id: Mapped[int] = mapped_column(server_default="0")
    folded_until: Mapped[datetime | None]
    unfolded_at: Mapped[datetime | None]
    """Every line that is older than this is in the diary. With none, all are."""

    @classmethod
    def has_unread_lines(cls) -> ColumnElement[bool]:
        return literal_column(_UNREAD, Boolean)


class Vector(OwnRow):
    """What a text of this chat means, for the repeat gate. One that is deleted is made again when it is needed."""

    __tablename__ = "vectors"

    chat: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[UUID] = mapped_column(primary_key=True)
    """Of the text."""
    vector: Mapped[bytes]
    created_at: Mapped[datetime]

    @classmethod
    def prunable(cls, cutoff: datetime, now: datetime) -> ColumnElement[bool]:
        return cls.created_at < cutoff


class Hold(OwnRow):
    """The fleet leaves a scope (a model, a platform, a chat) alone for a while."""

    __tablename__ = "holds"

    scope: Mapped[str] = mapped_column(primary_key=True)
    until: Mapped[datetime]
    asked_until: Mapped[datetime]
    """The part of the hold that the other side asked for."""
    strikes: Mapped[int] = mapped_column(Integer, server_default="1")
    probing: Mapped[bool] = mapped_column(server_default="false")
    struck_at: Mapped[datetime] = mapped_column(server_default=func.now())
    reason: Mapped[str]
    suspect: Mapped[str | None]
    """The only work that has failed there. While there is one, the fault may be its own, and nothing else is held."""
    misconfigured: Mapped[bool] = mapped_column(server_default="false")
    """Whether only the operator can end the fault."""

    @classmethod
    def prunable(cls, cutoff: datetime, now: datetime) -> ColumnElement[bool]:
        return cls.until < now - timedelta(days=1)


class Run(OwnRow):
    __tablename__ = "runs"
    __table_args__ = (
        UniqueConstraint("beat", "slot"),
        index_where("runs_one_open_pass", "beat = 'compaction' AND finished_at IS NULL", "beat", unique=True),
        Index("runs_newest", "beat", "id"),
        index_where("runs_awaited", "task_id IS NOT NULL", "id"),
    )

    id: Mapped[int] = mapped_column(Identity(always=True), primary_key=True)
    beat: Mapped[str]
    slot: Mapped[str | None]
    """None for a manual run."""
    dry_run: Mapped[bool]
    task_id: Mapped[str | None]
    """The task that still waits for this run's summary."""
    started_at: Mapped[datetime] = mapped_column(server_default=func.now())
    finished_at: Mapped[datetime | None]
    ending: Mapped[Ending | None]
    error: Mapped[str | None]
    summary: Mapped[dict[str, Any]] = mapped_column(server_default="{}")

    @classmethod
    def prunable(cls, cutoff: datetime, now: datetime) -> ColumnElement[bool]:
        """Each beat keeps its newest scheduled run, and its newest manual one."""
        newest = select(func.max(cls.id)).group_by(cls.beat, cls.slot.is_(None)).correlate(None)
        return (cls.finished_at < cutoff) & cls.task_id.is_(None) & cls.id.not_in(newest)


class Compaction(OwnRow):
    """A memory that Grillo wrote."""

    __tablename__ = "compactions"
    __table_args__ = (Index("compactions_day", "chat", "day"), Index("compactions_run", "run_id"))

    id: Mapped[int] = mapped_column(Identity(always=True), primary_key=True)
    run_id: Mapped[int]
    chat: Mapped[str]
    """The owner. Empty for the shared diary."""
    day: Mapped[date]
    last_day: Mapped[date]
    memory_id: Mapped[int | None]
    """None for a day that says nothing."""
    index_id: Mapped[int]
    created_at: Mapped[datetime] = mapped_column(server_default=func.now())
    restored_at: Mapped[datetime | None]


class Source(OwnRow):
    """A diary row in a memory. The primary key lets it into one alone. A restored row stays here, and so stays raw."""

    __tablename__ = "sources"
    __table_args__ = (Index("sources_compaction", "compaction_id"),)

    diary_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    compaction_id: Mapped[int] = mapped_column(ForeignKey(Compaction.id, ondelete="CASCADE"))
    day: Mapped[date]
    archive_id: Mapped[int | None]
    """None while the row is in the diary."""
    extra: Mapped[dict[str, Any]]
    """The columns that the archive cannot hold as they were. For a row that stayed in the diary, its digest."""
    restored: Mapped[bool] = mapped_column(server_default="false")
    activity_ids: Mapped[list[int] | None]
    """The entries of SyntH's activity log that pointed to the row."""


class UnfinishedDay(OwnRow):
    """A day that was tried, and has no memory yet."""

    __tablename__ = "unfinished_days"

    chat: Mapped[str] = mapped_column(primary_key=True)
    day: Mapped[date] = mapped_column(primary_key=True)
    tried_at: Mapped[datetime]
    tried_with: Mapped[str] = mapped_column(server_default="")
    """A digest of the model's name and the day's rows. Failures count only while it stays the same."""
    failures: Mapped[int] = mapped_column(Integer, server_default="0")
    nights_to_skip: Mapped[int] = mapped_column(Integer, server_default="0")
    answers: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    """What the model has already said of it, by each prompt's digest."""


class Receipt(OwnRow):
    """The digest of a posted line's id, or of a posted diary entry."""

    __tablename__ = "received"

    digest: Mapped[UUID] = mapped_column(primary_key=True)
    line_id: Mapped[int | None]
    """The line's id in the history. None for an entry, and for a line that the first release took."""


class LineMark(OwnRow):
    """What a line is, where the host's table has no column for it. Most lines have no mark."""

    __tablename__ = "line_marks"
    __table_args__ = (Index("line_marks_chat", "chat"),)

    line_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    chat: Mapped[str]
    is_bot: Mapped[bool] = mapped_column(server_default="false")
    """Another bot wrote it."""
    is_fallback: Mapped[bool] = mapped_column(server_default="false")
    """It is the host's apology for a failure."""


class NotedLine(OwnRow):
    """A line that was considered for a passive memory."""

    __tablename__ = "noted_lines"

    line_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)

    @classmethod
    def prunable(cls, cutoff: datetime, now: datetime) -> ColumnElement[bool]:
        return ~exists().where(HistoryLine.id == cls.line_id, HistoryLine.created_at >= cutoff)


class Tally(OwnRow):
    """An hour's settled rows of one ledger and one outcome."""

    __tablename__ = "tallies"

    hour: Mapped[datetime] = mapped_column(primary_key=True)
    ledger: Mapped[str] = mapped_column(primary_key=True)
    outcome: Mapped[str] = mapped_column(primary_key=True)
    count: Mapped[int]
    model_calls: Mapped[int]
    prompt_tokens: Mapped[int]
    completion_tokens: Mapped[int]
