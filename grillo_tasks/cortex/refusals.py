"""What an endpoint's error means: a request to word differently, or a named failure.

Compatible servers agree on no error codes, so the error's text is searched. It is never shown: it can quote the prompt.
"""

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from grillo_tasks.cortex.errors import CortexError, Declined, Misconfigured, Unavailable, Unusable
from grillo_tasks.waits import retry_after

if TYPE_CHECKING:
    from grillo_tasks.cortex.endpoint import Answer

_WINDOW = re.compile(
    r"context[ _](length|size|window)|exceed_context|max_model_len|maximum model length|(prompt|input) is too long"
    r"|input token count|`inputs` tokens|reduce the length"
)
_FILTER = re.compile(r"content[ _](filter|policy|management)|responsibleai|flagged|moderation|data_inspection_failed")
_KEY = re.compile(r"(invalid|incorrect|missing|valid)[ _]api[ _-]?key|api[ _-]?key[ _](is )?(not valid|invalid)")
_MODEL = re.compile(
    r"model.{0,200}(not[ _]found|not exist|not a valid)|(invalid|unknown|no such|unsupported)[ _]model"
    r"|not a valid model|not a chat model"
)
_FORMAT = re.compile(r"response[ _.]?format|json[ _]?(schema|object|mode)|schema|grammar|structured output|guided")


@dataclass(frozen=True)
class Dialect:
    """How one endpoint wants to be asked. Each tuple holds the choices left, best first."""

    formats: tuple[str, ...] = ("json_schema", "json_object")
    limits: tuple[str, ...] = ("max_tokens", "max_completion_tokens")
    efforts: tuple[str, ...] = ("none", "low")
    """Sent only to a model that `thinks`."""
    temperature: bool = True
    thinks: bool = False
    """Whether the model has spent a reply's tokens on reasoning."""
    proven: bool = False
    """Whether the endpoint has ever taken a request."""

    def after(self, answer: "Answer") -> Self | None:
        """The dialect to try next, if this error may be about a parameter that Grillo can do without."""
        said, bad_request = _said(answer.body), answer.status in (400, 422)
        if _WINDOW.search(said) or _FILTER.search(said):
            return None
        # llama.cpp and Ollama answer 500 to a schema that they cannot turn into a grammar.
        if self.formats and _FORMAT.search(said) and (bad_request or answer.status in (500, 501)):
            return replace(self, formats=self.formats[1:])
        if not bad_request:
            return None
        if self.limits and self.limits[0] in said:
            return replace(self, limits=self.limits[1:])
        if self.temperature and "temperature" in said:
            return replace(self, temperature=False)
        if self.thinks and self.efforts and re.search("reasoning|think", said):
            return replace(self, efforts=self.efforts[1:])
        # Some gateways never say what they dislike.
        if not self.proven and type(failure(answer)) is Unusable:
            if self.formats or self.temperature:
                return replace(self, formats=(), temperature=False)
            if len(self.limits) > 1:
                return replace(self, limits=self.limits[1:])
        return None


def failure(answer: "Answer") -> CortexError:
    """The error for an answer that holds no completion."""
    status, said = answer.status, _said(answer.body)
    if status == 200:
        if "html" in answer.headers.get("content-type", ""):
            return Misconfigured("GRILLO_CORTEX_URL: this is a web page; an API's address usually ends in /v1")
        # A gateway that has already sent its 200 puts the real status in the body.
        error = answer.body.get("error") if isinstance(answer.body, dict) else None
        code = str(error.get("code")) if isinstance(error, dict) else ""
        if not re.fullmatch("[45][0-9][0-9]", code):
            return Unusable("the endpoint answered with an error" if error else "the endpoint gave no completion")
        status = int(code)
    if status == 413 or (status in (400, 422, 500) and _WINDOW.search(said)):
        return small_window()
    if status in (408, 409, 425, 429) or status >= 500:
        asked = status == 408 or status >= 500
        wait = retry_after(answer.headers)
        return Unavailable(f"the model's endpoint answered {status}", retry_after=wait, asked=asked)
    if status == 451 or (status != 401 and _FILTER.search(said)):
        return Declined("the endpoint's content filter refused the prompt")
    if status == 402:
        return Misconfigured("GRILLO_CORTEX_API_KEY: the account has no credit (402)")
    if status in (401, 403) or _KEY.search(said):
        return Misconfigured(f"GRILLO_CORTEX_API_KEY: the endpoint wants another key for this model ({status})")
    if _MODEL.search(said) or (status == 404 and "model" in said):
        return Misconfigured(f"GRILLO_CORTEX: the endpoint has no chat model of this name ({status})")
    if status < 400 or status in (404, 405, 407, 410):
        return Misconfigured(
            f"GRILLO_CORTEX_URL: no chat completions here ({status}); the address usually ends in /v1."
            " If it is right, check the model's name in GRILLO_CORTEX"
        )
    return Unusable(f"the endpoint refused the request ({status})")


def small_window() -> Misconfigured:
    return Misconfigured("GRILLO_CORTEX_CONTEXT_TOKENS: the model's window is smaller than this; lower it")


def _said(body: Any, depth: int = 6) -> str:
    """An error's own words in lower case, less the request that validation errors quote under `input`."""
    if isinstance(body, dict):
        body = [value for key, value in body.items() if key != "input"]
    if isinstance(body, list):
        return " ".join(_said(item, depth - 1) for item in body[:20]) if depth else ""
    return str(body)[:2000].lower()
