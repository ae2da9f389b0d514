"""Every prompt: a Jinja template in `grillo_tasks/prompts`, or the file of the same name in GRILLO_PROMPTS."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2
from jinja2 import meta, nodes
from jinja2.sandbox import SandboxedEnvironment

from grillo_tasks.cortex.errors import Misconfigured
from grillo_tasks.settings import settings

BUILT_IN = Path(__file__).parents[1] / "prompts"

_JINJA = SandboxedEnvironment(trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined)


@dataclass(frozen=True)
class _Prompt:
    template: jinja2.Template
    variables: set[str]
    wording: str


def render(name: str, /, **values: object) -> str:
    """The prompt in the file `name`.txt, filled in. A value is only ever text, and is never read as a template."""
    template = _prompts(settings().prompts)[name].template
    try:
        return template.render(values).strip()
    except Exception as error:  # A template can raise anything, and the message could quote a chat.
        raise Misconfigured(f"GRILLO_PROMPTS: {name}.txt cannot be filled in ({type(error).__name__})") from None


def wording(name: str) -> str:
    """The prompt's fixed text, which a weak model may copy. A line break stands wherever a value goes."""
    return _prompts(settings().prompts)[name].wording


def check() -> None:
    """Read every prompt now, so that a fault in GRILLO_PROMPTS stops the start and not a reply."""
    _prompts(settings().prompts)


@cache
def _prompts(folder: Path | None) -> dict[str, _Prompt]:
    prompts = {path.stem: _read(path) for path in BUILT_IN.glob("*.txt")}
    for path in _files(folder) if folder else ():
        if path.suffix != ".txt" or path.stem not in prompts:
            names = ", ".join(f"{name}.txt" for name in sorted(prompts))
            raise Misconfigured(f"GRILLO_PROMPTS: {path.name} is not the name of a prompt; the names are {names}")
        given, own = prompts[path.stem].variables, _read(path)
        if unknown := own.variables - given:
            values = ", ".join(sorted(given)) or "none"
            raise Misconfigured(f"GRILLO_PROMPTS: {path.name} uses {min(unknown)}, but its values are {values}")
        prompts[path.stem] = own
    return prompts


def _files(folder: Path) -> list[Path]:
    """Hidden files are left out: Kubernetes, editors and file managers all add their own."""
    try:
        return sorted(path for path in folder.expanduser().iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise Misconfigured(f"GRILLO_PROMPTS: cannot read the folder {folder}: {error.strerror}") from None


def _read(path: Path) -> _Prompt:
    try:
        source = path.read_text("utf-8-sig")
        tree = _JINJA.parse(source)
        wording = "\n".join(text.data for text in tree.find_all(nodes.TemplateData))
        prompt = _Prompt(_JINJA.from_string(source), meta.find_undeclared_variables(tree), wording)
    except OSError as error:
        raise Misconfigured(f"GRILLO_PROMPTS: cannot read {path.name}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Misconfigured(f"GRILLO_PROMPTS: save {path.name} as UTF-8") from None
    except jinja2.TemplateSyntaxError as error:
        raise Misconfigured(f"GRILLO_PROMPTS: {path.name}, line {error.lineno}: {error.message}") from None
    if not source.strip():
        raise Misconfigured(f"GRILLO_PROMPTS: {path.name} is empty; remove it to use the built-in prompt")
    return prompt
