"""What requests hold. A body is read as JSON whatever its Content-Type, and an unknown field is refused."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from fastapi import Depends, HTTPException, Request
from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    PlainValidator,
    StrictBool,
    StringConstraints,
    ValidationError,
)
from pydantic_core import from_json

from grillo_tasks.operations.inputs import NewLine
from grillo_tasks.settings import zone_name

T = TypeVar("T", bound=BaseModel)

MAX_LINES = 10_000
MAX_ID = 2**63 - 1


def _zone(name: str) -> str:
    try:
        return zone_name(name)
    except ValueError:
        raise ValueError("is not a time zone; use a name such as Europe/Rome") from None


def _place(value: object) -> int | datetime:
    text = str(value) or "0"
    try:
        if text.isdecimal():
            return min(int(text), MAX_ID)
        if (at := datetime.fromisoformat(text)).tzinfo:
            return at.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise ValueError("is neither a line's id nor a time with its zone, such as 2026-03-31T23:30:00Z; write + as %2B")


Id = Annotated[int, Field(ge=0, le=MAX_ID)]
Limit = Annotated[int, Field(ge=1, le=1000)]
Place = Annotated[int | datetime, PlainValidator(_place, json_schema_input_type=int | datetime)]


class ChatChange(BaseModel):
    muted: StrictBool = Field(False, description="Stop or allow outreach")
    timezone: Annotated[str, StringConstraints(max_length=64), AfterValidator(_zone)] | None = Field(
        None, description="An IANA name, for quiet hours"
    )
    persona: Annotated[str, StringConstraints(max_length=20_000, pattern=r"^[^\x00]*$")] | None = Field(
        None, description="Replaces the bot's persona in this chat"
    )


class PassOptions(BaseModel):
    dry_run: StrictBool = Field(False, description="Call the model and show each memory, but write nothing")


async def _read(request: Request) -> bytes:
    # Were `?dry_run=true` ignored, it would start a real pass.
    if request.query_params:
        raise HTTPException(400, fault([next(iter(request.query_params))], "belongs in the JSON body, not in the URL"))
    return await request.body()


Raw = Annotated[bytes, Depends(_read)]


def parse(model: type[T], raw: bytes) -> T:
    """Routes call this on their own thread. FastAPI would parse on the event loop."""
    return _checked(model, _loaded(raw))


def parse_lines(raw: bytes) -> list[NewLine]:
    if not isinstance(data := _loaded(raw), list):
        return [_checked(NewLine, data)]
    if len(data) > MAX_LINES:
        raise HTTPException(400, f"body: more than {MAX_LINES:,} lines")
    return [_checked(NewLine, item, index) for index, item in enumerate(data)]


def _loaded(raw: bytes) -> object:
    try:
        return from_json(raw, allow_inf_nan=False)
    except ValueError as error:
        raise HTTPException(400, f"body: not JSON: {error}") from None


def _checked(model: type[T], data: object, *place: int) -> T:
    if not isinstance(data, dict):
        raise HTTPException(400, fault(place, "is not a JSON object"))
    # Pydantic's extra="forbid" would word an error for each of a million unknown keys.
    if not data.keys() <= (known := model.__pydantic_fields__.keys()):
        unknown = next(key for key in data if key not in known)
        raise HTTPException(400, fault([*place, unknown], f"is not one of {', '.join(known)}"))
    try:
        return model.model_validate(data)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        raise HTTPException(400, fault([*place, *first["loc"]], first["msg"])) from None


def documented(model: type[BaseModel], *, required: bool = True, listed: bool = False) -> dict[str, Any]:
    """A route's `openapi_extra`. With `listed`, it also takes a list of them."""
    schema = model.model_json_schema() | {"additionalProperties": False}
    if listed:
        schema = {"oneOf": [schema, {"type": "array", "items": schema, "maxItems": MAX_LINES}]}
    return {"requestBody": {"required": required, "content": {"application/json": {"schema": schema}}}}


def fault(place: Sequence[int | str], message: str) -> str:
    """As in `[3].text: Field required`."""
    field = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:64]}" for step in place)
    return f"{field.removeprefix('.') or 'body'}: {message.removeprefix('Value error, ')}"
