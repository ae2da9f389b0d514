"""Fixtures for the transports' own tests: each starts a platform and points this process's settings at it."""

import os
from uuid import uuid4

import pytest

from grillo_tasks.delivery.transports import transport_for
from grillo_tasks.delivery.transports.base import Part, SendError
from grillo_tasks.settings import settings

from . import Discord, Matrix, Telegram, Webhook

PATHS = {
    "telegram": "telegram_bot/-1001/7",
    "discord": "discord_bot/42",
    "matrix": "matrix/!room:example.org",
    "webhook": "webhook/shop/ana",
}


@pytest.fixture
def configure(monkeypatch, tmp_path):
    def configure(environment):
        for key, value in environment.items():
            monkeypatch.setenv(key, value)
        settings.cache_clear()

    monkeypatch.chdir(tmp_path)  # Away from a developer's .env.
    configure({key: "" for key in os.environ if key.startswith("GRILLO_")})
    yield configure
    settings.cache_clear()


def _fixture(kind):
    @pytest.fixture(name=kind.__name__.lower())
    def running(configure):
        with kind() as server:
            configure(server.environment)
            yield server

    return running


telegram, discord, matrix, webhook = map(_fixture, (Telegram, Discord, Matrix, Webhook))


def send(path, text="Hello"):
    transport = transport_for(path)
    for piece in transport.split(text):
        transport.send(Part(path, piece, uuid4().hex, "observer"))


def failure(path, text="Hello"):
    with pytest.raises(SendError) as caught:
        send(path, text)
    return caught.value
