import pytest

from grillo_tasks.cortex import models
from grillo_tasks.settings import settings
from tests.cortex.calls import HELLO, SECRET
from tests.support.model import ScriptedModel


@pytest.fixture
def configure(monkeypatch):
    def configure(**values):
        for key, value in values.items():
            monkeypatch.setenv(f"GRILLO_{key.upper()}", str(value))
        settings.cache_clear()
        models.forget()

    yield configure
    settings.cache_clear()


@pytest.fixture
def model(configure):
    """A scripted endpoint, under the README's three settings and no other."""
    with ScriptedModel(
        lambda call: HELLO if "response_format" in call.body or "JSON" in call.prompt else "Hi."
    ) as model:
        configure(cortex="tiny", cortex_url=model.url, cortex_api_key=f"key-{SECRET}")
        yield model
