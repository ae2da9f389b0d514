"""A fleet for a test module, with a scripted model and chat servers, and as pytest-celery's `celery_setup`.

A module imports them all: `from tests.support.fleet_fixtures import *`. Its tests share the fleet, each with chats of
its own.
"""

import pytest
from pytest_celery import CeleryTestBackend, CeleryTestBroker, CeleryTestWorker, CeleryWorkerCluster

from grillo_tasks.beats.registry import LEDGERS
from tests.support.fleet import Fleet, wait_for
from tests.support.model import ScriptedModel
from tests.support.platforms import Telegram, Webhook
from tests.support.world import LONG_DAY, ago, answer


class Container:
    """What a pytest-celery node needs of a container, for a local process. The fleet ends it."""

    def __init__(self, process):
        self.process, self.name, self.ready = process, process.name, process.ready

    @property
    def celeryconfig(self):
        return {"url": self.process.url, "host_url": self.process.url}

    def logs(self):
        return self.process.log.read_text()

    def teardown(self):
        pass


class Stage(Fleet):
    """A fleet with the host's hands."""

    def line(self, path, text="I planted the seedlings today.", **span):
        row = {"interface_path": path, "sender_id": "7", "sender_name": "Ada", "message_text": text}
        self.insert("chat_history_cache", created_at=ago(**span), **row)

    def failed_turn(self, path, text="Are you there?"):
        """Gives the failure's id."""
        self.line(path, text, minutes=1)
        row = {"failure_code": "timeout", "stage": "llm_fallback", "reason": "timed out", "interface_path": path}
        return self.insert("llm_failure_log", **row)

    def message(self, path, text):
        """Owed, with no task queued."""
        return self.insert(
            "grillo.outbox", chat=path, path=path, text=text, beat_type="manual", expires_at=ago(hours=-1)
        )

    def diary(self, days, content=LONG_DAY):
        return self.insert("ai_diary", content=content, created_at=ago(days=days))

    def outcome(self, failure):
        """Waits for the mark on a failure."""
        sql = "SELECT metadata::jsonb ->> 'grillo_outcome' FROM llm_failure_log WHERE id = %(id)s"
        return wait_for(lambda: self.value(sql, id=failure), what="the failure's mark")

    def memories_of(self, row_id):
        return self.value("SELECT count(*) FROM archived_memories WHERE source_ids::jsonb @> %(id)s", id=str(row_id))

    def lapse(self):
        """What 30 s without a heartbeat do to leases and claims, and then a sweep."""
        for ledger in LEDGERS:
            self.sql(f"UPDATE grillo.{ledger.name} SET lease_until = now() WHERE lease_until > now()")
        for pattern in "claim:*", "slots:grillo.*", "first:*":
            for key in self.redis.keys(f"grillo:{pattern}"):
                self.redis.delete(key)
        self.call("sweep")


@pytest.fixture(scope="module")
def outside():
    with ScriptedModel(answer) as model, Telegram() as telegram, Webhook() as webhook:
        yield model, telegram, webhook


@pytest.fixture
def model(outside):
    outside[0].reset()
    return outside[0]


@pytest.fixture
def telegram(outside):
    outside[1].reset()
    return outside[1]


@pytest.fixture
def webhook(outside):
    outside[2].reset()
    return outside[2]


@pytest.fixture(scope="module")
def fleet(outside, tmp_path_factory):
    model, telegram, webhook = outside
    settings = {"cortex": model.name, "cortex_url": model.url, "dup_meaning_threshold": "off"}
    with Stage(tmp_path_factory.mktemp("fleet"), **settings, **telegram.environment, **webhook.environment) as fleet:
        yield fleet


@pytest.fixture
def celery_broker(fleet):
    return CeleryTestBroker(Container(fleet.valkey))


@pytest.fixture
def celery_backend(fleet):
    return CeleryTestBackend(Container(fleet.valkey))


@pytest.fixture
def celery_worker_cluster(fleet, workers):
    """Of the module's own `workers` fixture."""
    return CeleryWorkerCluster(*(CeleryTestWorker(Container(worker), fleet.app) for worker in workers))


@pytest.fixture
def celery_setup_app(fleet):
    """In place of a new app, which would become this process's current one."""
    return fleet.app
