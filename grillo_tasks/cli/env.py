"""`grillo env`."""

import json
import shlex
from typing import Annotated

import typer

from grillo_tasks.embedded.running import find
from grillo_tasks.embedded.shell import exports
from grillo_tasks.settings import GrilloError, settings


def env(as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False) -> None:
    """Print the running `grillo up`'s settings, for: eval "$(grillo env)"."""
    running = find()
    if not running:
        raise GrilloError(f"no grillo up is ready in {settings().home} (GRILLO_HOME)")
    variables = exports(running)
    print(json.dumps(variables) if as_json else "\n".join(f"export {k}={shlex.quote(v)}" for k, v in variables.items()))
