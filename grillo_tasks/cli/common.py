"""What the commands share: finding the store, and printing."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, Any, TextIO

import typer
from pydantic import ValidationError
from redis import RedisError
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from grillo_tasks.chats.paths import has_a_control_character
from grillo_tasks.embedded.running import environment
from grillo_tasks.logs import describe
from grillo_tasks.operations.inputs import fault
from grillo_tasks.settings import adopt, settings
from grillo_tasks.store.migrate import check_store

AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def chat_path(text: str | None) -> str | None:
    if text is not None and (not text.strip() or has_a_control_character(text)):
        raise typer.BadParameter("expected an interface_path, such as telegram_bot/42")
    return text and text.strip()


def find_store() -> None:
    """Take the running `grillo up`'s settings, unless this shell names another database."""
    named, found = settings().database_url, environment()
    if found and not named:
        adopt(found)
    elif found and named and named.get_secret_value() == found["GRILLO_DATABASE_URL"]:
        adopt({key: value for key, value in found.items() if value})


def connect() -> None:
    find_store()
    check_store()


def explain(error: Exception) -> str:
    """One line for a command that failed."""
    if isinstance(error, RedisError):
        return f"GRILLO_REDIS_URL: Redis does not answer there, or refuses us ({type(error).__name__})"
    return fault(error) if isinstance(error, ValidationError) else describe(error)


def say(text: str = "", file: TextIO | None = None) -> None:
    """Print a line that may hold chat text, which must not drive the terminal."""
    print(_CONTROL.sub("\N{REPLACEMENT CHARACTER}", text), file=file, flush=True)


def show(value: Any, as_json: bool, as_text: Callable[[Any], object]) -> None:
    if as_json:
        print(json.dumps(value, indent=2, default=lambda moment: moment.isoformat()))
    else:
        as_text(value)


def clock(at: datetime | str | None) -> str:
    """A time in this terminal's zone."""
    if at is None:
        return "never"
    return f"{(datetime.fromisoformat(at) if isinstance(at, str) else at).astimezone():%Y-%m-%d %H:%M %Z}"


def brief(text: str, width: int = 100) -> str:
    line = " ".join(text[: 4 * width].split())
    return line if len(line) <= width else line[: width - 1] + "…"


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function of (done, total) that draws on standard error. Off a terminal, only its end is drawn."""
    console = Console(stderr=True)
    columns = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None, visible=False)
        yield lambda done, total: bar.update(task, completed=done, total=total, visible=total > 0)
