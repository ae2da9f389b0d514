"""Which gates a type of message meets. Each beat declares the types that it sends."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta

from grillo_tasks.chats.history import History
from grillo_tasks.settings import settings
from grillo_tasks.store.ledgers import Message


def _anything_was_said(history: History, message: Message) -> bool:
    return message.seen_id is not None and history.moved_on(message.seen_id, message.seen_at or message.created_at)


def self_window() -> timedelta:
    return timedelta(seconds=settings().observer_self_window)


@dataclass(frozen=True)
class Policy:
    """The defaults are the strictest, and a type that nobody declared gets them."""

    asked_for: bool = False
    """Someone wants this very message, so no opt-out, mute or hour holds it."""
    outreach: bool = False
    """It goes only to a chat whose verdict is `eligible`, and holds up no later message while it waits."""
    public_gates: bool = True
    """In a public chat it may repeat nobody's line, and may not follow the bot's own."""
    repeats_by_meaning: bool = True
    repeat_window: Callable[[], timedelta] | None = None
    """After so long, the same words are wanted again. With none, it repeats none of the bot's recent lines."""
    is_stale: Callable[[History, Message], bool] = _anything_was_said
    """Whether the chat has moved on since the message was drafted."""


Policies = Mapping[str, Policy]

UNDECLARED = Policy()
MANUAL, REMINDER, SEARCH_RESULT = "manual", "scheduled_reminder", "web_search_result"
HOST_TYPES: Policies = {
    MANUAL: Policy(asked_for=True),
    REMINDER: Policy(
        asked_for=True,
        public_gates=False,
        repeats_by_meaning=False,
        repeat_window=lambda: min(self_window(), timedelta(minutes=10)),
    ),
    SEARCH_RESULT: Policy(asked_for=True, public_gates=False, repeats_by_meaning=False),
}
"""The types that an operator or a host posts."""
