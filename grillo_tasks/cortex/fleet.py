"""Model calls as the fleet makes them: inside its limit, behind its shared back-off, and counted on their row."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

from grillo_tasks.cortex import client
from grillo_tasks.cortex.errors import Misconfigured, Unavailable, Unusable
from grillo_tasks.cortex.replies import R
from grillo_tasks.jobs import holds, locks
from grillo_tasks.jobs.owed import Job
from grillo_tasks.settings import settings
from grillo_tasks.store.db import transaction


@contextmanager
def slot(lane: Literal["chat", "memory"]) -> Iterator[None]:
    """Hold this around `ask`. Each lane has its own slots, so a compaction backlog never delays a reply."""
    with locks.slot(lane, settings().cortex_concurrency):
        yield


def ask(
    job: Job,
    system: str,
    user: str,
    reply: type[R],
    *,
    max_tokens: int,
    temperature: float,
    max_chars: Mapping[str, int] = {},
) -> R:
    """One call. While the fleet is backing off, all but one caller a round get Unavailable without it."""
    with transaction() as db:
        hold = holds.current(db, [holds.CORTEX])
        if hold and not holds.probe(db, holds.CORTEX):
            raise Unavailable(hold.reason)
    spent, answered = client.Usage(), False
    try:
        answer = client.ask(
            system, user, reply, max_tokens=max_tokens, temperature=temperature, max_chars=max_chars, spent=spent
        )
        answered = True
    except (Unusable, Misconfigured):
        answered = True
        raise
    except Unavailable as error:
        with transaction() as db:
            holds.strike(db, holds.CORTEX, str(error), error.retry_after)
        raise
    finally:
        job.spent["model_calls"] += spent.calls
        job.spent["prompt_tokens"] += spent.prompt_tokens
        job.spent["completion_tokens"] += spent.completion_tokens
        if hold and answered:
            with transaction() as db:
                holds.lift(db, holds.CORTEX)
    return answer
