"""What the API answers, as its OpenAPI schema shows it."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict


class Shape(BaseModel):
    model_config = ConfigDict(extra="allow")


class Refusal(Shape):
    detail: str


class Added(Shape):
    read: int
    added: int
    skipped: int


class Warned(Shape):
    warning: str | None = None


class AddedLines(Warned, Added):
    edited: int = 0


class Deleted(Shape):
    deleted: int


class Logged(Warned):
    id: int


class Failure(Shape):
    id: int
    status: str
    detail: str | None


class Line(Shape):
    id: int
    interface_path: str
    sender_id: str | None
    sender_name: str | None
    text: str
    created_at: datetime


class Lines(Shape):
    lines: list[Line]
    next: int | None


class Message(Shape):
    id: int
    status: str
    detail: str | None
    interface_path: str
    beat_type: str
    text: str
    model: str | None
    matched: str | None
    created_at: datetime
    due_at: datetime | None
    settled_at: datetime | None


class Accepted(Warned, Message):
    pass


class Chat(Shape):
    interface_path: str
    name: str | None
    verdict: str
    reason: str
    until: datetime | None
    next_at: datetime | None
    muted: bool
    muted_until: datetime | None
    hours: list[int]
    usual_hours: list[int]
    timezone: str | None
    last_human_at: datetime | None
    last_own_at: datetime | None
    unanswered: int


class Chats(Shape):
    chats: list[Chat]
    next: str | None


class Forgotten(Shape):
    interface_path: str
    muted: bool
    deleted: dict[str, int]
    note: str


class Run(Shape):
    id: int
    beat: str
    scheduled: bool
    dry_run: bool
    started_at: datetime
    finished_at: datetime | None
    error: str | None
    summary: dict[str, Any]


class Runs(Shape):
    runs: list[Run]
    next: int | None


class Preview(Shape):
    days: int
    covered: int
    remaining: int
    stored_days: int
    age_days: int


class Compaction(Shape):
    success: bool
    running: bool
    dry_run: bool
    started_at: datetime | None
    finished_at: datetime | None
    error: str | None
    summary: dict[str, Any] | None
    preview: Preview | None


class Started(Compaction):
    started: bool
    reason: str | None = None
