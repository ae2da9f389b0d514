"""What an endpoint's error means. Compatible servers agree on no error codes, so the error's words are searched."""

import re

from grillo_tasks.cortex.answer import Answer
from grillo_tasks.cortex.errors import CortexError, Declined, Misconfigured, TooLong, Unavailable, Unusable
from grillo_tasks.cortex.models import Keys

_WINDOW = re.compile(
    r"context[ _](length|size|window)|exceed_context|max_model_len|maximum model length|(prompt|input) (is )?too long"
    r"|input token count|`inputs` tokens|reduce the length|request too large"
)
_LIMIT = re.compile(r"max_(completion_)?tokens.{0,60}(too large|less than|at most|range|>)|fewer max_tokens")
_FILTER = re.compile(
    r"content[ _](filter|policy|management|exists risk)|responsibleai|flagged|moderation|data_inspection_failed"
)
# Gemini's ordinary rate limit also speaks of a quota and of billing, so those words alone prove nothing.
_CREDIT = re.compile(r"insufficient[ _](quota|balance|credit|funds)|credit balance|api usage limits|billing_hard_limit")
_KEY = re.compile(r"(invalid|incorrect|missing|valid)[ _]api[ _-]?key|api[ _-]?key[ _](is )?(not valid|invalid)")
_MODEL = re.compile(
    r"model.{0,200}(not[ _]found|not exist|not a valid|decommissioned)|(invalid|unknown|no such|unsupported)[ _]model"
    r"|not a valid model|not a chat model|deploymentnotfound|no models loaded"
)


def failure(answer: Answer, keys: Keys) -> CortexError:
    """The error for an answer that holds no completion."""
    status, said = answer.status, answer.said
    if status == 200:
        # LM Studio answers 200 at any path.
        if "html" in answer.headers.get("content-type", "") or "unexpected endpoint" in said:
            return Misconfigured(f"{keys.url}: no chat completions here; an API's address usually ends in /v1")
        return Unusable("the endpoint answered with an error" if answer.error else "the endpoint gave no completion")
    wait = answer.retry_after
    if (status == 402 and not wait) or (status in (400, 403, 429) and _CREDIT.search(said)):
        return Misconfigured(f"{keys.api_key}: the account has no credit ({status}); add some, or raise its limit")
    if status == 413 or (status in (400, 422, 429, 500) and _WINDOW.search(said)):
        return too_long(keys)
    if status in (402, 408, 409, 425, 429, 498) or status >= 500:
        asked = status == 408 or status >= 500
        return Unavailable(f"the model's endpoint answered {status}", retry_after=wait, asked=asked)
    if status == 451 or (status != 401 and _FILTER.search(said)):
        return Declined("the endpoint's content filter refused the prompt")
    if status in (401, 403) or _KEY.search(said):
        return Misconfigured(f"{keys.api_key}: the endpoint wants another key for this model ({status})")
    if _MODEL.search(said) or (status == 404 and "model" in said):
        return Misconfigured(f"{keys.name}: the endpoint has no chat model of this name ({status})")
    if status < 400 or status in (404, 405, 407, 410):
        return Misconfigured(
            f"{keys.url}: no chat completions here ({status}); the address usually ends in /v1."
            f" If it is right, check the model's name in {keys.name}"
        )
    return Unusable(f"the endpoint refused the request ({status})")


def too_long(keys: Keys) -> TooLong:
    return TooLong(f"the prompt was too long for the model; if that happens often, lower {keys.window}")


def wants_fewer_tokens(answer: Answer) -> bool:
    """Whether the request may pass with a lower limit on its reply, which counts against windows, rates and credit."""
    return answer.status == 413 or bool(_LIMIT.search(answer.said) or _WINDOW.search(answer.said))
