"""What the threads of one group share: the same people read them all."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import func, select

from grillo_tasks.chats import heard
from grillo_tasks.chats.heard import Heard
from grillo_tasks.chats.history import OWN, lines_of
from grillo_tasks.chats.paths import chat_key, group_of
from grillo_tasks.store import bulk, state
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import HistoryLine
from grillo_tasks.store.ledgers import Message
from grillo_tasks.store.state import Key
from grillo_tasks.store.statuses import Standing
from grillo_tasks.store.tables import Chat

_SHARED = (Chat.human_at, *heard.OPT_OUTS)


@dataclass(slots=True)
class Group:
    said: Heard = field(default_factory=Heard)
    left_alone_at: datetime | None = None


def of_rows(db: Db, groups: Iterable[str]) -> dict[str, Group]:
    newest = select(Chat.whole_group, func.max(Chat.left_alone_at), *(func.max(column) for column in _SHARED))
    return {
        str(group): Group(Heard(**{column.key: at for column, at in zip(_SHARED, times, strict=True)}), left_alone_at)
        for group, left_alone_at, *times in db.tuples(
            newest.where(bulk.among(Chat.whole_group, groups)).group_by(Chat.whole_group)
        )
    }


def as_it_is_now(db: Db, chat: str, group: str) -> Group:
    """With the lines of this chat's sibling threads that the rows have not caught up with."""
    found, read_id = of_rows(db, [group]).get(group, Group()), state.get(db, Key.HISTORY_READ_ID) or 0
    near = HistoryLine.interface_path.contains(group.partition("/")[2], autoescape=True)
    paths = db.column(select(HistoryLine.interface_path).where(HistoryLine.id > read_id, near).distinct())
    if siblings := [path for path in paths if chat_key(path) != chat and group_of(chat_key(path)) == group]:
        for said in heard.in_lines(db, siblings, read_id).values():
            found.said.add(said)
    return found


def lock(db: Db, chat: str) -> None:
    """After the chat's own lock. Two threads cannot then pass the group's gates, or change its plans, at once."""
    if group := group_of(chat):
        db.lock(f"group {group}")


def said_in_other_threads(db: Db, chat: str, count: int) -> list[str]:
    """The bot's newest lines there, and its messages that are on their way."""
    if not (group := group_of(chat)):
        return []
    others = (Chat.whole_group == group) & (Chat.chat != chat)
    spoken_in = select(Chat.paths).where(others, Chat.own_at.is_not(None)).order_by(Chat.own_at.desc()).limit(count)
    paths = [path for some in db.column(spoken_in) for path in some]
    sent = select(Message.text).join(Chat, Chat.chat == Message.chat).where(others, Message.said_at.is_not(None))
    return [
        *(line.text for line in lines_of(db, paths, OWN, count)),
        *db.column(sent.order_by(Message.id.desc()).limit(count)),
    ]


def moved_by(db: Db, chats: Iterable[str]) -> Iterable[str]:
    """The threads whose stored verdict may change with what happened in these chats."""
    groups = {group for chat in chats if (group := group_of(chat))}
    movable = Chat.verdict.in_([Standing.ELIGIBLE, Standing.MUTED, Standing.UNANSWERED_LIMIT])
    return db.column(select(Chat.chat).where(bulk.among(Chat.whole_group, groups), movable)) if groups else ()


def one_from_each(chats: Iterable[str]) -> Iterator[str]:
    """Leaves out every thread of a group but the first."""
    seen = set()
    for chat in chats:
        if (whole := group_of(chat) or chat) not in seen:
            seen.add(whole)
            yield chat
