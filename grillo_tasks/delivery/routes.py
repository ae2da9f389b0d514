"""Whether a chat can be written to at all."""

from grillo_tasks.chats.facts import Facts
from grillo_tasks.delivery.transports import transport_for

LOCAL = ("local/", "synth_webui/")
"""These chats need no transport: delivery is the history row."""


def unroutable(facts: Facts) -> str | None:
    """Why nothing can be sent to this chat, or None."""
    chat = facts.chat
    if "_live_" in chat:
        return "a live voice session is never a target"
    if not chat.startswith(LOCAL) and transport_for(chat) is None:
        return "no transport is set up for this path"
    if facts.closed_at > facts.human_at:
        return f"{facts.closed_reason}; nothing is sent until a person writes"
    return facts.barred
