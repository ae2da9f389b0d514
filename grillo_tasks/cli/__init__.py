"""The `grillo` command. Only the module of the command that was asked for is imported, which keeps `--help` instant."""

import sys
from importlib import import_module
from typing import Any

import typer

from grillo_tasks.beats import PACKAGES

COMMANDS = {
    "up": ("up", "Run the workers, beat, Flower and the web page."),
    "env": ("env", "Print the running `grillo up`'s settings."),
    "web": ("web", "Serve the page, the API and /metrics alone."),
    "migrate": ("store", "Set up the database, or bring it up to date."),
    "status": ("store", "Show the beats, the backlog, and what is wrong."),
    "doctor": ("doctor", "Check every setting and connection."),
    "pause": ("store", "Hold scheduled runs."),
    "resume": ("store", "Let scheduled runs start."),
    **{
        command: ("beats", str(import_module(package).__doc__).partition(". ")[0])
        for command, package in PACKAGES.items()
    },
    "restore": ("compaction", "Undo compaction."),
    "why": ("chats", "Show whether a chat may get outreach, and why."),
    "send": ("chats", "Send a message through the gates."),
    "mute": ("chats", "Stop outreach to a chat."),
    "unmute": ("chats", "Allow outreach to a chat again."),
    "approve": ("chats", "Send a proposed outreach."),
    "reject": ("chats", "Drop a proposed outreach."),
    "import": ("imports", "Import chats or a diary."),
    "replay": ("replay", "Show when Grillo would have written in a chat file, and why."),
}
"""Each command's module, and its line in `--help`. The module has a function of its name, or a `command(name)`."""


def main() -> None:
    cli = typer.Typer(
        help="Give a chat bot a background life: outreach, recovery and memory compaction.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    asked = next((word for word in sys.argv[1:] if word != "--"), None)
    try:
        for name, (module, summary) in COMMANDS.items():
            command = _load(module, name) if name == asked else lambda: None
            if isinstance(command, typer.Typer):
                cli.add_typer(command, name=name)
            else:
                cli.command(name, short_help=summary.rstrip(".") + ".")(command)
        cli(prog_name="grillo")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        sys.exit(f"grillo: {import_module(f'{__name__}.common').explain(error)}")


def _load(module: str, name: str) -> Any:
    found = import_module(f"{__name__}.{module}")
    return getattr(found, name, None) or found.command(name)
