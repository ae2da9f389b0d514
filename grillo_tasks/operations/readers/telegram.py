"""A Telegram export, as the bot would have seen it.

An export is a person's view. It names a private chat by the other side, which is the bot, whereas the bot knows that
chat by the person. An account also holds chats that the bot was never in, and those must not reach its memory. So the
file is read twice: first to learn who speaks where, and then for the lines.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from pydantic import BaseModel, ValidationError

from grillo_tasks.operations.readers.dates import Dates
from grillo_tasks.operations.readers.records import EDITED, Record
from grillo_tasks.operations.readers.source import Source, UnknownFormat, Unreadable
from grillo_tasks.operations.readers.telegram_export import Message, messages, supergroup_id
from grillo_tasks.operations.readers.timeline import Timeline

_PRIVATE = ("bot_chat", "personal_chat")
_SUPERGROUPS = ("private_supergroup", "public_supergroup", "private_channel", "public_channel")


class _Chat(BaseModel):
    name: str = ""
    type: str = ""
    id: int
    senders: dict[str, str]
    """Names by id."""

    def path(self, bot: str) -> str | None:
        """The chat's path, if the bot takes part in it."""
        if self.type in _PRIVATE:
            sides = {str(self.id), *self.senders}
            return f"telegram_bot/{min(sides - {bot})}" if bot in sides and len(sides) > 1 else None
        if bot not in self.senders:
            return None
        if self.type in _SUPERGROUPS:
            return f"telegram_bot/{supergroup_id(self.id)}"
        return f"telegram_bot/-{self.id}" if self.type == "private_group" else None


def lines(source: Source) -> Iterator[Record]:
    chats = _survey(source)
    bots = {str(chat.id): chat.name for chat in chats if chat.type == "bot_chat"}
    bot = _the_bot(source, chats, bots)
    paths = _paths(source, chats, bot)
    dates, timeline = Dates(source, lambda _: ()), Timeline(source)
    topics: dict[int, dict[int, int]] = defaultdict(dict)
    last = None
    for index, message in messages(source, []):
        if index not in paths:
            continue
        topic = _topic(message, topics[index])
        if message.type != "message" or not message.sender:
            source.leave_out("service messages")
        elif message.kind == "text" and not message.words.strip():
            source.leave_out("no text")
        else:
            line: Record = {
                "interface_path": f"{paths[index]}/{topic}" if topic else paths[index],
                "sender_id": "self" if message.sender == bot else message.sender,
                "sender_name": message.name,
                "is_bot": message.sender != bot and message.sender in bots,
                "kind": message.kind,
                "text": message.words,
            }
            try:
                written = dates.read(message.date_unixtime or message.date)
            except Unreadable as fault:
                raise Unreadable(f"date: {fault}") from None
            # Of several lines of one second, only the first could be told from those that were stored before it.
            line[EDITED] = bool(message.edited) and written != last
            last = written
            yield timeline.dated(line, written)


def _survey(source: Source) -> list[_Chat]:
    heads: list[Record] = []
    senders: dict[int, dict[str, str]] = defaultdict(dict)
    for index, message in messages(source, heads):
        if message.type == "message" and message.sender:
            senders[index][message.sender] = message.name or ""
    source.place = ""
    if not heads:
        raise Unreadable("this export holds no chat; in Telegram Desktop, tick the kinds of chat to export")
    try:
        return [_Chat(**head, senders=senders[index]) for index, head in enumerate(heads)]
    except ValidationError:
        raise UnknownFormat from None


def _the_bot(source: Source, chats: list[_Chat], bots: dict[str, str]) -> str:
    """The bot's id. Anyone can take a bot's name, so the bots of the export's bot chats are tried first."""
    everyone = {sender: name for chat in chats for sender, name in chat.senders.items()}
    if not source.bot:
        if len(bots) != 1:
            raise Unreadable(f"say which sender is the bot, with --bot and a name or id: {_senders(bots or everyone)}")
        return min(bots)
    wanted = source.bot.casefold()
    for senders in bots, everyone:
        found = {id_: name for id_, name in senders.items() if wanted in (name.casefold(), id_, f"user{id_}")}
        if len(found) > 1:
            raise Unreadable(f"--bot: several senders have that name, so give the id: {_senders(found)}")
        if found:
            return min(found)
    raise Unreadable(f"--bot: no sender has that name or id. There are {_senders(bots | everyone)}")


def _paths(source: Source, chats: list[_Chat], bot: str) -> dict[int, str]:
    """The path of each chat to import, by its index."""
    paths = {index: path for index, chat in enumerate(chats) if (path := chat.path(bot))}
    if len(chats) == 1 and source.chat:
        return {0: source.chat}
    if not paths:
        raise Unreadable("no chat here is between the bot and a person; to import one chat anyway, give --chat")
    if source.chat:
        picked = {at: path for at, path in paths.items() if source.chat in (path, chats[at].name, str(chats[at].id))}
        choice = _listed(f"{path} ({chats[at].name[:40]!r})" for at, path in paths.items())
        if not picked and any(source.chat in (chat.name, str(chat.id)) for chat in chats):
            raise Unreadable(f"--chat: the bot takes no part in that chat, so give one of {choice}")
        if len(picked or paths) > 1:
            raise Unreadable(f"--chat: the bot is in several chats here, so give one of {choice}")
        paths = picked or dict.fromkeys(paths, source.chat)
    if len(paths) < len(chats):
        source.remark(f"Only chats with the bot were read: {len(paths):,} of the export's {len(chats):,}.")
    return paths


def _topic(message: Message, topics: dict[int, int]) -> int | None:
    """In a forum, a message replies to its topic's first message, or to a later one of that topic."""
    topic = message.id if message.action == "topic_created" else topics.get(message.reply_to_message_id or 0)
    if topic:
        topics[message.id] = topic
    return topic


def _senders(names: dict[str, str]) -> str:
    return _listed(f"{name[:40]!r} ({sender})" for sender, name in names.items())


def _listed(choices: Iterable[str]) -> str:
    shown = list(islice(choices, 9))
    return ", ".join(shown[:8] + ["and others"] * (len(shown) > 8)) or "none"
