"""`grillo up` and `grillo env`."""

import json
import shlex
from typing import Annotated

import typer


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
    from grillo_tasks.embedded.interrupts import interrupt_once

    try:
        interrupt_once()
        from grillo_tasks.embedded.shell import forget_exports
        from grillo_tasks.settings import GrilloError

        if once and not sample:
            raise GrilloError("--once needs --sample")
        forget_exports()
        from grillo_tasks.embedded.stack import run

        run(sample=sample, once=once, local_model=local_model, show=_show_sample)
    except KeyboardInterrupt:
        # A signal is the usual end of a server, but it cuts --once short.
        raise typer.Exit(130 if once else 0) from None


def _show_sample() -> None:
    from grillo_tasks.cli.sample import show

    show()


def env(as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False) -> None:
    """Print the running `grillo up`'s settings, for: eval "$(grillo env)"."""
    from grillo_tasks.embedded.running import find
    from grillo_tasks.embedded.shell import exports
    from grillo_tasks.settings import GrilloError, settings

    running = find()
    if not running:
        raise GrilloError(f"no grillo up is ready in {settings().home} (GRILLO_HOME)")
    variables = exports(running)
    print(json.dumps(variables) if as_json else "\n".join(f"export {k}={shlex.quote(v)}" for k, v in variables.items()))
