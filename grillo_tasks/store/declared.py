"""How a table is declared: one class, whose attributes are its columns and the fields of its rows.

`Chat.muted` is a column for a Core statement, and `chat.muted` is a bool, so mypy sees a wrong name in either place.
There is no ORM session: the rows that `Db` gives are plain, read-only results.
"""

from datetime import date, datetime
from enum import StrEnum
from typing import Any, ClassVar, cast

from sqlalchemy import ARRAY, BigInteger, ColumnElement, Date, DateTime, Dialect, MetaData, Table, Text, TypeDecorator
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase

from grillo_tasks.store.statuses import Cause, Ending, NoteKind, Outcome, Standing, Status


class Named(TypeDecorator[StrEnum]):
    """Text that is read back as a member of one of these enums."""

    impl = Text
    cache_ok = True

    def __init__(self, enums: tuple[type[StrEnum], ...]) -> None:
        super().__init__()
        self.enums = enums
        self._members = {member.value: member for enum in reversed(enums) for member in enum}

    def process_result_value(self, value: str | None, dialect: Dialect) -> StrEnum | None:
        return None if value is None else self._members[value]


class Row(DeclarativeBase):
    """A row of any table, Grillo's or the host's."""

    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        int: BigInteger,
        date: Date,
        datetime: DateTime(timezone=True),
        dict[str, Any]: JSONB,
        list[int]: ARRAY(BigInteger),
        list[str]: ARRAY(Text),
        Outcome: Named((Status, Standing)),
        **{enum: Named((enum,)) for enum in (Standing, Cause, Ending, NoteKind)},
    }

    @classmethod
    def table(cls) -> Table:
        return cast(Table, cls.__table__)


class OwnRow(Row):
    """A row of the schema `grillo`. A table with a `chat` column is forgotten and exported with that chat."""

    __abstract__ = True
    metadata = MetaData(schema="grillo")

    @classmethod
    def prunable(cls, cutoff: datetime, now: datetime) -> ColumnElement[bool] | None:
        """Which rows housekeeping deletes, given the time before which no gate looks. None keeps them all."""
        return None


def own_tables() -> list[type[OwnRow]]:
    """Every declared table of Grillo's, by name, with those of the beats that have been imported."""
    found = (mapper.class_ for mapper in Row.registry.mappers if issubclass(mapper.class_, OwnRow))
    return sorted(found, key=lambda declared: declared.table().name)
