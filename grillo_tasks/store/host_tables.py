"""The host's tables, with the columns that Grillo uses. `host.py` says which of them a store really has."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Text, TypeDecorator, cast
from sqlalchemy.orm import Mapped, mapped_column

from grillo_tasks.store.declared import Row


class JsonText(TypeDecorator[str]):
    """JSON that one store keeps as text and another as JSONB. It is read and written as text in both."""

    impl = Text
    cache_ok = True

    def column_expression(self, column: ColumnElement[Any]) -> ColumnElement[str]:
        return cast(column, Text)


class HostRow(Row):
    __abstract__ = True

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-2)
    created_at: Mapped[datetime] = mapped_column(sort_order=-1)


class HistoryLine(HostRow):
    __tablename__ = "chat_history_cache"

    interface_path: Mapped[str]
    sender_name: Mapped[str | None]
    sender_id: Mapped[str | None]
    message_text: Mapped[str]


class DiaryColumns(HostRow):
    __abstract__ = True

    content: Mapped[str]
    personal_thought: Mapped[str | None]
    emotions: Mapped[str | None] = mapped_column(JsonText)
    interaction_summary: Mapped[str | None]
    interface: Mapped[str | None]
    chat_id: Mapped[str | None]
    thread_id: Mapped[str | None]
    user_message: Mapped[str | None]
    context_tags: Mapped[str | None] = mapped_column(JsonText)


class DiaryEntry(DiaryColumns):
    __tablename__ = "ai_diary"


class ArchivedEntry(DiaryColumns):
    __tablename__ = "ai_diary_archive"


class StoredMemory(HostRow):
    __tablename__ = "memories"

    content: Mapped[str]
    author: Mapped[str | None]
    source: Mapped[str | None]
    tags: Mapped[str | None] = mapped_column(JsonText)
    scope: Mapped[str | None]
    emotion: Mapped[str | None]


class IndexEntry(HostRow):
    """Says which diary rows a memory covers."""

    __tablename__ = "archived_memories"

    tag: Mapped[str | None]
    summary: Mapped[str]
    source_ids: Mapped[str | None] = mapped_column(JsonText)
    source_count: Mapped[int | None]
    llm_model: Mapped[str | None]
    confidence: Mapped[float | None]
    notes: Mapped[str | None] = mapped_column(JsonText)
    compaction_level: Mapped[int | None]
    total_source_chars: Mapped[int | None]
    summary_chars: Mapped[int | None]
    created_by: Mapped[str | None]


class Failure(HostRow):
    __tablename__ = "llm_failure_log"

    failure_code: Mapped[str]
    stage: Mapped[str]
    reason: Mapped[str]
    interface_path: Mapped[str | None]
    marks: Mapped[str | None] = mapped_column("metadata", JsonText)
    is_test: Mapped[int] = mapped_column(server_default="0", info={"optional": True})


REQUIRED = (HistoryLine, DiaryEntry, ArchivedEntry, StoredMemory, IndexEntry, Failure)


class ConfigEntry(Row):
    __tablename__ = "config"

    config_key: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str | None] = mapped_column(JsonText)
    updated_at: Mapped[datetime | None]


class Activity(Row):
    """What SyntH's History page shows."""

    __tablename__ = "grillo_activity_log"
    __table_args__ = ({"implicit_returning": False},)

    id: Mapped[int] = mapped_column(primary_key=True, server_default="0")
    beat_type: Mapped[str]
    prompt_text: Mapped[str]
    response_text: Mapped[str | None]
    executed_at: Mapped[datetime | None]
    diary_entry_id: Mapped[int | None]
    marks: Mapped[str | None] = mapped_column("metadata", JsonText)


class UsedPath(Row):
    __tablename__ = "interface_paths"

    interface_path: Mapped[str] = mapped_column(primary_key=True)
    last_used: Mapped[float | None]


class BlockedPerson(Row):
    __tablename__ = "blocklist"

    user_id: Mapped[int] = mapped_column(primary_key=True)


class DeadTarget(Row):
    __tablename__ = "delivery_dead_targets"

    interface: Mapped[str] = mapped_column(primary_key=True)
    chat_id: Mapped[str] = mapped_column(primary_key=True)


OPTIONAL = (ConfigEntry, Activity, UsedPath, BlockedPerson, DeadTarget)
