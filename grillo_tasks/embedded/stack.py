"""`grillo up`, from the settings to the last process."""

import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout

from grillo_tasks.cortex import prompts
from grillo_tasks.embedded.files import kept, private_folder
from grillo_tasks.embedded.ollama import Ollama
from grillo_tasks.embedded.running import KEYS, announced
from grillo_tasks.embedded.sample import prepare
from grillo_tasks.embedded.servers import Postgres, Valkey
from grillo_tasks.embedded.services import address, check_ports, flower, services
from grillo_tasks.embedded.supervisor import Supervisor, say
from grillo_tasks.jobs.locks import check_redis
from grillo_tasks.operations.status import paused
from grillo_tasks.settings import GrilloError, adopt, given, settings
from grillo_tasks.store.migrate import migrate

SAMPLE_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# Celery puts these before its configuration.
CELERY_KEYS = ("CELERY_BROKER_URL", "CELERY_RESULT_BACKEND", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL")
WAYS_OUT = [key for key in KEYS if (key.endswith("_TOKEN") or "WEBHOOK" in key) and key != "GRILLO_API_TOKEN"]


def run(*, sample: bool, once: bool, local_model: str | None, show: Callable[[], None]) -> None:
    """Run until KeyboardInterrupt, or with `once` until `show` has shown the sample."""
    if not (settings().cortex or local_model or sample):
        raise GrilloError(
            "GRILLO_CORTEX: no model is set. Set GRILLO_CORTEX to its name and GRILLO_CORTEX_URL to any "
            "OpenAI-compatible endpoint, or run one here with --local-model NAME, or try --sample"
        )
    if sample and not settings().cortex:
        local_model = local_model or SAMPLE_MODEL
    prompts.check()
    shell = dict(os.environ)
    home = private_folder(settings().home)
    with _alone_in(home), Supervisor() as supervisor:
        _end_leftovers(home)
        check_ports()
        _pin_settings()
        if sample:
            adopt(dict.fromkeys(["GRILLO_DATABASE_URL", "GRILLO_REDIS_URL", "CELERY_BROKER_URL", *WAYS_OUT], ""))
        _start_store(supervisor, private_folder(home / "sample") if sample else home)
        _prepare_store(sample)
        load_model = _start_ollama(supervisor, local_model) if local_model else lambda: None
        if not sample:
            load_model()
        say(f"Starting the workers, beat, Flower and the web page. Logs: {home / 'logs'}")
        supervisor.run(services())
        supervisor.run([flower()])
        if sample:
            load_model()  # Its beats are paused, so the slow download can come last, with the results right after.
            show()
        if once:
            return _greet()
        keys = (*KEYS, *CELERY_KEYS, "CELERY_APP")
        variables = {key: os.environ[key] for key in keys if key in os.environ}
        with announced({"variables": variables, "inherited": [k for k, v in variables.items() if shell.get(k) == v]}):
            _greet()
            say('Grillo is up. Ctrl-C stops it. For Celery\'s commands in another shell: eval "$(grillo env)"')
            while True:
                time.sleep(1)  # Python runs a handler only when this thread wakes, and another may take the signal.


@contextmanager
def _alone_in(home: Path) -> Iterator[None]:
    try:
        held = FileLock(home / "up.lock").acquire(blocking=False)
    except Timeout:
        raise GrilloError(
            f"GRILLO_HOME: grillo up is already running in {home}; stop it, or choose another home and other ports"
        ) from None
    with held:
        yield


def _end_leftovers(home: Path) -> None:
    """An earlier run's processes may hold the ports, and that run may have had other options."""
    servers = [
        server(store / server.__name__.lower()) for store in (home, home / "sample") for server in (Postgres, Valkey)
    ]
    for child in (*services(), flower(), Ollama(home / "ollama", 0), *servers):
        child.end_leftover()


def _pin_settings() -> None:
    """Hold every setting in the environment under one spelling, so that it can be blanked and handed on."""
    pinned = {key: value for key, value in given().items() if key in (*KEYS, "CELERY_BROKER_URL")}
    for key in list(os.environ):
        if key.upper() in (*KEYS, *CELERY_KEYS):
            del os.environ[key]
    adopt(pinned)
    adopt(
        {
            "CELERY_APP": "grillo_tasks.app",
            "GRILLO_HOME": str(settings().home),
            "GRILLO_WEB_HOST": settings().web_host,
            "GRILLO_WEB_PORT": str(settings().web_port),
            "GRILLO_FLOWER_PORT": str(settings().flower_port),
        }
    )


def _start_store(supervisor: Supervisor, folder: Path) -> None:
    if not settings().api_token:
        adopt({"GRILLO_API_TOKEN": kept(folder / "token", secrets.token_urlsafe(24))})
    if not settings().database_url:
        supervisor.serve(postgres := Postgres(folder / "postgres"))
        adopt({"GRILLO_DATABASE_URL": postgres.url})
        say(f"Postgres is on port {postgres.port}, with its data in {postgres.folder}")
    if redis_url := settings().redis_url:
        url = redis_url.get_secret_value()
    else:
        supervisor.serve(valkey := Valkey(folder / "valkey"))
        url = valkey.url
        say(f"Valkey is on port {valkey.port}")
    adopt(dict.fromkeys(("GRILLO_REDIS_URL", "CELERY_BROKER_URL", "CELERY_RESULT_BACKEND"), url))


def _prepare_store(sample: bool) -> None:
    check_redis()
    for note in migrate():
        say(note)
    if sample:
        prepare()
    elif paused():
        say("Scheduled runs are paused. `grillo resume` starts them.")


def _start_ollama(supervisor: Supervisor, model: str) -> Callable[[], None]:
    """Gives the step that fetches the model, and loads it."""
    supervisor.serve(ollama := Ollama(settings().home / "ollama", settings().cortex_context_tokens))
    adopt(
        {
            "GRILLO_CORTEX": model,
            "GRILLO_CORTEX_URL": f"{ollama.url}/v1",
            "GRILLO_CORTEX_API_KEY": "",
            "GRILLO_CORTEX_MEMORY": "",
            "GRILLO_CORTEX_CONTEXT_TOKENS": str(ollama.window),
        }
    )
    say(f"Ollama serves {model} on port {ollama.port}")
    return partial(ollama.load, model)


def _greet() -> None:
    token = settings().api_token
    assert token
    say(f"Flower:   {address(settings().flower_port)} (user grillo; the password is the token below)")
    say(f"Web page: {address(settings().web_port)}/login?token={quote(token.get_secret_value(), safe='')}")
