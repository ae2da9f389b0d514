"""The two kinds of call. `ask` has a model read a text and gives JSON. `write` gives it a chat, and gives text."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from grillo_tasks.cortex import budget, models
from grillo_tasks.cortex.answer import Answer
from grillo_tasks.cortex.dialect import THINKING_TOKENS, Dialect
from grillo_tasks.cortex.errors import Declined, Garbled, Misconfigured, TooLong, Unavailable, Unusable
from grillo_tasks.cortex.models import Model
from grillo_tasks.cortex.refusals import failure, too_long, wants_fewer_tokens
from grillo_tasks.cortex.replies import Reply, read
from grillo_tasks.cortex.schema import schema
from grillo_tasks.cortex.turns import Turn, alternating
from grillo_tasks.settings import settings
from grillo_tasks.text.clean import without_blobs, without_template_tokens

_LEAST_THINKING = 512


@dataclass
class Usage:
    """What calls cost. A request that the model never worked on is no call."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0


class Ask(Protocol):
    """A reading call to one model."""

    def __call__[R: Reply](
        self,
        system: str,
        user: str,
        reply: type[R],
        *,
        max_tokens: int,
        temperature: float,
        max_chars: Mapping[str, int] = ...,
    ) -> R: ...


class Write(Protocol):
    """A writing call to one model."""

    def __call__(self, system: str, turns: Sequence[Turn], *, max_tokens: int, temperature: float) -> str: ...


def ask[R: Reply](
    system: str,
    user: str,
    reply: type[R],
    *,
    max_tokens: int,
    temperature: float,
    spent: Usage,
    max_chars: Mapping[str, int] = {},
    model: Model | None = None,
) -> R:
    """A reading call, to the memory model unless another is given. `max_chars` bounds text fields for this call."""
    shape = schema(reply, max_chars)
    call = _Call(model or models.memory(), system, [("user", user)], shape, max_tokens, temperature, spent)
    text = call.complete()
    if not text:
        raise Unusable("the model's reply is empty")
    bounds = {name: field["maxLength"] for name, field in shape["properties"].items() if "maxLength" in field}
    return read(text, reply, bounds if "json_schema" in call.dialect.formats else {})


def write(
    system: str,
    turns: Sequence[Turn],
    *,
    max_tokens: int,
    temperature: float,
    spent: Usage,
    model: Model,
    seconds: float | None = None,
) -> str:
    """A writing call: the text that follows the newest turns that fit. `written.message_in` reads it.

    `seconds` can shorten the call's time.
    """
    room = budget.room(system, reply_tokens=max_tokens, window=model.window)
    return _Call(model, system, alternating(turns, room), None, max_tokens, temperature, spent).complete(seconds)


class _Call:
    """One completion, within GRILLO_CORTEX_TIMEOUT. It adds to `spent` even when it raises a CortexError.

    A request is sent again only in a dialect that suits the endpoint better. The model keeps a dialect only if it
    worked, so one odd prompt cannot cost the others their schema.
    """

    def __init__(
        self,
        model: Model,
        system: str,
        turns: Sequence[tuple[str, str]],
        shape: dict[str, Any] | None,
        max_tokens: int,
        temperature: float,
        spent: Usage,
    ) -> None:
        self.model, self.dialect, self.shape, self.spent = model, model.dialect, shape, spent
        self.max_tokens, self.temperature = max_tokens, temperature
        # A server reads a template token in a message as the real one, which would let any text forge a turn.
        self.messages = [
            {"role": role, "content": without_template_tokens(without_blobs(text))}
            for role, text in ([("system", system), *turns] if system else turns)
        ]
        self.prompt = "\n".join(message["content"] for message in self.messages)
        self.spare = budget.room(self.prompt, reply_tokens=0, window=model.window)
        self.may_grow = True

    def complete(self, seconds: float | None = None) -> str:
        if not self.model.name or not self.model.url:
            raise Misconfigured("GRILLO_CORTEX: no model is set; give its name, and its endpoint in GRILLO_CORTEX_URL")
        if not self.spare:
            raise TooLong(f"the prompt does not fit in {self.model.keys.window}")
        deadline = time.monotonic() + min(seconds or math.inf, settings().cortex_timeout)
        known = self.dialect
        while True:
            request = self.dialect.request(self.messages, self.shape, self._limit(self.dialect), self.temperature)
            answer = self._send(request, deadline)
            if not (better := self._better(answer, request)):
                break
            self.dialect = better
        text = self._text(answer)
        learnt = replace(self.dialect, taken=self.dialect.taken.union(request))
        if text and learnt != known:
            self.model.dialect = learnt
        return text

    def _limit(self, dialect: Dialect) -> int:
        limit = self.max_tokens + dialect.thinking_tokens
        return max(self.max_tokens, min(limit, self.spare)) if self.model.window_is_known else limit

    def _send(self, request: dict[str, Any], deadline: float) -> Answer:
        try:
            answer = self.model.endpoint.complete({"model": self.model.name, **request}, deadline)
        except Unavailable as error:
            self.spent.calls += error.asked
            raise
        self.spent.calls += answer.status in (200, 408) or answer.status >= 500 or answer.out_of_room
        self.spent.prompt_tokens += answer.prompt_tokens
        self.spent.completion_tokens += answer.completion_tokens
        return answer

    def _better(self, answer: Answer, request: dict[str, Any]) -> Dialect | None:
        """The dialect in which to ask again, or None if this answer is the last."""
        dialect, thinking = self.dialect, self.dialect.thinking_tokens
        if answer.out_of_room:
            roomier = replace(dialect, thinking_tokens=next((n for n in THINKING_TOKENS if n > thinking), thinking))
            helps = not thinking or self._limit(roomier) > self._limit(dialect)
            return roomier if helps and self.may_grow else None
        if answer.is_completion:
            # LM Studio holds a model's reasoning to the schema, and then has no answer left to give.
            misplaced = "response_format" in request and answer.reasoned and not answer.text and not answer.refused
            return replace(dialect, formats=()) if misplaced else None
        if thinking > _LEAST_THINKING and wants_fewer_tokens(answer):
            self.may_grow = False
            return replace(dialect, thinking_tokens=thinking // 2)
        error = failure(answer, self.model.keys)
        if isinstance(error, TooLong | Declined):
            return None
        unexplained = type(error) is Unusable and answer.status in (400, 422)
        return dialect.without_rejected(answer, request) or (dialect.without_untried(request) if unexplained else None)

    def _text(self, answer: Answer) -> str:
        if answer.out_of_room:
            advice = f"; raise {self.model.keys.window}" if self.model.window_is_known else ""
            raise Unusable(f"the model ran out of tokens while reasoning{advice}")
        if not answer.is_completion:
            raise failure(answer, self.model.keys)
        if budget.was_cut(self.prompt, answer.prompt_tokens):
            raise too_long(self.model.keys)
        if answer.refused:
            raise Declined("the model declined the prompt")
        if answer.cut_off:
            raise Garbled("the model's reply was cut off at its token limit")
        if answer.finish == "insufficient_system_resource":
            raise Unavailable("the model's endpoint is short of resources", asked=True)
        if answer.finish in ("error", "abort"):
            raise Garbled("the model's reply broke off")
        return answer.text
