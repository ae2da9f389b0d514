"""What a message must not repeat, by its type and its chat."""

from datetime import timedelta

from grillo_tasks.chats.history import History
from grillo_tasks.delivery.gates.repeat import Repeat, find_repeat
from grillo_tasks.delivery.policy import Policy
from grillo_tasks.settings import settings

RECENT_LINES = 20


def own_repeat(history: History, text: str, policy: Policy) -> Repeat | None:
    """The bot's own line that this text would repeat. No type of message is exempt."""
    since = history.db.now - timedelta(seconds=settings().observer_self_window)
    lines = history.own(RECENT_LINES)
    # Only a full page of lines inside the window can have an identical one behind it.
    if len(lines) == RECENT_LINES and lines[0].at > since and history.said(text, since):
        return Repeat(text, 1, "wording")
    texts = [line.text for line in lines if not policy.recurring or line.at > since]
    return find_repeat(text, texts, by_meaning=not policy.asked_for)
