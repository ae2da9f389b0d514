"""The tables of recall: its index, and what it must leave out."""

from datetime import date, datetime

from sqlalchemy import ARRAY, Identity, Index, Integer
from sqlalchemy.orm import Mapped, mapped_column

from grillo_tasks.store.declared import OwnRow


class Segment(OwnRow):
    """Part of the index of one shelf. It holds no text, and can always be made again from the host's tables.

    `memory/recall/packing.py` gives the format of its last three columns.
    """

    __tablename__ = "segments"
    __table_args__ = (Index("segments_chat", "chat"),)

    id: Mapped[int] = mapped_column(Identity(always=True), primary_key=True)
    chat: Mapped[str]
    """The owner. Empty for the shared diary."""
    shelf: Mapped[str]
    recipe: Mapped[int]
    """Stands for the rules by which it was made."""
    last_id: Mapped[int]
    """It covers the shelf's rows up to this id, from the next lower `last_id` on. Very long rows take several."""
    checksum: Mapped[int]
    """The sum of those rows' versions."""
    size: Mapped[int]
    """Of those rows, in bytes."""
    since: Mapped[datetime]
    until: Mapped[datetime]
    passages: Mapped[int] = mapped_column(Integer)
    offsets: Mapped[list[int]] = mapped_column(ARRAY(Integer))
    postings: Mapped[bytes]
    places: Mapped[bytes]


class HiddenSpan(OwnRow):
    """The time that a deleted memory stood for. Recall leaves out the owner's lines and diary rows of that time."""

    __tablename__ = "hidden_spans"

    chat: Mapped[str] = mapped_column(primary_key=True)
    since: Mapped[datetime] = mapped_column(primary_key=True)
    until: Mapped[datetime] = mapped_column(primary_key=True)
    day: Mapped[date | None]
    """That day is never compacted again. None for the memory of a single line."""
