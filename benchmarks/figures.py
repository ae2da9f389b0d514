"""A measured figure, its baseline from the same run, and its target."""

import math
import operator
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from statistics import median
from typing import Any, Literal

_HOLDS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


class NotDone(Exception):
    """The work that was timed did not happen, so there is no figure."""


def confirm(what: str, found: object, expected: object = True) -> None:
    if found != expected:
        raise NotDone(f"{what}: found {found}, expected {expected}")


@dataclass(frozen=True)
class Target:
    bound: Literal["at least", "at most", "under"]
    amount: float
    of_baseline: bool = False
    """Whether `amount` bounds the ratio to the baseline, or the figure itself."""


@dataclass(frozen=True)
class Figure:
    work: str
    value: float
    unit: str
    baseline: tuple[str, float] | None = None
    target: Target | None = None
    note: str = ""
    cpu_ms: dict[str, float] = field(default_factory=dict)
    """Each kind of process's CPU time for one item."""

    @property
    def ratio(self) -> float | None:
        return self.value / self.baseline[1] if self.baseline else None

    @property
    def met(self) -> bool | None:
        if not self.target:
            return None
        measured = self.value / self.baseline[1] if self.baseline and self.target.of_baseline else self.value
        return bool(_HOLDS[self.target.bound](measured, self.target.amount))

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"ratio": self.ratio, "met": self.met}

    def __str__(self) -> str:
        parts = [f"{self.work}: {number(self.value)} {self.unit}"]
        if self.baseline:
            parts.append(f"{self.baseline[0]}: {number(self.baseline[1])} {self.unit} | {self.ratio:.2f}x")
        if target := self.target:
            parts.append(f"target {target.bound} {target.amount:g}{'x' if target.of_baseline else ' ' + self.unit}")
        cpu = ", ".join(f"{name} {ms:.2f}" for name, ms in self.cpu_ms.items())
        verdict = {True: "met", False: "MISSED", None: ""}[self.met]
        lines = [f"{verdict:8}{' | '.join(parts)}", self.note, cpu and f"CPU ms an item: {cpu}"]
        return ("\n" + " " * 10).join(filter(None, lines))


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def timed(work: Callable[..., Any], *args: Any, **kwargs: Any) -> tuple[float, Any]:
    """Milliseconds, and the result."""
    began = time.perf_counter()
    result = work(*args, **kwargs)
    return (time.perf_counter() - began) * 1000, result


def in_turns(rounds: int, *timers: Callable[[], float]) -> list[float]:
    """Each timer's median. They take turns, so that a change in the machine's load falls on all alike."""
    return [median(times) for times in zip(*([timer() for timer in timers] for _ in range(rounds)), strict=True)]


def p95(times: Sequence[float]) -> float:
    """By nearest rank, so of fewer than 20 times it is the worst."""
    return sorted(times)[math.ceil(0.95 * len(times)) - 1]
