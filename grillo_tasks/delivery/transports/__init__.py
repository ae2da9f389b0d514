"""The chat platforms, and which of them serves a path."""

from grillo_tasks.delivery.transports.base import Transport
from grillo_tasks.delivery.transports.discord import Discord
from grillo_tasks.delivery.transports.matrix import Matrix
from grillo_tasks.delivery.transports.platform import Platform
from grillo_tasks.delivery.transports.telegram import Telegram
from grillo_tasks.delivery.transports.webhook import Webhook
from grillo_tasks.settings import settings

_PLATFORMS: tuple[Platform, ...] = (Telegram(), Discord(), Matrix(), Webhook())
_BY_PREFIX = {prefix: platform for platform in _PLATFORMS for prefix in platform.prefixes}
SWITCHES = {prefix: platform.switch for prefix, platform in _BY_PREFIX.items()}
"""The setting that turns each path prefix on."""


def transport_for(path: str) -> Transport | None:
    """None when the path's platform is unknown or not configured, or the path is malformed for it."""
    prefix, _, address = path.partition("/")
    platform = _BY_PREFIX.get(prefix)
    if platform and getattr(settings(), platform.switch) is not None and platform.address.fullmatch(address):
        return platform
    return None


def check_transports() -> list[tuple[str, str | None]]:
    """For each configured platform, its setting's name and its fault, or None. Sends no message."""
    return [
        (f"GRILLO_{platform.switch.upper()}", platform.fault())
        for platform in _PLATFORMS
        if getattr(settings(), platform.switch) is not None
    ]
