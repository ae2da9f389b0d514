"""Which gates a type of message meets. Each beat declares the types that it sends."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    asked_for: bool = False
    """A person waits for it, so it repeats an earlier line only if the wording is the same."""
    recurring: bool = False
    """Yesterday's message is wanted again today."""
    outreach: bool = False
    """It goes only to a chat whose verdict is `eligible`, and holds up no later message while it waits."""

    @property
    def outbound(self) -> bool:
        """Whether it is exempt from the gates of public chats."""
        return self.asked_for or self.outreach


Policies = Mapping[str, Policy]

UNDECLARED = Policy()
HOST_TYPES: Policies = {
    "scheduled_reminder": Policy(asked_for=True, recurring=True),
    "web_search_result": Policy(asked_for=True),
}
"""The types that a host posts."""
