"""The JSON Schema that binds a reply: bounded, and as short as strict mode allows."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from grillo_tasks.cortex.replies import Reply

TEXT_CHARS, ITEM_CHARS, ITEMS = 1000, 40, 8
"""Bounds for fields that give none. Without bounds a small model loops."""

# llama.cpp, and so Ollama, cannot build a grammar that repeats a rule 2,000 times. Ollama's runner then crashes.
_GRAMMAR_LIMIT = 2000


def schema(reply: type[Reply], max_chars: Mapping[str, int]) -> dict[str, Any]:
    """Every key is required and no other is allowed, as OpenAI's strict mode demands."""
    shape = _shape(reply)
    fields = {key: dict(field) for key, field in shape["properties"].items()}
    for key, chars in max_chars.items():
        fields[key]["maxLength"] = chars
    for field in fields.values():
        if field.get("maxLength") == _GRAMMAR_LIMIT:
            field["maxLength"] -= 1
        elif field.get("maxLength", 0) > _GRAMMAR_LIMIT:
            del field["maxLength"]
    return shape | {"properties": fields}


@cache
def _shape(reply: type[Reply]) -> dict[str, Any]:
    whole = reply.model_json_schema()
    return _compact(whole, whole.get("$defs", {}), TEXT_CHARS)


def _compact(field: dict[str, Any], definitions: dict[str, Any], chars: int) -> dict[str, Any]:
    # An optional field is asked for as its plain type, and a reference is written out: not every server reads them.
    field = {**field.get("anyOf", [{}])[0], **field}
    field = {**definitions.get(field.get("$ref", "").rpartition("/")[2], {}), **field}
    kept: dict[str, Any] = {key: field[key] for key in ("type", "enum") if key in field}
    if kept == {"type": "string"}:
        kept["maxLength"] = field.get("maxLength", chars)
    elif field["type"] == "array":
        kept |= {"items": _compact(field["items"], definitions, ITEM_CHARS), "maxItems": field.get("maxItems", ITEMS)}
    elif field["type"] == "object":
        fields = {key: _compact(inner, definitions, TEXT_CHARS) for key, inner in field["properties"].items()}
        kept |= {"properties": fields, "required": list(fields), "additionalProperties": False}
    return kept
