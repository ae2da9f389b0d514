"""`grillo up`."""

from typing import Annotated

import typer

from grillo_tasks.cli.sample import show
from grillo_tasks.embedded.interrupts import interrupt_once
from grillo_tasks.embedded.shell import forget_exports
from grillo_tasks.embedded.stack import run


def up(
    sample: Annotated[
        bool, typer.Option("--sample", help="Use a separate store of sample chats, and show the three beats on it.")
    ] = False,
    once: Annotated[bool, typer.Option("--once", help="With --sample: stop after showing the beats.")] = False,
    local_model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Run this model here: an Ollama name or a Hugging Face repository."),
    ] = None,
) -> None:
    """Run the workers, beat, Flower and the web page, with Postgres and Valkey where no URL is set."""
    if once and not sample:
        raise typer.BadParameter("--once needs --sample")
    try:
        interrupt_once()
        forget_exports()
        run(sample=sample, once=once, local_model=local_model, show=show)
    except KeyboardInterrupt:
        # A signal is the usual end of a server, but it cuts --once short.
        raise typer.Exit(130 if once else 0) from None
