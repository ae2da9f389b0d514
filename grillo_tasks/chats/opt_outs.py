"""The lines by which a person tells the bot to stop writing to them, or to start again."""

import re
from datetime import datetime

from sqlalchemy import ColumnElement, func, select

from grillo_tasks.chats.history import History
from grillo_tasks.chats.paths import group_of
from grillo_tasks.store import host, state
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import HistoryLine
from grillo_tasks.store.ledgers import Message
from grillo_tasks.store.state import Key
from grillo_tasks.store.tables import Chat

STOP_WORDS = (
    *("stop", "stopall", "unsubscribe", "opt out", "opt-out", "optout"),
    *("stopp", "abmelden", "abbestellen", "basta", "parar", "arrête", "arrêt", "désabonner"),
    *("стоп", "Стоп", "СТОП", "отписаться", "Отписаться", "退订", "退訂", "配信停止"),
)
START_WORDS = ("start", "unstop", "subscribe", "старт", "Старт")
_TEXT = HistoryLine.message_text
_LONGEST_WORDS = 40


def our_username(db: Db) -> str:
    """As a pattern. Unless Telegram has told it, it is any that is made from the bot's name."""
    if known := state.get(db, Key.TELEGRAM_BOT):
        return re.escape(str(known["username"]))
    return re.escape(host.of(db).name.replace(" ", "")) + r"(\w*bot|_\w*)?"


def command(word: str, username: str) -> ColumnElement[bool]:
    """The test for `/word`. In a group, `/word@name` is a command to the bot of that name alone."""
    to_us = _TEXT.regexp_match(rf"^/{word}(?!@(?!{username}\M))\M", flags="i")
    in_a_dm = HistoryLine.interface_path.regexp_match(r"^telegram_bot/\d") & _TEXT.regexp_match(
        rf"^/{word}\M", flags="i"
    )
    return _TEXT.op("^@", is_comparison=True)("/") & (to_us | in_a_dm)


def whole_line(words: tuple[str, ...]) -> ColumnElement[bool]:
    around = r"""[\s.!,"'“”。！]*"""
    pattern = rf"^{around}(please |pls )?({'|'.join(words)})(,? please|,? pls)?{around}$"
    return (func.octet_length(_TEXT) <= _LONGEST_WORDS) & _TEXT.regexp_match(pattern, flags="i")


def answers_a_message(db: Db, chat: str, at: datetime) -> bool:
    """Whether the line of that time is the first that a person wrote after a message that nobody's turn called for.

    In the middle of a conversation, "stop" means many things.
    """
    group, before = group_of(chat), History(db, chat).human_before(at)
    threads = select(Chat.chat).where(Chat.whole_group == group) if group else [chat]
    unprompted = select(Message.id).where(Message.chat.in_(threads), Message.reply_id.is_(None), Message.said_at <= at)
    return bool(db.value((unprompted.where(Message.said_at > before.at) if before else unprompted).limit(1)))
