"""The settings: keys that Grillo does not know, and values that it refuses."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches

from dotenv import dotenv_values

from grillo_tasks.operations.doctor.finding import Finding
from grillo_tasks.settings import GrilloError, Settings, adopt, settings

PREFIX = "GRILLO_"
_NAMES = [name.upper() for name in Settings.model_fields]
_INTERNAL = {"ENV_UNDO"}
_SERVICE_LINK = re.compile(r"_(SERVICE_(HOST|PORT\w*)|PORT_\d+_TCP\w*)$")


def unknown() -> Iterator[Finding]:
    """A misspelt key is ignored everywhere else, and leaves a default in force."""
    try:
        in_file = dotenv_values(".env", encoding="utf-8-sig")
    except UnicodeDecodeError:
        in_file = {}  # Reading the settings reports it.
    for place, given in ("the environment", os.environ), (".env", in_file):
        for key in sorted(given):
            name = key.upper().removeprefix(PREFIX)
            if key.upper().startswith(PREFIX) and name not in (*_NAMES, *_INTERNAL):
                yield Finding("settings", "fault", f"{key} in {place} is not a setting; {_advice(name)}")


def _advice(name: str) -> str:
    if _SERVICE_LINK.search(name):
        return "Kubernetes adds it for a Service, so give the pod enableServiceLinks: false"
    nearest = get_close_matches(name, _NAMES, n=1)
    return f"did you mean {PREFIX}{nearest[0]}?" if nearest else "remove it"


@dataclass
class Bad:
    findings: list[Finding] = field(default_factory=list)
    keys: set[str] = field(default_factory=set)
    unreadable: bool = False


@contextmanager
def bad_ones_unset() -> Iterator[Bad]:
    """Report every refused value, and leave each unset inside the block, so that the other checks can run."""
    before, bad = dict(os.environ), Bad()
    try:
        while refusal := _refusal():
            # The first key named is the bad one. A second is one that cannot be set without it.
            named = re.findall(r"^(?:GRILLO|CELERY)_\w+|(?<=along with )GRILLO_\w+", refusal)
            if not bad.keys & set(named):
                bad.findings.append(Finding("settings", "fault", refusal))
            if bad.keys >= set(named):
                bad.unreadable = True
                break
            bad.keys.update(named)
            adopt(dict.fromkeys([*named, *(key for key in os.environ if key.upper() in named)], ""))
        bad.findings = bad.findings or [Finding("settings", "ok", "every value is valid")]
        yield bad
    finally:
        for key in os.environ.keys() - before.keys():
            del os.environ[key]
        adopt(before)


def _refusal() -> str | None:
    try:
        settings()
    except GrilloError as error:
        return str(error)
    return None
