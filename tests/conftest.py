"""Real Postgres and Valkey, a scripted model, and a real Celery worker in this process.

The `grillo` fixture gives each test an empty, paused store. Tests that need worker processes use `tests.support.fleet`.
"""

import pytest

from grillo_tasks.embedded.servers import Postgres, Valkey
from grillo_tasks.settings import settings
from tests.support.model import ScriptedModel
from tests.support.platforms import Telegram
from tests.support.world import World, answer


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres"), durable=False) as server:
        yield server


@pytest.fixture(scope="session")
def valkey(tmp_path_factory):
    with Valkey(tmp_path_factory.mktemp("valkey")) as server:
        yield server


@pytest.fixture(scope="session")
def base_environment(postgres, valkey, tmp_path_factory):
    with ScriptedModel(answer) as model, Telegram() as telegram:
        variables = {
            "GRILLO_DATABASE_URL": postgres.url,
            "GRILLO_REDIS_URL": valkey.url,
            "GRILLO_HOME": str(tmp_path_factory.mktemp("home")),
            "GRILLO_CORTEX": model.name,
            "GRILLO_CORTEX_URL": model.url,
            "GRILLO_TIMEZONE": "UTC",
            "GRILLO_OUTREACH_QUIET_HOURS": "off",
            "GRILLO_OBSERVER_NOTES": "false",
            "GRILLO_OUTREACH_USUAL_HOURS": "false",
            **telegram.environment,
        }
        yield variables, model, telegram


@pytest.fixture(scope="session")
def celery_session_app(base_environment):
    """Grillo's own app, for pytest-celery's `celery_session_worker`."""
    from grillo_tasks.jobs import locks
    from grillo_tasks.store.pool import engine
    from grillo_tasks.tasks import app

    # The connections are made once a process, so they must be made under this environment.
    with pytest.MonkeyPatch.context() as patch:
        World.isolate(patch, base_environment[0])
        engine.cache_clear()
        locks.client.cache_clear()
        assert app.conf.broker_url and engine() and locks.client()
    settings.cache_clear()
    return app


@pytest.fixture(scope="session")
def celery_worker_pool():
    return "threads"


@pytest.fixture(scope="session")
def celery_worker_parameters():
    return {"concurrency": 40, "perform_ping_check": False, "shutdown_timeout": 30}


@pytest.fixture(scope="session")
def worker(celery_session_app, request):
    from grillo_tasks import logs, tasks

    # Celery's test worker must leave pytest's log capture in place.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logs, "configure", lambda *_: None)
        running = request.getfixturevalue("celery_session_worker")
    yield running
    tasks.leave_the_fleet()


@pytest.fixture
def grillo(worker, base_environment, monkeypatch, tmp_path):
    variables, model, telegram = base_environment
    monkeypatch.chdir(tmp_path)  # Away from a developer's own .env.
    world = World(monkeypatch, variables, model, telegram)
    yield world
    world.close()
