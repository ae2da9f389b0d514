"""`grillo import`."""

from pathlib import Path
from typing import Annotated

import typer

from grillo_tasks.cli.common import AsJson, connect, say, show
from grillo_tasks.operations.imports import import_chat, import_diary

imports = typer.Typer(help="Import a JSON Lines file. Repeating an import adds nothing.", no_args_is_help=True)
File = Annotated[Path, typer.Argument(metavar="FILE")]


def command(_: str) -> typer.Typer:
    return imports


@imports.command()
def diary(file: File, as_json: AsJson = False) -> None:
    """Diary days: {"date": "2026-03-31", "text": "..."}, a line each."""
    connect()
    show(import_diary(file), as_json, _print_import)


@imports.command()
def chat(file: File, as_json: AsJson = False) -> None:
    """Chat lines: {"interface_path", "sender_id", "sender_name", "text", "created_at"}, a line each."""
    connect()
    show(import_chat(file), as_json, _print_import)


def _print_import(counts: dict[str, int]) -> None:
    say(
        f"Imported {counts['added']} of {counts['read']}."
        + " The others were already there, or are forgotten." * bool(counts["skipped"])
    )
