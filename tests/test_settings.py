import os
import socket
import subprocess
import sys
from datetime import time
from pathlib import Path

import pytest

from grillo_tasks.settings import GrilloError, Settings, settings
from tests.support.world import World


@pytest.fixture
def given(monkeypatch, tmp_path):
    def read(**values):
        World.isolate(monkeypatch, {f"GRILLO_{key.upper()}": value for key, value in values.items()})
        return settings()

    monkeypatch.chdir(tmp_path)
    yield read
    settings.cache_clear()


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("compact_time", "25:00"),
        ("compact_time", "3"),
        ("timezone", "Mars/Olympus"),
        ("observer_interval", "0"),
        ("observer_interval", "1h"),
        ("observer_enabled", "maybe"),
        ("outreach_quiet_hours", "22:00"),
        ("dup_similarity_threshold", "85"),
        ("outreach_backoff", "nan"),
        ("allowed_actions", "send_mail"),
        ("database_url", "mysql://root:hunter2@db/x"),
        ("redis_url", "redis://:hunter2/x@host"),
        ("redis_url", "redis:6379"),
        ("database_url", "postgres:5432"),
        ("cortex_url", "https:/example.org/v1"),
        ("webhook_url", "https:///hunter2"),
        ("telegram_token", "hunter2 and more"),
    ],
)
def test_a_bad_setting_is_one_line_that_names_its_key_and_no_secret(given, key, value):
    with pytest.raises(GrilloError) as raised:
        given(**{key: value})
    message = str(raised.value)
    assert message.startswith(f"GRILLO_{key.upper()}: ") and "\n" not in message and "hunter2" not in message


def test_a_file_saved_on_windows_and_typed_loosely_reads_as_the_clean_one(given):
    lines = [
        "GRILLO_COMPACT_TIME = 3:00 ",
        'export GRILLO_TIMEZONE="europe/rome"',
        "GRILLO_OUTREACH_QUIET_HOURS=Off # never",
    ]
    lines += ["GRILLO_OWNER_CHATS=local/a, local/b", "GRILLO_OBSERVER_ENABLED=No", "GRILLO_CORTEX=", "OTHER=1"]
    Path(".env").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    read = given()
    assert (read.compact_time, read.timezone, read.outreach_quiet_hours) == (time(3), "Europe/Rome", None)
    assert (read.owner_chats, read.observer_enabled, read.cortex) == (("local/a", "local/b"), False, None)


@pytest.mark.parametrize(
    ("values", "age", "limits"),
    [
        ({}, 2, [500, 2000, 6000]),
        ({"compact_age_days": "30", "compact_max_summary_chars": "300"}, 30, [300, 300, 300]),
        (
            {"compact_age_days": "30", "compact_day_age_days": "0", "compact_day_max_summary_chars": "900"},
            1,
            [500, 900, 900],
        ),
        ({"compact_day_units": "false", "compact_day_age_days": "5"}, 30, [300, 300, 300]),
    ],
)
def test_the_cluster_keys_apply_to_days_only_when_set(given, values, age, limits):
    read = given(**values)
    assert (read.compaction_age_days, [read.memory_limit(size) for size in (1000, 5000, 20_000)]) == (age, limits)


def test_every_setting_is_documented():
    page = (Path(__file__).parents[1] / "docs/settings.md").read_text()
    assert [key for key in Settings.model_fields if f"`GRILLO_{key.upper()}`" not in page] == []


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+asyncpg"])
def test_a_command_reads_any_spelling_of_the_url_and_names_a_database_it_cannot_reach(given, postgres, scheme):
    def status(url):
        environment = os.environ | {"GRILLO_DATABASE_URL": url.replace("postgresql", scheme, 1)}
        return subprocess.run(
            [sys.executable, "-m", "grillo_tasks.cli", "status"], env=environment, capture_output=True, text=True
        )

    given()
    assert "run `grillo migrate`" in status(postgres.url.removesuffix("postgres") + "template1?sslmode=disable").stderr
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ran = status(f"postgresql://grillo:hunter2@127.0.0.1:{closed.getsockname()[1]}/x")
    assert (ran.returncode, ran.stderr) == (1, "grillo: GRILLO_DATABASE_URL: Postgres does not answer there\n")


def test_an_empty_redis_url_leaves_celerys_in_force(given, monkeypatch):
    given(redis_url="")
    monkeypatch.setenv("CELERY_BROKER_URL", "redis://broker/1")
    settings.cache_clear()
    assert settings().required_url("redis_url") == "redis://broker/1"


@pytest.mark.parametrize(
    ("in_file", "in_shell"),
    [
        ("GRILLO_REDIS_URL=redis://right", {"CELERY_BROKER_URL": "redis://another-app"}),
        ("GRILLO_REDIS_URL=redis://right", {"CELERY_BROKER_URL": "amqp://another-app"}),
        ("GRILLO_REDIS_URL=redis://right", {"CELERY_BROKER_URL": ""}),
        ("GRILLO_REDIS_URL=\nCELERY_BROKER_URL=redis://right", {}),
    ],
)
def test_grillos_redis_url_comes_before_celerys_wherever_each_is_set(given, monkeypatch, in_file, in_shell):
    Path(".env").write_text(in_file)
    World.isolate(monkeypatch, in_shell)
    assert settings().required_url("redis_url") == "redis://right"


def test_a_bad_broker_url_is_named_as_celerys(given, monkeypatch):
    World.isolate(monkeypatch, {"GRILLO_REDIS_URL": "", "CELERY_BROKER_URL": "amqp://broker"})
    with pytest.raises(GrilloError, match=r"^CELERY_BROKER_URL: "):
        settings()


def test_an_env_file_that_this_user_may_not_read_is_named(given, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("grillo_tasks.settings.dotenv_values", refuse)  # No mode would keep root from reading it.
    with pytest.raises(GrilloError, match=r"^\.env: cannot read it: Permission denied$"):
        given()
