import json
import os
import signal
import socket
import stat
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import httpx2
import psutil
import psycopg2
import pytest

from grillo_tasks.embedded.child import identity, wait_for
from tests.support.model import ScriptedModel

BIN = Path(sys.executable).parent


class Shell:
    """A user's shell, with a home and ports of its own."""

    def __init__(self, folder):
        self.folder, self.home, self.started = folder, folder / "home", []
        with ExitStack() as held:
            self.web, self.flower = (
                held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(2)
            )
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(("GRILLO_", "CELERY_"))} | {
            "PATH": f"{BIN}:{os.environ['PATH']}",
            "GRILLO_HOME": str(self.home),
            "GRILLO_WEB_PORT": str(self.web),
            "GRILLO_FLOWER_PORT": str(self.flower),
            "GRILLO_DUP_MEANING_THRESHOLD": "off",
        }

    def run(self, line, cwd=None):
        return subprocess.run(line, shell=True, env=self.env, cwd=cwd or self.folder, capture_output=True, text=True)

    def up(self, *options, until="Grillo is up"):
        with (self.folder / "screen").open("w") as screen:
            up = subprocess.Popen(
                [BIN / "grillo", "up", *options], env=self.env, cwd=self.folder, stdout=screen, stderr=screen
            )
        self.started.append(up)
        wait_for(lambda: until in self.screen or up.poll() is not None, 100)
        assert until in self.screen
        return up

    @property
    def screen(self):
        return (self.folder / "screen").read_text()


@pytest.fixture
def shell(tmp_path):
    shell = Shell(tmp_path)
    with ScriptedModel() as model:
        (tmp_path / ".env").write_text(f"GRILLO_CORTEX={model.name}\nGRILLO_CORTEX_URL={model.url}\n")
        yield shell
        for up in shell.started:
            up.kill()
            up.wait()


def family(up):
    return psutil.Process(up.pid).children(recursive=True)


def survivors(processes):
    return [process for process in processes if process.is_running() and identity(process.pid)]


def query(url, sql):
    with closing(psycopg2.connect(url)) as connection, connection, connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchone()[0]


def answers(url):
    with suppress(psycopg2.OperationalError):
        return query(url, "SELECT true")


def assert_refused(result, cause):
    assert result.returncode != 0
    [line] = result.stderr.splitlines()
    assert cause in line


def test_up_restarts_what_dies_leaves_nothing_behind_and_keeps_its_data(shell):
    up = shell.up()
    exported = json.loads(shell.run("grillo env --json", cwd="/").stdout)
    database, token = exported["GRILLO_DATABASE_URL"], exported["GRILLO_API_TOKEN"]
    assert exported["GRILLO_CORTEX"] == "scripted"
    assert f"http://127.0.0.1:{shell.web}/login?token={token}" in shell.screen
    assert {stat.S_IMODE((shell.home / name).stat().st_mode) for name in ("token", "running.json")} == {0o600}
    assert httpx2.get(f"http://127.0.0.1:{shell.web}/healthz").status_code == 200
    workers = f"http://127.0.0.1:{shell.flower}/api/workers"
    assert httpx2.get(workers).status_code == 401
    assert wait_for(lambda: len(httpx2.get(workers, auth=("grillo", token)).raise_for_status().json()) == 3, 30)
    assert not [process for process in psutil.Process(up.pid).children() if token in " ".join(process.cmdline())]
    assert_refused(shell.run("grillo up"), "GRILLO_HOME: grillo up is already running")
    query(database, "CREATE TABLE kept AS SELECT 7 AS n; SELECT 1")

    for name in "logs/worker-delivery", "postgres/postgres", "valkey/valkey":
        os.kill(int((shell.home / f"{name}.pid").read_text().split()[0]), signal.SIGKILL)
    assert wait_for(lambda: "postgres stopped" in shell.screen and answers(database), 30)
    called = shell.run('eval "$(grillo env)" && timeout 60 celery result "$(celery call grillo.compact_now)"', cwd="/")
    assert "'started': True" in called.stdout, called.stderr
    assert "worker-delivery stopped (ended by signal 9)" in shell.screen

    processes = family(up)
    up.kill()
    assert wait_for(lambda: not survivors(processes), 30)
    assert shell.run("grillo env").returncode == 1

    # Again in a shell that holds the exports, and interrupted half-way through the start.
    shell.env |= exported
    (shell.home / "logs/web.log").unlink()
    up = shell.up(until="Starting the workers")
    assert query(database, "SELECT n FROM kept") == 7
    assert wait_for((shell.home / "logs/web.log").exists, 10)
    processes = family(up)
    up.send_signal(signal.SIGINT)
    assert up.wait(60) == 0
    assert not survivors(processes)
    assert "Traceback" not in shell.screen


def test_the_sample_has_a_store_of_its_own_and_no_way_out(shell):
    with socket.create_server(("127.0.0.1", 0)) as real:
        real.setblocking(False)
        where = f"127.0.0.1:{real.getsockname()[1]}"
        shell.env |= {"GRILLO_DATABASE_URL": f"postgresql://bot@{where}/bot", "CELERY_BROKER_URL": f"redis://{where}"}
        with (shell.folder / ".env").open("a") as file:
            file.write(f"GRILLO_TELEGRAM_TOKEN=1:real\nGRILLO_TELEGRAM_API_URL=http://{where}\n")
            file.write(f"grillo_webhook_url=http://{where}\nGRILLO_WEBHOOK_SECRET=whsec_{'A' * 32}\n")
        up = shell.up("--sample")
        for name in "worker-delivery", "web":
            pid = int((shell.home / f"logs/{name}.pid").read_text().split()[0])
            environment = psutil.Process(pid).environ()
            assert environment["GRILLO_TELEGRAM_TOKEN"] == environment["GRILLO_WEBHOOK_URL"] == ""
        assert query(environment["GRILLO_DATABASE_URL"], "SELECT count(*) FROM chat_history_cache")
        assert not (shell.home / "postgres").exists()
        processes = family(up)
        up.terminate()
        assert up.wait(60) == 0
        assert not survivors(processes)
        with pytest.raises(BlockingIOError):
            real.accept()


def test_a_taken_port_is_named_before_anything_starts(shell):
    with socket.create_server(("127.0.0.1", shell.flower)):
        assert_refused(shell.run("grillo up"), f"GRILLO_FLOWER_PORT: port {shell.flower} is taken")
    assert not (shell.home / "postgres").exists()


def test_up_without_a_model_says_how_to_set_one(shell):
    assert_refused(shell.run("grillo up", cwd="/"), "--local-model")
