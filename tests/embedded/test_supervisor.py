import os
import subprocess
import sys

import psutil
import pytest

from grillo_tasks.embedded import child as children
from grillo_tasks.embedded.child import Child, identity, wait_for
from grillo_tasks.embedded.shell import UNDO, exports, forget_exports
from grillo_tasks.embedded.supervisor import Supervisor, _Watch
from grillo_tasks.settings import GrilloError, settings

IDLE = "echo ready; while :; do sleep 0.05; done"


class Script(Child):
    def __init__(self, folder, script=IDLE, name="script"):
        super().__init__(name, folder)
        self.script = script

    def spawn(self):
        self._run(["/bin/sh", "-c", self.script], os.environ, cwd=self.folder)

    def ready(self):
        return "ready" in self.output()

    def start(self):
        self.spawn()
        assert wait_for(self.ready, 10)


def test_a_child_that_cannot_start_stops_the_rest_and_its_last_line_is_the_cause(tmp_path):
    sound, broken = Script(tmp_path), Script(tmp_path, "echo loading; echo no such model >&2; exit 1", "broken")
    with pytest.raises(GrilloError, match="broken could not start: no such model"), Supervisor() as supervisor:
        supervisor.run([sound, broken])
    assert sound.process.poll() is not None


def test_clients_drain_before_servers_stop(tmp_path):
    with Supervisor() as supervisor:
        supervisor.serve(Script(tmp_path, f"trap 'echo server >> order; exit' TERM; {IDLE}", "server"))
        supervisor.run([Script(tmp_path, f"trap 'sleep 0.2; echo client >> order; exit' TERM; {IDLE}")])
    assert (tmp_path / "order").read_text().split() == ["client", "server"]


def test_a_child_that_outstays_its_grace_is_killed_with_what_it_started(tmp_path):
    stubborn = Script(tmp_path, "trap '' TERM; sleep 60 & echo ready; wait")
    stubborn.grace = 0.1
    with Supervisor() as supervisor:
        supervisor.run([stubborn])
        [helper] = psutil.Process(stubborn.process.pid).children()
    assert stubborn.process.returncode == -9
    assert wait_for(lambda: identity(helper.pid) is None, 10)


def test_restarts_slow_down_while_a_child_keeps_dying_and_speed_up_after_a_steady_life(tmp_path):
    dying = Script(tmp_path, "exit 1")
    dying.spawn()
    watch, pauses = _Watch(dying, started=0), []
    for life in [1] * 8 + [100]:
        dead = dying.process
        dead.wait()
        watch.tend(now := watch.started + life)
        pauses.append(watch.due - now)
        watch.tend(watch.due - 0.1)
        assert dying.process is dead
        watch.tend(watch.due)
    dying.stop()
    assert pauses == [0.5, 1, 2, 4, 8, 16, 30, 30, 0.5]


def test_a_full_log_is_set_aside_while_the_child_writes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(children, "LOG_BYTES", 1000)
    talker = Script(tmp_path, f"trap 'echo farewell; exit' TERM; seq 1000; {IDLE}")
    talker.start()
    talker.trim_log()
    talker.stop()
    assert talker.log.read_text() == "farewell\n"
    assert (tmp_path / "script.log.1").read_text().endswith("1000\nready\n")


def test_a_child_ends_when_its_parent_is_killed(tmp_path):
    program = f"""
import pathlib, sys
from grillo_tasks.embedded.child import Child
child = Child("orphan", pathlib.Path({str(tmp_path)!r}))
child._run(["/bin/sleep", "60"], {{}})
print(child.process.pid, flush=True)
sys.stdin.read()
"""
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        orphan = int(parent.stdout.readline())
        assert identity(orphan)
        parent.kill()
    assert wait_for(lambda: identity(orphan) is None, 10)


def test_a_leftover_is_ended_but_not_a_later_process_with_its_id(tmp_path):
    left = Script(tmp_path)
    left.start()
    record = left.pid_file.read_text()
    left.pid_file.write_text(f"{left.process.pid} 0.01")
    Script(tmp_path).end_leftover()
    assert left.alive
    left.pid_file.write_text(record)
    Script(tmp_path).end_leftover()
    assert not left.alive
    left.stop()


def test_forgetting_exports_gives_a_shell_its_own_values_back_and_keeps_later_changes(monkeypatch, request):
    request.addfinalizer(settings.cache_clear)
    monkeypatch.setattr(os, "environ", shell := {"GRILLO_TELEGRAM_TOKEN": "mine", "GRILLO_TIMEZONE": "UTC"})
    variables = {"GRILLO_TELEGRAM_TOKEN": "", "GRILLO_TIMEZONE": "UTC", "GRILLO_CORTEX": "m", "GRILLO_WEB_PORT": "1"}
    for url in "redis://first", "redis://second":
        exported = exports({"variables": variables | {"GRILLO_REDIS_URL": url}, "inherited": ["GRILLO_CORTEX"]})
        shell.update(exported)
    assert shell["GRILLO_TELEGRAM_TOKEN"] == ""
    assert "redis://" not in shell[UNDO]
    shell["GRILLO_WEB_PORT"] = "2"
    forget_exports()
    assert shell == {
        "GRILLO_TELEGRAM_TOKEN": "mine",
        "GRILLO_TIMEZONE": "UTC",
        "GRILLO_CORTEX": "m",
        "GRILLO_WEB_PORT": "2",
    }
