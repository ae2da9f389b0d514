"""Learning the bot's username, by which `/stop@name` in a Telegram group is told from another bot's command."""

import logging
import time

from sqlalchemy import select

from grillo_tasks.chats.routes import TELEGRAM
from grillo_tasks.delivery.transports.base import SendError
from grillo_tasks.delivery.transports.telegram import Telegram
from grillo_tasks.store import state
from grillo_tasks.store.db import transaction
from grillo_tasks.store.state import Key
from grillo_tasks.store.tables import Chat

SECONDS = 5

log = logging.getLogger(__name__)


def learn_username() -> bool:
    """Asks Telegram once for each bot, and only when that bot is in a group. True if the answer was news."""
    if not TELEGRAM.configured:
        return False
    telegram = Telegram()
    bot_id = telegram.secret.partition(":")[0]
    with transaction() as db:
        known = state.get(db, Key.TELEGRAM_BOT)
        a_group = select(Chat.chat).where(Chat.whole_group.startswith("telegram_bot/", autoescape=True)).limit(1)
        if (known and known["id"] == bot_id) or not db.value(a_group):
            return False
    try:
        username = telegram.username(time.monotonic() + SECONDS)
    except SendError as error:
        log.warning("The bot's Telegram username is not known yet: %s", error)
        return False
    if username:
        with transaction() as db:
            state.put(db, Key.TELEGRAM_BOT, {"id": bot_id, "username": username})
            state.put(db, Key.HISTORY_READ_ID, 0)  # Earlier commands may have been meant for this name.
    return bool(username)
