"""The table of notes."""

import datetime as dt

from sqlalchemy import Identity, Index, Integer, func, text
from sqlalchemy.orm import Mapped, mapped_column

from grillo_tasks.store.declared import OwnRow
from grillo_tasks.store.statuses import NoteKind


class Note(OwnRow):
    """One thing to know about a chat."""

    __tablename__ = "notes"
    __table_args__ = (
        Index("notes_chat", "chat", "id"),
        Index("notes_plans", "date", postgresql_where=text("kind = 'plan' AND ended_at IS NULL")),
    )

    id: Mapped[int] = mapped_column(Identity(always=True), primary_key=True)
    chat: Mapped[str]
    kind: Mapped[NoteKind]
    text: Mapped[str]
    date: Mapped[dt.date | None]
    """The day of a plan, or the day on which a wait ends, in the chat's zone."""

    # The person's line on which it rests. A note that was added through the API has only its time.
    line_id: Mapped[int | None]
    quote: Mapped[str | None]
    speaker: Mapped[str | None]
    said_at: Mapped[dt.datetime]

    created_at: Mapped[dt.datetime] = mapped_column(server_default=func.now())
    ended_at: Mapped[dt.datetime | None]
    """Set once it was replaced, crowded out or outlived. It is then kept, and not shown."""
    replaced_by: Mapped[int | None]

    # A plan's follow-up.
    message_id: Mapped[int | None]
    """The newest message that was written to ask about it."""
    tries: Mapped[int] = mapped_column(Integer, server_default="0")
    tried_at: Mapped[dt.datetime | None]
