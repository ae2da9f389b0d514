"""Model calls as the fleet makes them: inside its limit, behind its shared back-off, and counted on their row."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from grillo_tasks.cortex import client
from grillo_tasks.cortex.errors import Misconfigured, Unavailable, Unusable
from grillo_tasks.cortex.replies import R
from grillo_tasks.jobs import holds, locks
from grillo_tasks.jobs.owed import Job, Lane
from grillo_tasks.settings import settings
from grillo_tasks.store.db import Db, transaction

SCOPE = "cortex"


class Held(Unavailable):
    """No call was made, since the fleet is leaving the model alone."""


def lanes() -> list[Lane]:
    """For a ledger whose rows call the model."""
    return [Lane(settings().cortex_concurrency, (SCOPE,))]


@contextmanager
def slot(job: Job[Any]) -> Iterator[None]:
    """Hold this around `ask`. Each queue has its own slots, so a compaction backlog never delays a reply."""
    with locks.slot(job.ledger.queue, settings().cortex_concurrency):
        yield


def ask(
    job: Job[Any],
    system: str,
    user: str,
    reply: type[R],
    *,
    max_tokens: int,
    temperature: float,
    max_chars: Mapping[str, int] = {},
) -> R:
    """One call. While the fleet is backing off, all but one caller a round get Held without it."""
    with transaction() as db:
        hold = holds.find(db, SCOPE)
        if hold and not holds.lets_through(db, hold):
            raise Held(hold.reason)
    spent, answered = client.Usage(), False
    try:
        answer = client.ask(
            system, user, reply, max_tokens=max_tokens, temperature=temperature, max_chars=max_chars, spent=spent
        )
        answered = True
    except Unusable:
        answered = True
        raise
    except (Unavailable, Misconfigured) as error:
        with transaction() as db:
            _strike(db, job, error)
        raise
    finally:
        job.spent[job.table.model_calls] += spent.calls
        job.spent[job.table.prompt_tokens] += spent.prompt_tokens
        job.spent[job.table.completion_tokens] += spent.completion_tokens
        if hold and answered:
            with transaction() as db:
                holds.lift(db, SCOPE)
    job.failures = 0
    return answer


def wait(db: Db, job: Job[Any], error: Unavailable | Misconfigured) -> None:
    """Put a row back until the model can be had. The hold says when that is, and a row that failed also waits alone."""
    if isinstance(error, Held):
        job.defer(db, 0, str(error))
    else:
        job.back_off(db, str(error))


def _strike(db: Db, job: Job[Any], error: Unavailable | Misconfigured) -> None:
    if isinstance(error, Misconfigured):
        return holds.strike(db, SCOPE, str(error), misconfigured=True)
    # A 5xx or a timeout may be about this prompt alone.
    suspect = f"{job.ledger.name} {job.row.id}" if error.asked else None
    holds.strike(db, SCOPE, str(error), asked=error.retry_after, suspect=suspect)
