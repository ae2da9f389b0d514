"""What a message must not repeat, by its type and its chat."""

from datetime import timedelta

from grillo_tasks.chats.history import History
from grillo_tasks.delivery.gates.repeat import Repeat, find_repeat
from grillo_tasks.settings import settings

RECENT_LINES = 20

RECURRING = frozenset({"recovery", "scheduled_reminder"})
"""Yesterday's reminder, or yesterday's answer to the same question, is wanted again today."""
ASKED_FOR = RECURRING | {"web_search_result"}
"""A person waits for these, so only their wording is compared."""
OUTBOUND = ASKED_FOR | {"observer"}
"""These are exempt from the public-chat gates."""


def own_repeat(history: History, text: str, beat_type: str) -> Repeat | None:
    """The bot's own line that this text would repeat. No type of message is exempt."""
    since = history.db.now - timedelta(seconds=settings().observer_self_window)
    lines = history.own(RECENT_LINES)
    # Only a full page of lines inside the window can have an identical one behind it.
    if len(lines) == RECENT_LINES and lines[0].at > since and history.said(text, since):
        return Repeat(text, 1, "wording")
    texts = [line.text for line in lines if beat_type not in RECURRING or line.at > since]
    return find_repeat(text, texts, by_meaning=beat_type not in ASKED_FOR)
