import re
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from grillo_tasks.settings import settings
from grillo_tasks.store.db import transaction
from grillo_tasks.store.pool import MAX_CONNECTIONS, engine
from tests.support.world import wait_for


def test_no_setting_or_lock_outlives_a_transaction_as_a_pooler_needs(grillo):
    grillo.line("local/a", days=5)
    grillo.run("observe")
    grillo.run("compact_now")
    connections = [engine().connect() for _ in range(MAX_CONNECTIONS)]
    for connection in connections:
        with connection:
            # Postgres shows a BEGIN's own isolation level as the session's.
            settings_made = "SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'transaction_isolation'"
            assert connection.exec_driver_sql(settings_made).all() == []
            assert connection.exec_driver_sql("SELECT 1 FROM pg_locks WHERE locktype = 'advisory'").all() == []


def test_the_connections_of_a_burst_are_given_back(grillo):
    together = threading.Barrier(MAX_CONNECTIONS, timeout=20)

    def hold(_):
        with transaction():
            together.wait()

    with ThreadPoolExecutor(MAX_CONNECTIONS) as pool:
        list(pool.map(hold, range(MAX_CONNECTIONS)))
    sql = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'grillo'"
    wait_for(lambda: engine().pool.checkedin() <= 1 and grillo.value(sql) == 1)


def test_a_pooled_connection_that_postgres_has_closed_costs_no_transaction(grillo):
    with engine().connect() as other:
        pid = grillo.value("SELECT pg_backend_pid()")
        assert other.exec_driver_sql(f"SELECT pg_terminate_backend({pid}, 5000)").scalar()
        assert grillo.value("SELECT pg_backend_pid()") != pid


@pytest.mark.parametrize("spelling", ["CERT_REQUIRED", "required"])
def test_celerys_spelling_of_a_tls_option_is_one_that_redis_reads(grillo, spelling):
    grillo.set(redis_url=f"rediss://localhost:6380/0?ssl_cert_reqs={spelling}")
    assert settings().required_url("redis_url") == "rediss://localhost:6380/0?ssl_cert_reqs=required"


def test_celery_sets_the_range_of_the_redis_client():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    names = {re.split("[<>=~! ;]", requirement)[0] for requirement in project["dependencies"]}
    assert "celery[redis]" in names and "redis" not in names
