"""The `grillo` command. Each command imports what it needs when it runs, which keeps `--help` quick."""

import atexit
import gc
import sys

import typer

from grillo_tasks.cli import beats, chats, doctor, store, up, web

cli = typer.Typer(
    help="Give a chat bot a background life: outreach, recovery and memory compaction.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    *(up.up, up.env, web.web, store.migrate, store.status, doctor.doctor, store.pause, store.resume),
    *(beats.observe, beats.recover, beats.compact, beats.restore),
    *(chats.why, chats.send, chats.mute, chats.unmute, chats.approve, chats.reject),
):
    cli.command()(command)
cli.add_typer(store.imports, name="import")


def main() -> None:
    # A command's time is mostly imports, and collecting their objects, then and at exit, is a quarter of it.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        cli(prog_name="grillo")
    except Exception as error:
        from grillo_tasks.cli.common import explain

        sys.exit(f"grillo: {explain(error)}")
