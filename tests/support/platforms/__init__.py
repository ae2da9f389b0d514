"""Local HTTP servers that enforce each chat platform's rules, and fail on cue.

with Telegram() as telegram:
    adopt(telegram.environment)
    telegram.script = lambda message: RateLimit(37) if telegram.messages else None
"""

from .discord import Discord
from .faults import BadRequest, Blocked, Moved, RateLimit, Reply, ServerError, TakeAndDrop, TakeAndHang
from .matrix import Matrix
from .telegram import Telegram
from .webhook import Webhook

__all__ = [
    "BadRequest",
    "Blocked",
    "Discord",
    "Matrix",
    "Moved",
    "RateLimit",
    "Reply",
    "ServerError",
    "TakeAndDrop",
    "TakeAndHang",
    "Telegram",
    "Webhook",
]
