"""How much work a run has, and how many faults of each kind."""

from dataclasses import dataclass

from grillo_tasks.jobs.locks import LEASE
from grillo_tasks.settings import SWEEP_INTERVAL

PAUSE = LEASE + SWEEP_INTERVAL + 3
"""Seconds: long enough for another worker to have taken the paused one's rows."""
MODEL_TIMEOUT = PAUSE + 7
"""Longer than a pause, so that a worker wakes with the model's answer in hand, and tries to write it."""
HOST_FAULTS = ("edit_day", "edit_line", "opt_out", "forget_chat")
"""What the host does to a day or a chat while the model is at work on it."""


@dataclass(frozen=True)
class Plan:
    workers: int
    quiet_chats: int
    """Each is owed one outreach. A fifth have told of a plan, and are owed its follow-up; a twentieth wrote /stop."""
    failures: int
    messages: int
    """Sent by hand, each to a chat of its own. A third of them have several parts, and a quarter are for later."""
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
    quiet_chats=600,
    failures=300,
    messages=400,
    days=400,
    storm=200,
    outage=30,
    faults={
        "kill_worker": 10,
        "die_at_a_point": 8,
        "pause_worker": 4,
        "kill_beat": 3,
        "restart_redis": 5,
        "restart_postgres": 5,
        "evict_schedule": 2,
        "deliver_twice": 250,
        "edit_day": 25,
        "edit_line": 50,
        "opt_out": 50,
        "forget_chat": 50,
        "poisoned_prompt": 4,
        "model_fails": 60,
        "model_hangs": 12,
        "model_429": 20,
        "model_outage": 1,
        "chat_fails": 20,
        "chat_takes_and_fails": 25,
        "chat_hangs": 4,
        "chat_429": 10,
        "chat_outage": 4,
        "platform_hangs": 1,
    },
    least_faults=400,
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
    faults=dict.fromkeys(FULL.faults, 1)
    | dict.fromkeys(HOST_FAULTS, 4)
    | {"deliver_twice": 20, "edit_day": 20, "model_outage": 0, "platform_hangs": 0},
    least_faults=30,
    timed=False,
)
