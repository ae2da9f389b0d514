"""How much work a run has, and how many faults of each kind."""

from dataclasses import dataclass

from grillo_tasks.jobs.locks import LEASE
from grillo_tasks.settings import SWEEP_INTERVAL

PAUSE = LEASE + SWEEP_INTERVAL + 3
"""Seconds: long enough for another worker to have taken the paused one's rows."""
MODEL_TIMEOUT = PAUSE + 7
"""Longer than a pause, so that a worker wakes with the model's answer in hand, and tries to write it."""


@dataclass(frozen=True)
class Plan:
    workers: int
    quiet_chats: int
    """Each is owed one outreach."""
    failures: int
    messages: int
    """Sent by hand, each to a chat of its own. A third of them have several parts."""
    days: int
    storm: int
    """Seconds over which the work arrives and the faults fall."""
    outage: int
    """Seconds for which the model is away after the storm."""
    faults: dict[str, int]
    """By the name of a method of `Storm`. A chat server's fault is dealt so many times to each platform."""
    least_faults: int
    timed: bool
    """Whether slow recovery fails the run. A shared CI machine can only report it."""


FULL = Plan(
    workers=4,
    quiet_chats=1000,
    failures=300,
    messages=500,
    days=1000,
    storm=200,
    outage=30,
    faults={
        "kill_worker": 14,
        "pause_worker": 4,
        "kill_beat": 3,
        "restart_redis": 5,
        "restart_postgres": 5,
        "deliver_twice": 100,
        "edit_day": 15,
        "model_fails": 12,
        "model_hangs": 12,
        "model_429": 12,
        "model_outage": 1,
        "chat_fails": 6,
        "chat_takes_and_fails": 8,
        "chat_hangs": 4,
        "chat_429": 6,
        "chat_outage": 4,
    },
    least_faults=200,
    timed=True,
)

SHORT = Plan(
    workers=3,
    quiet_chats=100,
    failures=50,
    messages=80,
    days=150,
    storm=25,
    outage=4,
    faults=dict.fromkeys(FULL.faults, 1) | {"kill_worker": 2, "deliver_twice": 20, "edit_day": 5, "model_outage": 0},
    least_faults=30,
    timed=False,
)
