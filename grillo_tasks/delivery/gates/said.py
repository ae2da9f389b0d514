"""What a message must not repeat, by its type and its chat."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy import select

from grillo_tasks.chats import groups, vectors
from grillo_tasks.chats.history import History
from grillo_tasks.delivery.gates.repeat import Repeat, find_repeat
from grillo_tasks.delivery.policy import Policy, self_window
from grillo_tasks.store.ledgers import Message
from grillo_tasks.store.statuses import Cause

RECENT_LINES = 20


def own_repeat(history: History, text: str, policy: Policy) -> Repeat | None:
    """The bot's own line that this text would repeat. No type of message is exempt.

    The caller holds the chat's lock.
    """
    since = history.db.now - (policy.repeat_window or self_window)()
    lines = history.own(RECENT_LINES)
    # Only a full page of lines inside the window can have an identical one behind it.
    if len(lines) == RECENT_LINES and lines[0].at > since and history.said(text, since):
        return Repeat(text, 1, "wording")
    texts = [line.text for line in lines if not policy.repeat_window or line.at > since]
    if policy.outreach:
        texts += _rejected_proposals(history)
    embed = partial(vectors.of_texts, history.db, history.chat)
    if (repeat := find_repeat(text, texts, by_meaning=policy.repeats_by_meaning, embed=embed)) or policy.asked_for:
        return repeat
    elsewhere = groups.said_in_other_threads(history.db, history.chat, RECENT_LINES)
    repeat = find_repeat(text, elsewhere, by_meaning=policy.repeats_by_meaning) if elsewhere else None
    # Another thread's line is kept out of this chat's prompts and records, so that forgetting that thread removes it.
    return repeat and Repeat(text, repeat.score, repeat.by)


def _rejected_proposals(history: History) -> Sequence[str]:
    """The operator has read these and said no, so proposing one again would nag the operator."""
    rejected = select(Message.text).where(Message.chat == history.chat, Message.cause == Cause.OPERATOR)
    return history.db.column(rejected.order_by(Message.id.desc()).limit(RECENT_LINES))
