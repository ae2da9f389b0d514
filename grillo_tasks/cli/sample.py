"""Showing the three beats on the sample."""

import textwrap
from collections.abc import Callable
from functools import partial

from grillo_tasks.beats.declaration import Summary
from grillo_tasks.beats.observer.beat import BEAT as OBSERVER
from grillo_tasks.beats.recovery.beat import BEAT as RECOVERY
from grillo_tasks.cli import beats, summaries
from grillo_tasks.cli.common import say
from grillo_tasks.cli.compaction import run_pass
from grillo_tasks.embedded import sample
from grillo_tasks.operations.status import set_paused

TRIES = 8
"""The sample's own model is tiny, and now and then writes nothing fit to send. Each try is shown."""


def show() -> None:
    _show(_recover, partial(summaries.any_beat, RECOVERY))
    _show(partial(beats.run, OBSERVER), partial(summaries.any_beat, OBSERVER))
    _show(lambda: run_pass(cycles=1, chat=sample.DIARIST), summaries.compaction)
    if memory := sample.longest_memory():
        say("One of the memories:\n" + textwrap.indent(memory, "      "))
    say()
    set_paused(False)


def _recover() -> Summary:
    sample.add_failure()
    return beats.run(RECOVERY)


def _show(run: Callable[[], Summary], tell: Callable[[Summary], None]) -> None:
    for _ in range(TRIES):
        say()
        if not (summary := run())["started"]:
            return say(f"Not started: {summary['reason']}.")
        tell(summary)
        if not any(row["status"] in ("failed", "duplicate", "leave_alone") for row in summary["results"]):
            return None
        sample.lift_holds()
    return None
