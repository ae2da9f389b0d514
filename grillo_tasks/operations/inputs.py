"""What a bot may post, or an operator import, with the limits of each field."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    StringConstraints,
    model_validator,
)
from pydantic import ValidationError as Invalid

from grillo_tasks.chats.history import CLOCK_SKEW
from grillo_tasks.chats.paths import has_a_control_character
from grillo_tasks.delivery.outbox import MESSAGE_LIFE
from grillo_tasks.store import clock

MAX_LINE_CHARS = 100_000
MAX_DIARY_CHARS = 1_000_000
MAX_MESSAGE_CHARS = 20_000

_TIME_KEY = re.compile(r"(?i)\w{0,16}(date|time|timestamp|_at)|ts|at|when|sent|sentAt|created(At)?")


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a NUL character, which Postgres cannot store")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is blank")
    return text


def _path(path: str) -> str:
    if has_a_control_character(path):
        raise ValueError("holds a control character")
    return path


def _past(at: datetime) -> datetime:
    # A line from the future would keep its chat "live", and supersede every failure, until then.
    if at.year < 1000 or at > clock.now() + CLOCK_SKEW:
        raise ValueError("is in the future, or before the year 1000; check its zone and the sender's clock")
    return at.astimezone(UTC)


def _soon(at: datetime) -> datetime:
    if not -MESSAGE_LIFE < at - clock.now() < timedelta(days=3660):
        raise ValueError("is over an hour ago, or over ten years ahead; check its zone")
    return at.astimezone(UTC)


def _day(value: Any) -> date | datetime:
    try:
        day = (date if len(text := str(value).strip()) <= 10 else datetime).fromisoformat(text)
    except ValueError:
        raise ValueError("is not an ISO date, such as 2026-03-31 or 2026-03-31T23:30") from None
    if not 1000 <= day.year <= 9000:
        raise ValueError("is not between the years 1000 and 9000")
    return day


ChatPath = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=512), AfterValidator(_path)]
Name = Annotated[str, StringConstraints(max_length=512), AfterValidator(_storable)]
Day = Annotated[datetime | date, PlainValidator(_day, json_schema_input_type=str)]
MuteEnd = Annotated[AwareDatetime, Field(gt=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC))]
Moment = Annotated[AwareDatetime, AfterValidator(_past)]
_Storable, _NotBlank = AfterValidator(_storable), AfterValidator(_not_blank)


class Input(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _no_stray_time(cls, given: Any) -> Any:
        """With no time, a row is dated now. An old chat would then look active, and get outreach."""
        if isinstance(given, dict) and given.get("created_at") is None and "created_at" in cls.model_fields:
            for key in given.keys() - cls.model_fields.keys():
                if _TIME_KEY.fullmatch(key) and not ("date" in cls.model_fields and given.get("date")):
                    raise ValueError(f"created_at: missing, though there is a key `{key}`; give the time as created_at")
        return given


class NewLine(Input):
    interface_path: ChatPath
    sender_id: Annotated[Name, _NotBlank] = Field(description='"self" for the bot\'s own lines')
    sender_name: Name | None = None
    text: Annotated[str, StringConstraints(max_length=MAX_LINE_CHARS), _Storable]
    created_at: Moment | None = None
    id: Name | None = Field(None, description="The line's id in its chat. With this or a time, reposting adds nothing")
    kind: Literal["text", "photo", "voice", "sticker", "file"] = Field("text", description="`text` is then its caption")
    is_bot: bool = Field(False, description="Another bot wrote it, so it counts as no person's line")
    is_fallback: bool = Field(False, description="The bot's own apology for a failure, which is no answer")

    @property
    def stored_text(self) -> str:
        """The history has only text, so any other kind is named in it, as in "[photo] my cat"."""
        return self.text if self.kind == "text" else f"[{self.kind}] {self.text}".rstrip()


class EditedLine(NewLine):
    """A line that its export marks as edited. An earlier export may have given the same line in other words."""


class NewDiary(Input):
    text: Annotated[str, StringConstraints(max_length=MAX_DIARY_CHARS), _Storable, _NotBlank]
    created_at: Moment | None = None
    date: Day | None = Field(None, description="A local date or time")
    interface_path: ChatPath | None = Field(None, description="The chat that owns it. With none, the shared diary")


class NewFailure(Input):
    interface_path: ChatPath
    reason: Annotated[str, StringConstraints(max_length=10_000), _Storable]
    is_test: bool = False
    line_id: Name | None = Field(None, description="The `id` of the line that failed")


class NewMessage(Input):
    interface_path: ChatPath
    text: Annotated[str, StringConstraints(max_length=MAX_MESSAGE_CHARS), _Storable, _NotBlank]
    beat_type: Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,63}$")] = "manual"
    send_at: Annotated[AwareDatetime, AfterValidator(_soon)] | None = Field(None, description="Send it then, not now")
    id: Name | None = Field(None, description="Your own id for it in its chat. Posting it again then adds nothing")


def fault(invalid: Invalid) -> str:
    """The first fault, as `field: cause`, without the value."""
    error = invalid.errors()[0]
    return ": ".join([*map(str, error["loc"][:1]), error["msg"].removeprefix("Value error, ")])
