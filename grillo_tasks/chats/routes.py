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
    form: str
    """How its paths look, for people to read."""

    @property
    def configured(self) -> bool:
        return getattr(settings(), self.switch) is not None

    @property
    def scope(self) -> str:
        """Of a hold on the whole platform."""
        return f"platform:{self.name}"


TELEGRAM = Route(
    "Telegram",
    ("telegram_bot",),
    re.compile(r"(-?[1-9][0-9]{0,18})(?:/([0-9]{1,10}))?"),
    "telegram_token",
    "telegram_bot/CHAT[/THREAD]",
)
# A thread is a channel, so the last id is the one to write to.
DISCORD = Route(
    "Discord",
    ("discord_bot",),
    re.compile(r"([0-9]{1,20})(?:/([0-9]{1,20})){0,2}"),
    "discord_token",
    "discord_bot/USER or discord_bot/GUILD/CHANNEL",
)
# Event ids in rooms of version 3 are plain base64, slashes included.
MATRIX = Route(
    "Matrix",
    ("matrix", "matrix_chat"),
    re.compile(r"(![!-.0-~]{1,254})(?:/(\$[!-~]{1,254}))?"),
    "matrix_token",
    "matrix/ROOM[/THREAD]",
)
# Its address travels in the body, never in the URL.
WEBHOOK = Route("Webhook", ("webhook",), re.compile(r".+", re.DOTALL), "webhook_url", "webhook/NAME")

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
    if path.startswith(LOCAL) or route_of(path):
        return None
    if not (route := BY_PREFIX.get(path.partition("/")[0])):
        starts = ", ".join(f"{route.prefixes[0]}/" for route in ROUTES)
        return f"no transport is set up for this path: one that works starts with {starts} or {LOCAL[0]}"
    remedy = f"its form is {route.form}" if route.configured else f"it needs GRILLO_{route.switch.upper()}"
    return f"no transport is set up for this path: {remedy}"
