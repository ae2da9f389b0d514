"""What an endpoint sent back, read in all the shapes that compatible servers give it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from grillo_tasks import waits
from grillo_tasks.cortex.thinking import THINKING

_CUT_OFF = ("length", "max_tokens", "model_length")


@dataclass(frozen=True)
class Answer:
    http_status: int
    headers: Mapping[str, str]
    body: Any
    """Parsed JSON, else the text."""

    @cached_property
    def error(self) -> Any:
        """The error inside a 200, from a gateway that had sent its status before the model failed."""
        return _at(self.body, "choices", 0, "error") or _at(self.body, "error")

    @cached_property
    def status(self) -> int:
        """The HTTP status, or the real one where a 200 holds an error."""
        code = str(_at(self.error, "code"))
        is_status = len(code) == 3 and code.isdecimal() and code[0] in "45"
        return int(code) if self.http_status == 200 and is_status else self.http_status

    @property
    def is_completion(self) -> bool:
        return self.http_status == 200 and not self.error and isinstance(_at(self.body, "choices", 0), dict)

    @cached_property
    def said(self) -> str:
        """An error's own words, in lower case. They are searched and never shown, since they can quote the prompt."""
        return _words(self.error if self.http_status == 200 else self.body)

    @property
    def retry_after(self) -> float | None:
        """Gemini names its wait in the body alone."""
        details = _at(self.body, 0, "error", "details") or _at(self.body, "error", "details")
        delays = [_at(detail, "retryDelay") for detail in details] if isinstance(details, list) else []
        return waits.retry_after(self.headers) or waits.seconds(str(next(filter(None, delays), "")).removesuffix("s"))

    @property
    def finish(self) -> str:
        """Why the completion ended. Gemini adds a detail after a colon."""
        return str(_at(self.body, "choices", 0, "finish_reason")).lower().partition(":")[0]

    @property
    def cut_off(self) -> bool:
        return self.finish in _CUT_OFF

    @property
    def refused(self) -> bool:
        in_message = self._message("refusal") or self._parts("refusal")
        return bool(in_message) or self.finish in ("content_filter", "refusal", "safety")

    @cached_property
    def text(self) -> str:
        """The completion's own text. Reasoning that comes apart from it is never the answer."""
        texts = [self._message("content"), *(part.get("text") for part in self._parts("text"))]
        return "".join(text for text in texts if isinstance(text, str)).strip()

    @property
    def reasoned(self) -> bool:
        return bool(self._message("reasoning") or self._message("reasoning_content") or self._parts("thinking"))

    @property
    def out_of_room(self) -> bool:
        """Whether reasoning took the tokens that the reply needed. OpenAI and Groq say so in a 400."""
        if not self.is_completion:
            return self.status == 400 and ("json_validate_failed" in self.said or "output limit was reach" in self.said)
        counted = self._count("completion_tokens_details", "reasoning_tokens")
        unseen = self.completion_tokens > self._count("completion_tokens")
        return self.cut_off and bool(not self.text or self.reasoned or counted or unseen or THINKING.search(self.text))

    @property
    def prompt_tokens(self) -> int:
        return self._count("prompt_tokens")

    @property
    def completion_tokens(self) -> int:
        """Reasoning included. Gemini counts that in the total alone."""
        return max(self._count("completion_tokens"), self._count("total_tokens") - self.prompt_tokens)

    def _message(self, key: str) -> Any:
        return _at(self.body, "choices", 0, "message", key)

    def _parts(self, kind: str) -> list[dict[str, Any]]:
        content = self._message("content")
        return [part for part in content if _at(part, "type") == kind] if isinstance(content, list) else []

    def _count(self, *path: str) -> int:
        value = _at(self.body, "usage", *path)
        return value if isinstance(value, int) and 0 < value < 10**8 else 0


def _at(value: Any, *path: str | int) -> Any:
    """What lies at this path in JSON of any shape, or None."""
    try:
        for step in path:
            value = value[step]
    except LookupError, TypeError:
        return None
    return value


def _words(value: Any, depth: int = 6) -> str:
    """Fields that quote the request or the reply are left out, so that a chat's words cannot pass for an error's."""
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key not in ("input", "flagged_input", "failed_generation")]
    if isinstance(value, list):
        return " ".join(_words(item, depth - 1) for item in value[:20]) if depth else ""
    return str(value)[:2000].lower()
