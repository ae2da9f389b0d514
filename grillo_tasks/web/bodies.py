"""What requests hold. An unknown field is refused, since a misspelt `dry_run` would start a real pass."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Body, HTTPException, Request
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    PlainValidator,
    StrictBool,
    StringConstraints,
    Tag,
    model_validator,
)

from grillo_tasks.beats.registry import BEATS
from grillo_tasks.operations.inputs import MuteEnd, NewDiary, NewFailure, NewLine, NewMessage
from grillo_tasks.settings import zone_name

MAX_LINES = 10_000
MAX_ID = 2**63 - 1


def _zone(name: str) -> str:
    try:
        return zone_name(name)
    except ValueError:
        raise ValueError("is not a time zone; use a name such as Europe/Rome") from None


def _beat(name: str) -> str:
    if name not in BEATS:
        raise ValueError(f"is not one of {', '.join(BEATS)}")
    return name


def _place(value: object) -> int | datetime:
    text = str(value) or "0"
    try:
        if text.isdecimal():
            return min(int(text), MAX_ID)
        if (at := datetime.fromisoformat(text)).tzinfo:
            return at.astimezone(UTC)
    except ValueError, OverflowError:
        pass
    raise ValueError("is neither a line's id nor a time with its zone, such as 2026-03-31T23:30:00Z; write + as %2B")


Id = Annotated[int, Field(ge=0, le=MAX_ID)]
BeatName = Annotated[str, AfterValidator(_beat), Field(json_schema_extra={"enum": list(BEATS)})]
Limit = Annotated[int, Field(ge=1, le=1000)]
Place = Annotated[int | datetime, PlainValidator(_place, json_schema_input_type=int | datetime)]


class Posted(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _stop_at_the_first_unknown_key(cls, given: Any) -> Any:
        """Pydantic would word an error for each of a million."""
        if isinstance(given, dict) and not given.keys() <= cls.model_fields.keys():
            unknown = next(key for key in given if key not in cls.model_fields)
            raise UnknownKey(unknown, cls)
        return given


class UnknownKey(ValueError):
    def __init__(self, key: str, model: type[BaseModel]) -> None:
        super().__init__(f"is not one of {', '.join(model.model_fields)}")
        self.key = key


class PostedLine(NewLine, Posted):
    pass


class PostedDiary(NewDiary, Posted):
    pass


class PostedFailure(NewFailure, Posted):
    pass


class PostedMessage(NewMessage, Posted):
    pass


_SHAPE = "(shape)"
PostedLines = Annotated[
    Annotated[PostedLine, Tag(f"{_SHAPE} one")]
    | Annotated[list[PostedLine], Field(max_length=MAX_LINES, fail_fast=True), Tag(f"{_SHAPE} list")],
    Discriminator(lambda given: f"{_SHAPE} {'list' if isinstance(given, list) else 'one'}"),
    Body(),
]


class ChatChange(Posted):
    muted: StrictBool = Field(False, description="Stop or allow outreach")
    muted_until: MuteEnd | None = Field(None, description="Stop outreach until this time")
    timezone: Annotated[str, StringConstraints(max_length=64), AfterValidator(_zone)] | None = Field(
        None, description="An IANA name, for quiet hours"
    )
    persona: Annotated[str, StringConstraints(max_length=20_000, pattern=r"^[^\x00]*$")] | None = Field(
        None, description="Replaces the bot's persona in this chat"
    )
    bot_name: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00-\x1f:]{1,64}$")] | None = Field(
        None, description="What the bot is called in this chat"
    )


class PassOptions(Posted):
    dry_run: StrictBool = Field(False, description="Call the model and show each memory, but write nothing")


def refuse_unknown_query_keys(request: Request) -> None:
    known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
    for key in request.query_params.keys() - known:
        advice = f"is not one of {', '.join(known)}" if known else "this route takes nothing in the URL's query"
        raise HTTPException(400, _fault([key], advice))


async def refuse_null(request: Request) -> None:
    """FastAPI takes `null` for no body at all."""
    if (await request.body()).strip() == b"null":
        raise HTTPException(400, "body: is not a JSON object")


def explained(error: dict[str, Any]) -> str:
    """One of FastAPI's errors, as in `[3].text: Field required`."""
    cause = error.get("ctx", {}).get("error")
    if error["type"] == "json_invalid":
        return f"body: not JSON: {cause}"
    place = [step for step in error["loc"][1:] if not str(step).startswith(_SHAPE)]
    return _fault([*place, cause.key] if isinstance(cause, UnknownKey) else place, error["msg"])


def _fault(place: Sequence[int | str], message: str) -> str:
    field = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:64]}" for step in place)
    return f"{field.removeprefix('.') or 'body'}: {message.removeprefix('Value error, ')}"
