"""Reading a model's reply: strict about what it says, lenient about how it is written."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, TypeVar, get_origin

import json_repair
from pydantic import BaseModel, BeforeValidator, ConfigDict, OnErrorOmit, ValidationError, model_validator

from grillo_tasks.cortex.errors import Unusable
from grillo_tasks.cortex.thinking import THINKING, without_thinking
from grillo_tasks.text.sentences import whole_sentences

MAX_CHARS = 40_000
"""Of a reply less its reasoning. No prompt asks for a quarter of this."""

_DECODER = json.JSONDecoder(strict=False)
_OPENING = re.compile(r'(?:\[\s*)?\{\s*"|(?m:^)\[\s*["\]]')
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CONFIDENCE = {"certain": 1, "very high": 1, "high": 0.9, "medium": 0.6, "moderate": 0.6, "low": 0.3, "very low": 0.1}


def storable(text: str) -> str:
    """Less the characters that Postgres refuses, and the space around it."""
    return _UNSTORABLE.sub("", text).strip()


def _text(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(filter(None, map(_text, value)))
    if isinstance(value, dict):
        if not (keys := [key for key in ("text", "content", "value") if key in value]):
            raise ValueError("not text")
        return _text(value[keys[0]])
    text = "" if value is None or isinstance(value, bool) else storable(str(value))
    # A reasoning model that a grammar holds to JSON thinks inside the first string.
    return without_thinking(text) if THINKING.match(text) else text


def _tags(value: Any) -> list[str]:
    items = re.split("[,;#\n、，]", value) if isinstance(value, str) else value if isinstance(value, list) else []
    tags = (_text(item).lstrip("# ") for item in items if isinstance(item, str | int))
    return list(dict.fromkeys(filter(None, tags)))


def _confidence(value: Any) -> float:
    """What cannot be read is no confidence at all: a day is then kept, not replaced."""
    said = str(value).lower().replace("_", " ").strip(" .")
    match = re.match(r"(\d{0,9}[.,]?\d+)(?![\de]|[.,]\d)\s*(%)?(?:(?:/|out of)\s*([1-9]\d{0,2}))?", said[:40])
    if not match:
        return _CONFIDENCE.get(said.removesuffix(" confidence"), 0)
    number = float(match[1].replace(",", "."))
    scale = int(match[3]) if match[3] else 100 if match[2] or number > 10 else 10 if number > 1 else 1
    return number / scale if number <= scale else 0


def _flag(value: Any) -> bool:
    return str(value).lower().strip(" .") in ("true", "yes", "y", "1", "1.0")


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


Text = Annotated[str, BeforeValidator(_text)]
Tags = Annotated[list[str], BeforeValidator(_tags)]
Confidence = Annotated[float, BeforeValidator(_confidence)]
Flag = Annotated[bool, BeforeValidator(_flag)]
_Item = TypeVar("_Item")  # A `type` statement would hide the list behind a $ref in the schema that the model gets.
ListOf = Annotated[list[OnErrorOmit[_Item]], BeforeValidator(_list)]
"""A list of texts or of other Replies. An item that cannot be read is left out, and the rest are kept."""


class Reply(BaseModel):
    """What a prompt asks for. A field with a default may be missing from the answer.

    Bound a field with `Field(json_schema_extra={"maxLength": 50})` (or `maxItems`), or with `max_chars` at the call.
    """

    model_config = ConfigDict(extra="ignore", frozen=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _keys_in_any_case(cls, value: Any) -> Any:
        return _own_keys(value, cls) if isinstance(value, dict) else value


def read[R: Reply](content: str, reply: type[R], bounds: Mapping[str, int] = {}) -> R:
    """The reply in a completion's content. `bounds` are the lengths at which a grammar closes each string."""
    found = next(filter(None, (_fields(candidate, reply) for candidate in _candidates(content))), None)
    if not found:
        raise Unusable("the model's reply holds no JSON object with the keys that were asked for")
    for key, bound in bounds.items():
        if isinstance(found.get(key), str):
            found[key] = _uncut(found[key], bound)
    try:
        return reply.model_validate(found)
    except ValidationError as invalid:
        keys = sorted({str(error["loc"][0]) for error in invalid.errors() if error["loc"]})
    except RecursionError:
        keys = []
    raise Unusable(f"the model's reply has no usable {', '.join(keys) or 'value'}")


def _candidates(content: str) -> Iterator[Any]:
    """The JSON in a text, last first: what comes earlier is a draft, or the prompt's example said back."""
    # Bare JSON is read as it stands: a think tag inside one of its strings is that string's own business.
    with suppress(ValueError, RecursionError):
        yield _DECODER.decode(content)
        return
    text = without_thinking(content)
    if len(text) > MAX_CHARS:
        return
    with suppress(ValueError, RecursionError):
        yield from reversed(list(_sound_values(text)))
        # The library would also complete a reply that stops short, so it gets only one that closes what it opens.
        if "{" in text and text.count("{") <= text.count("}") and text.count("[") <= text.count("]"):
            yield json_repair.loads(text[text.index("{") : text.rindex("}") + 1])


def _sound_values(text: str) -> Iterator[Any]:
    position = 0
    while opening := _OPENING.search(text, position):
        try:
            value, position = _DECODER.raw_decode(text, opening.start())
            yield value
        except json.JSONDecodeError as broken:
            position = max(broken.pos, opening.end())
        except ValueError:  # A model that loops can write a number of more digits than Python reads.
            position = opening.end()


def _fields(value: Any, reply: type[Reply], depth: int = 2) -> dict[str, Any]:
    """The reply's keys, also from inside a wrapper such as {"response": {...}}, or from a list without its key."""
    if isinstance(value, list):
        (key, field), *others = reply.model_fields.items()
        inner = _fields(value[-1], reply, depth - 1) if value and depth else {}
        return inner or ({key: value} if not others and get_origin(field.annotation) is list else {})
    if not isinstance(value, dict):
        return {}
    found, wrapped = _own_keys(value, reply), [item for item in value.values() if isinstance(item, dict)]
    return found if found or not depth or len(wrapped) != 1 else _fields(wrapped[0], reply, depth - 1)


def _own_keys(value: dict[str, Any], reply: type[Reply]) -> dict[str, Any]:
    named = ((re.sub("[ -]", "_", key.strip().lower()), item) for key, item in value.items())
    return {key: item for key, item in named if key in reply.model_fields}


def _uncut(text: str, bound: int) -> str:
    """A grammar closes a string at its bound, mid-word, and calls that a normal stop. Keep the whole sentences."""
    # An escaped emoji counts twice, and the last few characters may fit no token that the model wants.
    counted = len(text.encode("utf-16-le", "surrogatepass")) // 2
    if len(text) > bound or counted < bound - min(3, bound // 100):
        return text
    return whole_sentences(text)
