"""What a beat declares. Its tasks, routes, schedule, command, tab, totals and pruning all follow from this."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from grillo_tasks.beats.timing import Timing
from grillo_tasks.delivery.policy import Policies
from grillo_tasks.jobs.owed import Ledger
from grillo_tasks.store.db import Db
from grillo_tasks.store.tables import Run

Summary = dict[str, Any]
"""What a run did, in counts and names. Flower shows it, so it holds no chat text."""


@dataclass(frozen=True)
class Beat:
    name: str
    task: str
    """The task that the schedule calls."""
    enabled: Callable[[], bool]
    timing: Callable[[], Timing]
    scan: Callable[[Call], int]
    """Opens a run, writes the rows that are owed, and gives the run's id. It may leave the run for `tidy` to finish."""
    gist: Callable[[Summary], str]
    """A finished run in a few words."""
    ledgers: Sequence[Ledger[Any]] = ()
    """The first holds the work that its command and its runs show row by row."""
    messages: Policies = field(default_factory=dict)
    """The types of message that it sends."""
    other_tasks: Mapping[str, Callable[..., int]] = field(default_factory=dict)
    """Scans that take arguments of their own, after the call."""
    tidy: Callable[[], bool | None] = lambda: None
    """Finishes what its settled rows and messages leave to do, after each of them and at each sweep.

    It gives True if it has made a row due.
    """
    housekeep: Callable[[], Summary] = dict
    result: Callable[[Db, Run], Summary] = lambda _, run: run.summary
    """What its task returns."""
    problems: Callable[[Db], Iterable[str]] = lambda _: ()
    """What only this beat knows to be wrong, each with its remedy."""


@dataclass(frozen=True)
class Call:
    """One request for a run."""

    beat: Beat
    scheduled: bool = False
    dry_run: bool = False
    task_id: str | None = None
    start_work: Callable[[], object] = lambda: None
    """Starts the rows that are owed so far, for a scan that has more to do."""
