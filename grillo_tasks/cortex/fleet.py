"""Model calls as the fleet makes them: inside its limits, behind each model's hold, and counted on their row."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from grillo_tasks.cortex import allowance, client, models, slots
from grillo_tasks.cortex.allowance import OverBudget
from grillo_tasks.cortex.errors import CortexError, Misconfigured, Unavailable, Unusable
from grillo_tasks.cortex.models import Model
from grillo_tasks.cortex.replies import Reply
from grillo_tasks.cortex.turns import Turn
from grillo_tasks.cortex.written import NoMessage
from grillo_tasks.jobs import holds
from grillo_tasks.jobs.owed import Job, Lane
from grillo_tasks.settings import settings
from grillo_tasks.store.db import Db, transaction

PATIENCE = 20
"""Seconds for which an owed reply waits on the main model, while a fallback stands ready."""
UNUSABLE_TRIES = 3
"""After so many tries, a reply waits for the model that is away, and the one that answers badly is left alone."""
_LATELY = timedelta(minutes=10)


class Held(Unavailable):
    """No call was made, since the fleet is leaving the model alone."""


def lanes(*able: Model) -> list[Lane]:
    """For a ledger whose rows any of these models can work on."""
    return [Lane(settings().cortex_concurrency, tuple(model.hold for model in able))]


def ask[R: Reply](
    job: Job[Any],
    system: str,
    user: str,
    reply: type[R],
    *,
    max_tokens: int,
    temperature: float,
    max_chars: Mapping[str, int] = {},
) -> R:
    """A reading call, to the memory model."""
    with _call(job, models.memory(), owed=False) as spent:
        answer = client.ask(
            system, user, reply, max_tokens=max_tokens, temperature=temperature, max_chars=max_chars, spent=spent
        )
    job.failures = 0
    return answer


def writer(job: Job[Any], model: Model, *, owed: bool = False, seconds: float | None = None) -> client.Write:
    """Writing calls to one model. Those for an `owed` reply are made even when the day's tokens are spent."""

    def write(system: str, turns: Sequence[Turn], *, max_tokens: int, temperature: float) -> str:
        with _call(job, model, owed=owed) as spent:
            return client.write(
                system, turns, max_tokens=max_tokens, temperature=temperature, spent=spent, model=model, seconds=seconds
            )

    return write


def owed_reply(job: Job[Any], compose: Callable[[client.Write, int], str | NoMessage]) -> str:
    """What `compose` gets from the main model, or else from the fallback. It is given each one's calls and window.

    Raises Unusable only if every model has answered. While one is away, the reply is still worth waiting for.
    """
    errors: list[CortexError] = []
    able = models.for_owed_replies()
    if not job.failures:
        job.model = None  # So through failed tries, it can only name a model whose answer was unusable.
    another = any(model.name != job.model for model in able)
    for model in able:
        if another and model.name == job.model and job.failures >= UNUSABLE_TRIES:
            errors.append(Unusable(f"{model.name} wrote nothing fit to send"))
            continue
        try:
            reply = compose(writer(job, model, owed=True, seconds=_patience(model)), model.window)
        except CortexError as error:
            errors.append(error)
            if model.name == job.model and not isinstance(error, Unusable):
                job.model = None
        else:
            if isinstance(reply, str):
                job.failures = 0
                return reply
            errors.append(Unusable(reply.value))
    away = [error for error in errors if not isinstance(error, Unusable)]
    if len(errors) == 1 or all(isinstance(error, Held) for error in errors):
        raise errors[0]
    raise (Unavailable if away else Unusable)(f"{errors[0]}; and the fallback: {errors[1]}")


def wait(db: Db, job: Job[Any], error: Unavailable | Misconfigured) -> None:
    """Put a row back until the model can be had. The hold says when that is, and a row that failed also waits alone."""
    if isinstance(error, Held | OverBudget):
        job.defer(db, error.retry_after or 0, str(error))
    else:
        job.back_off(db, str(error))


@contextmanager
def _call(job: Job[Any], model: Model, *, owed: bool) -> Iterator[client.Usage]:
    """While the fleet is backing off from a model, all but one caller a round get Held without a call."""
    with slots.for_a_call(job.ledger.queue, urgent=owed):
        with transaction() as db:
            if not owed and (over_budget := allowance.used_up(db)):
                raise over_budget
            hold = holds.find(db, model.hold)
            if hold and not holds.lets_through(db, hold):
                raise Held(hold.reason)
        spent, answered = client.Usage(), False
        try:
            yield spent
            answered = True
        except Unusable:
            answered = True
            raise
        except (Unavailable, Misconfigured) as error:
            with transaction() as db:
                _strike(db, job, model, error)
            raise
        finally:
            _record(job, model, spent, answered=answered)
            if hold and answered:
                with transaction() as db:
                    holds.lift(db, model.hold)


def _record(job: Job[Any], model: Model, spent: client.Usage, *, answered: bool) -> None:
    job.spent[job.table.model_calls] += spent.calls
    job.spent[job.table.prompt_tokens] += spent.prompt_tokens
    job.spent[job.table.completion_tokens] += spent.completion_tokens
    if answered and spent.calls:
        job.model = model.name
    if settings().daily_tokens and (tokens := spent.prompt_tokens + spent.completion_tokens):
        with transaction() as db:
            allowance.count(db, tokens)


def _patience(model: Model) -> float | None:
    """A provider that is down may hang. If the fallback is failing too, the main model gets its whole time."""
    fallback = models.fallback()
    if fallback is None or model is fallback:
        return None
    with transaction() as db:
        hold = holds.find(db, fallback.hold)
        return None if hold and hold.struck_at > db.now - _LATELY else PATIENCE


def _strike(db: Db, job: Job[Any], model: Model, error: Unavailable | Misconfigured) -> None:
    if isinstance(error, Misconfigured):
        return holds.strike(db, model.hold, str(error), misconfigured=True)
    # A 5xx or a timeout may be about this prompt alone.
    suspect = f"{job.ledger.name} {job.row.id}" if error.asked else None
    holds.strike(db, model.hold, str(error), asked=error.retry_after, suspect=suspect)
