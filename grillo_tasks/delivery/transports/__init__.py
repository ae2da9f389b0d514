"""The chat platforms, and which of them serves a path."""

from grillo_tasks.chats.routes import route_of
from grillo_tasks.delivery.transports.base import Transport
from grillo_tasks.delivery.transports.discord import Discord
from grillo_tasks.delivery.transports.matrix import Matrix
from grillo_tasks.delivery.transports.telegram import Telegram
from grillo_tasks.delivery.transports.webhook import Webhook

_PLATFORMS = {platform.route: platform for platform in (Telegram(), Discord(), Matrix(), Webhook())}


def transport_for(path: str) -> Transport | None:
    route = route_of(path)
    return _PLATFORMS[route] if route else None


def check_transports() -> list[tuple[str, str | None]]:
    """For each configured platform, its setting's name and its fault, or None. Sends no message."""
    return [(f"GRILLO_{route.switch.upper()}", _PLATFORMS[route].fault()) for route in _PLATFORMS if route.configured]
