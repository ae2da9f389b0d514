"""Reading a model's reply: strict about what it says, lenient about how it is written."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, TypeVar

import regex
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from grillo_tasks.cortex.errors import Unusable

_THINK = r"think(?:ing)?|thought|reasoning|seed:think"
_OPENS = rf"<(?:{_THINK})>|\[think\]|◁think▷|<\|channel\|?>(?:analysis|thought)"
_CLOSES = rf"</(?:{_THINK})>|\[/think\]|◁/think▷|<\|channel\|>final(?:.{{0,40}}?<\|message\|>)?|<channel\|>"
THINKING = re.compile(f"(?P<opens>{_OPENS})|{_CLOSES}", re.IGNORECASE)

_OBJECT = re.compile(r'\{\s*"')
_STRING = r'"(?:[^"\\]|\\.)*+"?'  # One that never closes takes the rest, so no text is scanned twice.
_STRUCTURE = re.compile(rf"{_STRING}|[{{}}]", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[}}\]])", re.DOTALL)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_SENTENCE_END = regex.compile(r"""(?r)[.!?…]["'’”»)*_]*(?=\s|$)|(?![.!?])\p{Sentence_Terminal}[」』”）]*|\n""")
_CONFIDENCE = {"certain": 1, "very high": 1, "high": 0.9, "medium": 0.6, "moderate": 0.6, "low": 0.3, "very low": 0.1}


def _text(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(filter(None, map(_text, value)))
    if isinstance(value, dict):
        if not (keys := [key for key in ("text", "content", "value") if key in value]):
            raise ValueError("not text")
        return _text(value[keys[0]])
    text = "" if value is None or isinstance(value, bool) else _UNSTORABLE.sub("", str(value)).strip()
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


Text = Annotated[str, BeforeValidator(_text)]
Tags = Annotated[list[str], BeforeValidator(_tags)]
Confidence = Annotated[float, BeforeValidator(_confidence)]
Flag = Annotated[bool, BeforeValidator(_flag)]


class Reply(BaseModel):
    """What a prompt asks for: a flat object. A field with a default may be missing from the answer.

    Bound a field with `Field(json_schema_extra={"maxLength": 50})` (or `maxItems`), or with `max_chars` at the call.
    """

    model_config = ConfigDict(extra="ignore", frozen=True, hide_input_in_errors=True)


R = TypeVar("R", bound=Reply)


def without_thinking(text: str) -> str:
    """The text less its think blocks. A block with no end runs to the end; one with no start, from the start."""
    kept: list[str] = []
    start, thinking = 0, False
    for tag in THINKING.finditer(text):
        if not thinking and tag["opens"]:
            kept.append(text[start : tag.start()])
        elif not thinking:
            kept.clear()
        start, thinking = tag.end(), bool(tag["opens"])
    return "".join(kept if thinking else [*kept, text[start:]]).strip()


def read(content: str, reply: type[R], bounds: Mapping[str, int] = {}) -> R:
    """The reply in a completion's content. `bounds` are the lengths at which a grammar closes each string."""
    # A bare object is read as it stands: a think tag inside one of its strings is that string's own business.
    bare = _parse(content)
    candidates = [bare] if bare is not None else list(_objects(without_thinking(content)))
    # The last one is the answer: earlier ones are drafts, or the prompt's example said back.
    found = next(filter(None, (_fields(candidate, reply) for candidate in reversed(candidates))), None)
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


def _parse(text: str) -> dict[str, Any] | None:
    for mend in (False, True):
        with suppress(ValueError, RecursionError):
            value = json.loads(_TRAILING_COMMA.sub(r"\1", text) if mend else text, strict=False)
            return value if isinstance(value, dict) else None
    return None


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """Each outermost JSON object, in one pass."""
    position = 0
    while opening := _OBJECT.search(text, position):
        depth = 0
        for token in _STRUCTURE.finditer(text, opening.start()):
            depth += (token[0] == "{") - (token[0] == "}")
            if not depth:
                break
        if depth:
            return
        position = token.end()
        if value := _parse(text[opening.start() : position]):
            yield value


def _fields(value: dict[str, Any], reply: type[Reply], depth: int = 2) -> dict[str, Any]:
    """The reply's keys in any case, also from inside a wrapper such as {"response": {...}}."""
    named = ((re.sub("[ -]", "_", key.strip().lower()), item) for key, item in value.items())
    found = {key: item for key, item in named if key in reply.model_fields}
    inner = [item for item in value.values() if isinstance(item, dict)]
    return found if found or not depth or len(inner) != 1 else _fields(inner[0], reply, depth - 1)


def _uncut(text: str, bound: int) -> str:
    """A grammar closes a string at its bound, mid-word, and calls that a normal stop. Keep the whole sentences."""
    # An escaped emoji counts twice, and the last few characters may fit no token that the model wants.
    counted = len(text.encode("utf-16-le", "surrogatepass")) // 2
    if len(text) > bound or counted < bound - min(3, bound // 100):
        return text
    end = _SENTENCE_END.search(text)
    return text[: end.end()] if end else ""
