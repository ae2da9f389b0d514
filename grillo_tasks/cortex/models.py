"""The models that Grillo calls. Each has its own client, window and hold, and learns how its endpoint is asked."""

import threading
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from pydantic import SecretStr

from grillo_tasks.cortex.dialect import Dialect
from grillo_tasks.settings import settings

if TYPE_CHECKING:
    from grillo_tasks.cortex.endpoint import Endpoint

_USUAL_WINDOW = 4096


class Keys(NamedTuple):
    """The settings that describe a model, so that an error can name the one to change."""

    name: str = "GRILLO_CORTEX"
    url: str = "GRILLO_CORTEX_URL"
    api_key: str = "GRILLO_CORTEX_API_KEY"
    window: str = "GRILLO_CORTEX_CONTEXT_TOKENS"


@dataclass(eq=False)
class Model:
    name: str
    """Empty while no model is set."""
    url: str = field(repr=False)
    api_key: SecretStr | None
    window: int
    """The tokens that a prompt and its reply are built to fit."""
    window_is_known: bool
    """Whether the operator gave the window. If not, a reasoning model may think beyond it."""
    hold: str
    """The scope of the fleet's wait while this model is away."""
    keys: Keys
    dialect: Dialect = field(default_factory=Dialect)

    @cached_property
    def endpoint(self) -> Endpoint:
        # openai is slow to import, and most commands never call a model.
        from grillo_tasks.cortex.endpoint import Endpoint

        return Endpoint(self.url, self.api_key.get_secret_value() if self.api_key else None, self.keys.url)


_made = lru_cache(maxsize=8)(Model)
_making = threading.Lock()


def main() -> Model:
    """The model that writes to chats."""
    return _at_main_endpoint(settings().cortex, "cortex", Keys())


def memory() -> Model:
    """The model for reading calls. It is the main one, unless GRILLO_CORTEX_MEMORY names another."""
    name = settings().cortex_memory
    if name in (None, settings().cortex):
        return main()
    return _at_main_endpoint(name, "cortex:memory", Keys(name="GRILLO_CORTEX_MEMORY"))


def fallback() -> Model | None:
    """The model for owed replies while the main one is away or refuses. The main key goes to no other endpoint."""
    s, prefix = settings(), "GRILLO_CORTEX_FALLBACK"
    if not s.cortex_fallback:
        return None
    keys = Keys(prefix, f"{prefix}_URL", f"{prefix}_API_KEY", f"{prefix}_CONTEXT_TOKENS")
    url = s.cortex_fallback_url or s.cortex_url or ""
    api_key = s.cortex_fallback_api_key or (s.cortex_api_key if url == s.cortex_url else None)
    given = s.cortex_fallback_context_tokens
    window = given or min(s.cortex_context_tokens, _USUAL_WINDOW)
    return _kept(s.cortex_fallback, url, api_key, window, bool(given), "cortex:fallback", keys)


def for_owed_replies() -> list[Model]:
    """In the order in which they are asked."""
    return [model for model in (main(), fallback()) if model]


def in_use() -> list[Model]:
    return list(dict.fromkeys([*for_owed_replies(), memory()]))


def forget() -> None:
    """Drop every client, and what was learnt of its endpoint."""
    _made.cache_clear()


def _at_main_endpoint(name: str | None, hold: str, keys: Keys) -> Model:
    s = settings()
    known = "cortex_context_tokens" in s.model_fields_set
    return _kept(name or "", s.cortex_url or "", s.cortex_api_key, s.cortex_context_tokens, known, hold, keys)


def _kept(*values: str | SecretStr | int | Keys | None) -> Model:
    """The same settings give the same Model, so that a process keeps its connections and what it has learnt."""
    with _making:
        return _made(*values)
