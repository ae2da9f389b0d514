"""The settings: keys that Grillo does not know, and values that it refuses."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from grillo_tasks.operations.doctor.finding import Finding
from grillo_tasks.settings import ENV_ENCODING, ENV_FILE, GrilloError, Settings, adopt, settings

PREFIX = "GRILLO_"
_NAMES = [name.upper() for name in Settings.model_fields]
_INTERNAL = {"ENV_UNDO"}
_SERVICE_LINK = re.compile(r"_(SERVICE_(HOST|PORT\w*)|PORT_\d+_TCP\w*)$")


def unknown() -> Iterator[Finding]:
    """A misspelt key or a malformed line is ignored everywhere else, and leaves a default in force."""
    in_file = set()
    for entry in _file_entries():
        if entry.value is not None and entry.key and re.fullmatch(r"\w+", entry.key):
            in_file.add(entry.key)
        elif start := re.match(rf"\s*(export\s+)?{PREFIX}", entry.original.string, re.IGNORECASE):
            # Without its equals sign a key runs on into its value, which may be a secret, so only the line is named.
            line = entry.original.line + start[0].count("\n")
            advice = "write it as KEY=VALUE, and see that its quotes match"
            yield Finding("settings", "fault", f"line {line} of {ENV_FILE} is ignored; {advice}")
    for place, given in ("the environment", set(os.environ)), (ENV_FILE, in_file):
        for key in sorted(given):
            name = key.upper().removeprefix(PREFIX)
            if key.upper().startswith(PREFIX) and name not in (*_NAMES, *_INTERNAL):
                yield Finding("settings", "fault", f"{key} in {place} is not a setting; {_advice(name)}")


def _file_entries() -> list[Binding]:
    try:
        with Path(ENV_FILE).open(encoding=ENV_ENCODING) as file:
            return list(parse_stream(file))
    except OSError, UnicodeDecodeError:
        return []  # If there is such a file, reading the settings reports it.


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
