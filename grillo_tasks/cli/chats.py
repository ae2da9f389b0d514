"""Commands about one chat, or one message."""

import sys
import time
from datetime import datetime
from typing import Annotated, Any

import typer

from grillo_tasks.cli.common import AsJson, brief, chat_path, clock, connect, say, show
from grillo_tasks.jobs import locks
from grillo_tasks.operations import beats, chats, messages
from grillo_tasks.operations.inputs import NewMessage
from grillo_tasks.settings import GrilloError
from grillo_tasks.store.db import transaction
from grillo_tasks.store.statuses import Standing
from grillo_tasks.store.tables import Chat

ChatPath = Annotated[
    str, typer.Argument(metavar="CHAT", callback=chat_path, help="An interface_path, such as telegram_bot/42.")
]
MessageId = Annotated[int, typer.Argument(metavar="ID", help="The proposal's id, as `grillo observe` shows it.")]


def why(chat: ChatPath, as_json: AsJson = False) -> None:
    """Show whether a chat may get outreach, the lines that hold it, and until when."""
    connect()
    with transaction() as db:
        answer = chats.why(db, chat)
    show(answer, as_json, print_why)


def print_why(chat: dict[str, Any]) -> None:
    say(f"{chat['interface_path']}: {verdict_text(chat)}")
    if chat["verdict"] != Standing.ELIGIBLE and "next_at" in chat:
        say(f"  Next outreach: {_next_text(chat['next_at'])}")
    if "last_human_at" in chat and not (chat["last_human_at"] or chat["last_own_at"]):
        say("  Grillo has no line of this chat: check the path.")
    for line in chat.get("lines", ()):
        role = {"own": "the bot", "target": "reply target", "context": "context, not a reply target"}[line["role"]]
        notes = role + ", answered" * line["answered"] + ", the cause" * line["cause"]
        notes += ", may not have arrived" * line["unconfirmed"]
        say(f"  {clock(line['created_at'])}  {brief(line['sender_name'], 30)}: {brief(line['text'])}  [{notes}]")


def _next_text(next_at: datetime | None) -> str:
    return f"{clock(next_at)} at the earliest" if next_at else "none until a person or the operator acts"


def verdict_text(chat: dict[str, Any]) -> str:
    return f"{chat['verdict']} ({chat['reason']})" + (f", until {clock(chat['until'])}" if chat["until"] else "")


def mute(chat: ChatPath, as_json: AsJson = False) -> None:
    """Stop outreach to a chat. Owed replies and other messages still go."""
    _set_muted(chat, True, as_json)


def unmute(chat: ChatPath, as_json: AsJson = False) -> None:
    """Allow outreach again. A person's own /stop stands until their /start."""
    _set_muted(chat, False, as_json)


def _set_muted(chat: str, muted: bool, as_json: bool) -> None:
    connect()
    with transaction() as db:
        answer = chats.change(db, chat, {Chat.muted: muted})
    show(answer, as_json, print_why)


def send(
    chat: ChatPath,
    text: Annotated[str, typer.Argument(metavar="TEXT")],
    beat: Annotated[str, typer.Option(metavar="TYPE", help="Its beat type, which picks its gates.")] = "manual",
    again: Annotated[bool, typer.Option("--again", help="Send it although an earlier try may have arrived.")] = False,
    as_json: AsJson = False,
) -> None:
    """Send a message through the gates, wait for it, and print its status."""
    message = NewMessage(interface_path=chat, text=text, beat_type=beat.strip().lower())
    connect()
    beats.require_workers("grillo.delivery")
    with transaction() as db:
        doubtful = messages.in_doubt(db, message)
    if doubtful and not again:
        advice = "Look in the chat, and if it is not there, add --again"
        say(f"Nothing was sent now: message {doubtful} has these words, and may have arrived. {advice}.", sys.stderr)
        return _follow(doubtful, as_json)
    _follow((doubtful and messages.send_again(doubtful)) or messages.send(message), as_json)


def approve(message_id: MessageId, as_json: AsJson = False) -> None:
    """Send a proposed outreach, if it still passes the gates."""
    _decide(message_id, True, as_json)


def reject(message_id: MessageId, as_json: AsJson = False) -> None:
    """Drop a proposed outreach."""
    _decide(message_id, False, as_json)


def _decide(message_id: int, approve: bool, as_json: bool) -> None:
    connect()
    if not messages.decide(message_id, approve=approve):
        raise GrilloError(f"message {message_id} is not a proposal that waits for approval")
    _follow(message_id, as_json)


def _follow(message_id: int, as_json: bool) -> None:
    while True:
        with transaction(one_snapshot=True) as db:
            moving = messages.is_moving(db, message_id)
            message = messages.find(db, message_id) or {"status": "rejected", "detail": "its chat was forgotten"}
        if not moving or not locks.workers("grillo.delivery"):
            return show(message, as_json, lambda m: say(m["status"] + f": {m['detail']}" * bool(m["detail"])))
        time.sleep(beats.POLL / 5)
