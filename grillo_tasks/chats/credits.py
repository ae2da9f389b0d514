"""How a line is written down under its speaker's name."""

from functools import lru_cache

INDENT = "\n  "
"""Starts each further row of a line, so that none can pass for another speaker's."""


@lru_cache(maxsize=1000)
def credit(speaker: str, bot_name: str, *, own: bool) -> str:
    """A name that holds no colon, and by which no person can pass for the bot."""
    if own:
        return bot_name
    name = " ".join(speaker.replace(":", " ").split())
    return f"{name} (person)" if name.casefold() == bot_name.casefold() else name


def credited(name: str, text: str) -> str:
    return f"{name}: " + INDENT.join(text.splitlines())
