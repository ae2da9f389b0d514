"""How one endpoint wants to be asked. Compatible servers differ, and say so only by refusing a request."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

from grillo_tasks.cortex.answer import Answer

THINKING_TOKENS = (8192, 32768)
"""What a reasoning model gets on top of its reply's tokens, at first and at most."""

_FORMAT = re.compile(r"response[ _.]?format|json[ _]?(schema|object|mode)|schema|grammar|structured output|guided")
_SYSTEM = re.compile(
    r"system['\"]? (role|message|prompt|instruction)|role\W{1,4}system|messages\W0\W{1,2}role|developer instruction"
    r"|roles must alternate|only user and assistant"
)


@dataclass(frozen=True)
class Dialect:
    """Each tuple holds the choices that are left, best first."""

    formats: tuple[str, ...] = ("json_schema", "json_object")
    limits: tuple[str, ...] = ("max_tokens", "max_completion_tokens")
    efforts: tuple[str, ...] = ("none", "low")
    temperature: bool = True
    system_role: bool = True
    thinking_tokens: int = 0
    """Above zero once the model has spent a reply's tokens on reasoning."""
    taken: frozenset[str] = frozenset()
    """The parameters that the endpoint has accepted at least once."""

    def request(
        self, messages: list[dict[str, str]], schema: dict[str, Any] | None, limit: int, temperature: float
    ) -> dict[str, Any]:
        if not self.system_role and messages[0]["role"] == "system":
            system, first, *rest = messages
            messages = [{"role": "user", "content": f"{system['content']}\n\n{first['content']}"}, *rest]
        request: dict[str, Any] = {"messages": messages, **dict.fromkeys(self.limits[:1], limit)}
        if self.temperature:
            request["temperature"] = temperature
        if self.thinking_tokens and self.efforts:
            request["reasoning_effort"] = self.efforts[0]
        if schema and self.formats:
            request["response_format"] = {"type": self.formats[0]}
            if self.formats[0] == "json_schema":
                request["response_format"]["json_schema"] = {"name": "reply", "strict": True, "schema": schema}
        return request

    def without_rejected(self, answer: Answer, sent: Collection[str]) -> Self | None:
        """The dialect to try next, if the error names something in the request that Grillo can do without."""
        # llama.cpp and Ollama answer 500 to a schema that makes no grammar, and to roles that a template refuses.
        if answer.status not in (400, 422, 500, 501):
            return None
        if "response_format" in sent and _FORMAT.search(answer.said):
            return replace(self, formats=self.formats[1:])
        if self.system_role and _SYSTEM.search(answer.said):
            return replace(self, system_role=False)
        if answer.status >= 500:
            return None
        if self.limits and self.limits[0] in answer.said:
            return replace(self, limits=self.limits[1:])
        if "temperature" in sent and "temperature" in answer.said:
            return replace(self, temperature=False)
        if "reasoning_effort" in sent and re.search("reasoning|think", answer.said):
            return replace(self, efforts=self.efforts[1:])
        return None

    def without_untried(self, sent: Collection[str]) -> Self | None:
        """For a gateway that never says what it dislikes: the dialect less a parameter that it has yet to accept."""
        untried = set(sent) - self.taken
        if "response_format" in untried:
            return replace(self, formats=())
        if "reasoning_effort" in untried:
            return replace(self, efforts=())
        if "temperature" in untried:
            return replace(self, temperature=False)
        return replace(self, limits=self.limits[1:]) if "max_tokens" in untried else None
