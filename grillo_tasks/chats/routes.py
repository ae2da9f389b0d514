"""Which platform serves a path."""

import re
from dataclasses import dataclass

from grillo_tasks.settings import settings

LOCAL = ("local/", "synth_webui/")
"""These chats need no transport: delivery is the history row."""


@dataclass(frozen=True)
class Route:
    name: str
    prefixes: tuple[str, ...]
    address: re.Pattern[str]
    """What may follow the prefix in a path."""
    switch: str
    """The setting that turns the platform on."""

    @property
    def configured(self) -> bool:
        return getattr(settings(), self.switch) is not None

    @property
    def scope(self) -> str:
        """Of a hold on the whole platform."""
        return f"platform:{self.name}"


TELEGRAM = Route(
    "Telegram", ("telegram_bot",), re.compile(r"(-?[1-9][0-9]{0,18})(?:/([0-9]{1,10}))?"), "telegram_token"
)
# A thread is a channel, so the last id is the one to write to.
DISCORD = Route("Discord", ("discord_bot",), re.compile(r"([0-9]{1,20})(?:/([0-9]{1,20})){0,2}"), "discord_token")
# Event ids in rooms of version 3 are plain base64, slashes included.
MATRIX = Route(
    "Matrix", ("matrix", "matrix_chat"), re.compile(r"(![!-.0-~]{1,254})(?:/(\$[!-~]{1,254}))?"), "matrix_token"
)
# Its address travels in the body, never in the URL.
WEBHOOK = Route("Webhook", ("webhook",), re.compile(r".+", re.DOTALL), "webhook_url")

ROUTES = (TELEGRAM, DISCORD, MATRIX, WEBHOOK)
BY_PREFIX = {prefix: route for route in ROUTES for prefix in route.prefixes}


def route_of(path: str) -> Route | None:
    """None when the path's platform is unknown or not configured, or the path is malformed for it."""
    prefix, _, address = path.partition("/")
    route = BY_PREFIX.get(prefix)
    return route if route and route.configured and route.address.fullmatch(address) else None


def why_no_route(path: str) -> str | None:
    if "_live_" in path:
        return "a live voice session is never a target"
    if not path.startswith(LOCAL) and route_of(path) is None:
        return "no transport is set up for this path"
    return None
