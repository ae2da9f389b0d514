"""`grillo import`."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from grillo_tasks.cli.common import AsJson, chat_path, connect, progress_bar, say, show
from grillo_tasks.operations.imports import Checked, Progress, add_chat, add_diary, check
from grillo_tasks.operations.inputs import NewDiary, NewLine
from grillo_tasks.operations.readers import DateOrder, Source, read_chat, read_diary, readable_twice
from grillo_tasks.store import host
from grillo_tasks.store.db import transaction

PATHS_SHOWN = 5
SMALL_FILE_BYTES = 1_000_000
"""A smaller file is checked before a bar could be seen."""

imports = typer.Typer(help="Import chats or a diary. Repeating an import adds nothing.", no_args_is_help=True)
Chat = Annotated[
    str | None,
    typer.Option(
        "--chat",
        metavar="CHAT",
        callback=chat_path,
        help="The path to store the file's chat under, or the chat to pick from a Telegram account.",
    ),
]
Bot = Annotated[str | None, typer.Option(metavar="NAME", help="The name or id of the sender that is the bot.")]
Dates = Annotated[DateOrder | None, typer.Option(help="How to read 03/04/2026.")]


def command(_: str) -> typer.Typer:
    return imports


@imports.command("diary")
def import_diary(
    path: Annotated[Path, typer.Argument(metavar="PATH")], dates: Dates = None, as_json: AsJson = False
) -> None:
    """A folder of Markdown daily notes, or JSON Lines, a JSON array or CSV with `date` and `text`."""
    _import(Source(path, _zone(), order=dates), read_diary, add_diary, as_json)


@imports.command("chat")
def import_chat(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    chat: Chat = None,
    bot: Bot = None,
    dates: Dates = None,
    as_json: AsJson = False,
) -> None:
    """Telegram Desktop's result.json, a SillyTavern chat, or lines as JSON Lines, a JSON array or CSV."""
    _import(Source(file, _zone(), chat, bot, dates), read_chat, add_chat, as_json)


def _zone() -> ZoneInfo:
    connect()
    with transaction() as db:
        return host.of(db).zone


def _import[T: (NewLine, NewDiary)](
    source: Source,
    read: Callable[[Source], Iterator[T]],
    add: Callable[[Checked, Progress], dict[str, int]],
    as_json: bool,
) -> None:
    with readable_twice(source):
        with progress_bar("% checked") as draw:
            source.progress = lambda done, total: draw(100 * done // total, 100) if total > SMALL_FILE_BYTES else None
            checked = check(read, source)
        with progress_bar("imported ") as draw:
            counts = add(checked, draw)
    for remark in source.remarks():
        say(remark, sys.stderr)
    show(counts, as_json, lambda _: say(_outcome(counts, sorted(checked.paths))))


def _outcome(counts: dict[str, int], paths: list[str]) -> str:
    if not counts["read"]:
        return "Imported nothing: the file holds no row with text."
    sentences = [f"Imported {counts['added']} of {counts['read']}."]
    if counts["skipped"]:
        sentences.append("The others were already there, or are forgotten.")
    if paths:
        more = f" and {len(paths) - PATHS_SHOWN:,} more" if len(paths) > PATHS_SHOWN else ""
        sentences.append(f"Chats: {', '.join(paths[:PATHS_SHOWN])}{more}.")
    return " ".join(sentences)
