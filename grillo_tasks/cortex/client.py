"""Ask the model for one schema-bound reply."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from grillo_tasks.cortex import budget
from grillo_tasks.cortex.errors import Declined, Misconfigured, Unavailable, Unusable
from grillo_tasks.cortex.refusals import Dialect, failure, small_window
from grillo_tasks.cortex.replies import THINKING, R, read
from grillo_tasks.cortex.schema import schema
from grillo_tasks.settings import settings

if TYPE_CHECKING:
    from grillo_tasks.cortex.endpoint import Endpoint

THINKING_TOKENS = 8192
"""The most that a reasoning model gets on top of its reply, where the window has the room."""


@dataclass
class Usage:
    """What calls cost. A request that the model never worked on is no call."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0


@dataclass
class _Cortex:
    endpoint: "Endpoint"
    dialect: Dialect


_connecting = threading.Lock()


def ask(
    system: str,
    user: str,
    reply: type[R],
    *,
    max_tokens: int,
    temperature: float,
    spent: Usage,
    max_chars: Mapping[str, int] = {},
) -> R:
    """The model's reply, within GRILLO_CORTEX_TIMEOUT. Adds to `spent` even when it raises a CortexError.

    `max_chars` bounds text fields for this call. A request is sent again only in a dialect that suits the endpoint
    better, and the process remembers the one that worked.
    """
    config = settings()
    if not config.cortex or not config.cortex_url:
        raise Misconfigured("GRILLO_CORTEX: no model is set; give its name, and its endpoint in GRILLO_CORTEX_URL")
    spare = budget.room(system, user, reply_tokens=0)
    if not spare:
        raise Unusable("the prompt does not fit in GRILLO_CORTEX_CONTEXT_TOKENS")
    key = config.cortex_api_key.get_secret_value() if config.cortex_api_key else None
    with _connecting:
        cortex = _cortex(config.cortex_url, key, config.cortex)
    shape = schema(reply, max_chars)
    messages = [{"role": role, "content": text} for role, text in (("system", system), ("user", user)) if text]
    deadline = time.monotonic() + config.cortex_timeout
    dialect = known = cortex.dialect
    while True:
        limit = max(max_tokens, min(max_tokens + THINKING_TOKENS, spare)) if dialect.thinks else max_tokens
        request = {"model": config.cortex, "messages": messages, **_options(dialect, shape, limit, temperature)}
        try:
            answer = cortex.endpoint.complete(request, deadline)
        except Unavailable as error:
            spent.calls += error.asked
            raise
        if answer.status != 200 and (other := dialect.after(answer)):
            dialect = other
            continue
        choice, usage = _at(answer.body, "choices", 0), _at(answer.body, "usage")
        prompt_tokens = _count(usage, "prompt_tokens")
        spent.calls += answer.status in (200, 408) or answer.status >= 500
        spent.prompt_tokens += prompt_tokens
        spent.completion_tokens += _count(usage, "completion_tokens")
        if answer.status != 200 or not isinstance(choice, dict):
            raise failure(answer)
        if budget.was_cut(system + user, prompt_tokens):
            raise small_window()
        # Only a dialect that worked is kept, so one odd prompt cannot cost the others their schema.
        if dialect is not known or not dialect.proven:
            cortex.dialect = dialect = replace(dialect, proven=True)
        if choice.get("finish_reason") == "length" and _thought(choice, usage):
            if dialect.thinks:
                raise Unusable("the model ran out of tokens while reasoning; raise GRILLO_CORTEX_CONTEXT_TOKENS")
            dialect = replace(dialect, thinks=True)
            continue
        bounds = {name: field["maxLength"] for name, field in shape["properties"].items() if "maxLength" in field}
        return read(_content(choice), reply, bounds if "json_schema" in dialect.formats else {})


@lru_cache(maxsize=1)
def _cortex(url: str, key: str | None, model: str) -> _Cortex:
    """The model's name is part of the cache key, since a dialect is learnt for one model."""
    # openai is slow to import, and most commands never call the model.
    from grillo_tasks.cortex.endpoint import Endpoint

    return _Cortex(Endpoint(url, key), Dialect())


def _options(dialect: Dialect, shape: dict[str, Any], limit: int, temperature: float) -> dict[str, Any]:
    options: dict[str, Any] = dict.fromkeys(dialect.limits[:1], limit)
    if dialect.temperature:
        options["temperature"] = temperature
    if dialect.thinks and dialect.efforts:
        options["reasoning_effort"] = dialect.efforts[0]
    if dialect.formats:
        options["response_format"] = {"type": dialect.formats[0]}
    if "json_schema" in dialect.formats:
        options["response_format"]["json_schema"] = {"name": "reply", "strict": True, "schema": shape}
    return options


def _content(choice: dict[str, Any]) -> str:
    """The text of a completion that ended well. A separate reasoning field is never the answer."""
    reason, content = str(choice.get("finish_reason")).lower(), _at(choice, "message", "content")
    parts = content if isinstance(content, list) else [{"type": "text", "text": content}]
    refused = _at(choice, "message", "refusal") or any(_at(part, "type") == "refusal" for part in parts)
    if refused or reason in ("content_filter", "refusal", "safety"):
        raise Declined("the model declined the prompt")
    if reason in ("length", "max_tokens", "model_length"):
        raise Unusable("the model's reply was cut off at its token limit")
    if reason in ("error", "abort", "insufficient_system_resource"):
        raise Unusable("the model's reply broke off")
    texts = (_at(part, "text") for part in parts if _at(part, "type") == "text")
    if text := "".join(text for text in texts if isinstance(text, str)).strip():
        return text
    raise Unusable("the model's reply is empty")


def _thought(choice: dict[str, Any], usage: Any) -> bool:
    return bool(
        _count(usage, "completion_tokens_details", "reasoning_tokens")
        or _at(choice, "message", "reasoning")
        or _at(choice, "message", "reasoning_content")
        or THINKING.search(str(_at(choice, "message", "content")))
    )


def _at(value: Any, *path: str | int) -> Any:
    """What lies at this path in JSON of any shape, or None."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _count(usage: Any, *path: str) -> int:
    value = _at(usage, *path)
    return value if isinstance(value, int) and 0 < value < 10**8 else 0
