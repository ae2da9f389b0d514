"""Every beat, and what follows from them together."""

from importlib import import_module
from typing import Any

from grillo_tasks.beats import PACKAGES
from grillo_tasks.beats.declaration import Beat
from grillo_tasks.delivery.deliver import outbox_ledger
from grillo_tasks.delivery.policy import HOST_TYPES
from grillo_tasks.jobs.owed import Ledger

BY_COMMAND: dict[str, Beat] = {command: import_module(f"{package}.beat").BEAT for command, package in PACKAGES.items()}
BEATS = {beat.name: beat for beat in BY_COMMAND.values()}

POLICIES = {**HOST_TYPES, **{name: policy for beat in BEATS.values() for name, policy in beat.messages.items()}}
OUTBOX = outbox_ledger(POLICIES)
LEDGERS: list[Ledger[Any]] = [*(ledger for beat in BEATS.values() for ledger in beat.ledgers), OUTBOX]


def on_queue(queue: str) -> list[Ledger[Any]]:
    """Ledgers that share a queue share its slots, so they are dispatched together."""
    return [ledger for ledger in LEDGERS if ledger.queue == queue]
