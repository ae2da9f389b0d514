"""The models, the chat platforms and the API token."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from sqlalchemy import func, select

from grillo_tasks.chats.routes import BY_PREFIX, LOCAL
from grillo_tasks.cortex import client, models, prompts
from grillo_tasks.cortex.errors import Misconfigured, Unavailable, Unusable
from grillo_tasks.cortex.models import Model
from grillo_tasks.cortex.replies import Reply, Text
from grillo_tasks.cortex.turns import Turn
from grillo_tasks.delivery.gates import meaning
from grillo_tasks.delivery.transports import check_transports
from grillo_tasks.operations.doctor.finding import Finding
from grillo_tasks.settings import settings
from grillo_tasks.store.db import transaction
from grillo_tasks.store.host_tables import HistoryLine
from grillo_tasks.text.counting import some

MIN_TOKEN_CHARS = 16
_NO_CHAT = re.compile(r"^(grillo$|vessel|integration:|ollama_serve$|openai_api$)|_live_")
"""SyntH's paths behind which nobody waits for a message."""
_NEW_TOKEN = "use the output of `openssl rand -hex 32`"


class _Greeting(Reply):
    message: Text


def model() -> Iterator[Finding]:
    """One call to each model: a reading call if it reads, since that asks more of it, and else a writing call."""
    for checked in models.in_use():
        started = time.monotonic()
        name = {models.fallback(): "fallback model", models.memory(): "memory model", models.main(): "model"}[checked]
        try:
            _greet(checked)
        except Misconfigured as error:
            yield Finding(name, "fault", str(error))
        except Unavailable as error:
            yield Finding(name, "fault", f"{error}; see that its server is up, and reachable from here")
        except Unusable as error:
            yield Finding(name, "fault", f"{error}; set {checked.keys.name} to a chat model that can answer in JSON")
        else:
            yield Finding(name, "ok", f"{checked.name} answered in {time.monotonic() - started:.1f} s")


def _greet(model: Model) -> None:
    spent = client.Usage()
    if model is models.memory():
        prompt = 'Say hello, as JSON: {"message": "..."}'
        client.ask("", prompt, _Greeting, max_tokens=64, temperature=0, spent=spent, max_chars={"message": 20})
    else:
        turns = [Turn(False, "Hello!")]
        if not client.write("Answer in a few words.", turns, max_tokens=256, temperature=0, spent=spent, model=model):
            raise Unusable("the model's reply is empty")


def prompt_files() -> Iterator[Finding]:
    if folder := settings().prompts:
        prompts.check()
        yield Finding("prompts", "ok", f"every file in {folder} is a sound prompt")


def meaning_model() -> Iterator[Finding]:
    if settings().dup_meaning_threshold is None:
        yield Finding("meaning model", "note", "off: repeats are found by wording alone")
    else:
        meaning.load()
        yield Finding("meaning model", "ok", f"{meaning.REPOSITORY} loads")


def transports() -> Iterator[Finding]:
    checked = check_transports()
    for key, fault in checked:
        yield Finding("transports", "fault" if fault else "ok", f"{key}: {fault or 'no fault found'}")
    if not checked:
        yield Finding("transports", "note", "none is set, so only local/ and synth_webui/ chats can be written to")


def chats_with_no_transport() -> Iterator[Finding]:
    s, unserved = settings(), Counter[str]()
    with transaction() as db:
        prefix = func.split_part(HistoryLine.interface_path, "/", 1).label("prefix")
        active = select(prefix, func.count(HistoryLine.interface_path.distinct())).group_by(prefix)
        since = db.now - timedelta(days=s.observer_activity_window_days)
        for name, count in db.tuples(active.where(HistoryLine.created_at > since)):
            if (route := BY_PREFIX.get(name)) and not route.configured:
                unserved[f"GRILLO_{route.switch.upper()} is not set"] += count
            elif not (route or f"{name}/" in LOCAL or _NO_CHAT.search(name)):
                unserved[f"Grillo has no transport for {name[:40]}/"] += count
    for cause, count in sorted(unserved.items()):
        cost = "will get no outreach, and no reply after a failed turn"
        yield Finding("chats", "note", f"{cause}, so {some(count, 'active chat')} {cost}", costly=True)


def api_token() -> Iterator[Finding]:
    token = settings().api_token
    if token is None:
        need = "`grillo up` makes its own, but `grillo web` and Flower alone need one"
        yield Finding("API token", "note", f"GRILLO_API_TOKEN: not set. {need}; {_NEW_TOKEN}")
    elif len(token.get_secret_value()) < MIN_TOKEN_CHARS:
        weak = f"under {MIN_TOKEN_CHARS} characters, and it guards every chat"
        yield Finding("API token", "fault", f"GRILLO_API_TOKEN: {weak}; {_NEW_TOKEN}")
    else:
        yield Finding("API token", "ok", f"set, and {MIN_TOKEN_CHARS} characters or more")
