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


def show() -> None:
    say()
    sample.add_failure()
    _show(beats.run(RECOVERY), partial(summaries.any_beat, RECOVERY))
    _show(beats.run(OBSERVER), partial(summaries.any_beat, OBSERVER))
    _show(run_pass(cycles=1, chat=sample.DIARIST), summaries.compaction)
    if memory := sample.longest_memory():
        say("One of the memories:\n" + textwrap.indent(memory, "      ") + "\n")
    set_paused(False)


def _show(summary: Summary, as_text: Callable[[Summary], None]) -> None:
    summaries.tell(summary, as_text)
    say()
