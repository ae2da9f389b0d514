"""Real `celery worker` and `celery beat` processes, on a Postgres and a Valkey of their own.

    with Fleet(cortex=model.name, cortex_url=model.url) as fleet:
        fleet.worker(queues="celery,grillo.memory", concurrency=8).wait_until_ready()
        summary = fleet.call("compact_now", cycles=2).get(timeout=60)

Settings are named without their prefix (`observer_interval=2`), or in capitals as they are (`CELERY_APP=None` unsets).
Nothing here touches this process's own settings, and no process outlives the fleet or the process that made it.
"""

import itertools
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psycopg2
import psycopg2.extras
import redis
from celery import Celery
from kombu.exceptions import OperationalError

from grillo_tasks.embedded.child import Child
from grillo_tasks.embedded.servers import Postgres, Valkey
from grillo_tasks.settings import QUEUES, REDIS_PREFIX


def variables(settings):
    return {key if key.isupper() else f"GRILLO_{key.upper()}": value for key, value in settings.items()}


def wait_for(condition, timeout=60, what="it"):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{what} did not happen in {timeout} s"
        time.sleep(0.05)
    return value


class Process(Child):
    """`python -m ...`, started at once. `spawn()` starts it again, and its log goes on."""

    def __init__(self, fleet, name, arguments, settings):
        super().__init__(name, fleet.folder / "logs")
        self.fleet, self.arguments, self.environment = fleet, arguments, fleet.process_environment(**settings)
        fleet.processes.append(self)
        self.spawn()

    def spawn(self):
        self._run([sys.executable, "-u", "-P", "-m", *self.arguments], self.environment, cwd=self.fleet.folder)

    @property
    def pid(self):
        return self.process.pid

    def ready(self):
        return self.alive

    def wait_until_ready(self, timeout=90):
        wait_for(lambda: not self.alive or self.ready(), timeout, f"the start of {self.name}")
        assert self.alive, f"{self.name} could not start:\n{self.output()}"
        return self

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def terminate(self):
        """Send SIGTERM, without waiting. `kill()` is SIGKILL, and waits."""
        self.ask_to_stop()

    def wait(self, timeout=60):
        """Its exit status."""
        return self.process.wait(timeout)

    def logs(self):
        return self.log.read_text(errors="replace")


class Worker(Process):
    def ready(self):
        with suppress(OperationalError, redis.RedisError):
            return bool(self.fleet.app.control.ping([f"{self.name}@fleet"], timeout=0.25))
        return False


class Beat(Process):
    """Always logs at `info`: only its log tells that it stands by, or leads."""

    def ready(self):
        return "beat: Starting" in self.output() or bool(self.led_since())

    def led_since(self):
        """The log's time at which this process last took the lock, or an empty string."""
        this_process = self.logs().rpartition(" is starting.")[2]
        return max(re.findall(r"(?m)^(.*) INFO .* This beat leads", this_process), default="")


class Fleet:
    """`settings` go to every process. `durable` turns fsync on. Only a `folder` keeps the logs."""

    def __init__(self, folder=None, *, durable=False, **settings):
        self.folder, self.durable, self._settings = folder, durable, settings
        self.processes = []
        self._numbers = itertools.count(1)
        self._connection, self._lock = None, threading.Lock()

    def __enter__(self):
        with ExitStack() as stack:
            self.folder = Path(self.folder or stack.enter_context(tempfile.TemporaryDirectory(prefix="grillo-fleet-")))
            self.postgres = stack.enter_context(Postgres(self.folder / "postgres", durable=self.durable))
            self.valkey = stack.enter_context(Valkey(self.folder / "valkey"))
            self.redis = stack.enter_context(redis.Redis.from_url(self.valkey.url, decode_responses=True))
            url = self.valkey.url
            self.app = stack.enter_context(closing(Celery(broker=url, backend=url, set_as_current=False)))
            self.app.conf.update(broker_read_url=url, broker_write_url=url)  # Over this process's CELERY_BROKER_URL.
            self.app.conf.broker_transport_options = {"global_keyprefix": REDIS_PREFIX}
            stack.callback(lambda: self._connection and self._connection.close())
            stack.callback(self.kill_all)
            self.environment = {
                "CELERY_APP": "grillo_tasks.app",
                "GRILLO_DATABASE_URL": self.postgres.url,
                "GRILLO_REDIS_URL": url,
                "GRILLO_HOME": str(self.folder / "home"),
                "GRILLO_TIMEZONE": "UTC",
                "GRILLO_OUTREACH_QUIET_HOURS": "off",
                "GRILLO_OUTREACH_USUAL_HOURS": "false",
            } | variables(self._settings)
            migrated = self.run("grillo_tasks.cli", "migrate")
            assert migrated.returncode == 0, migrated.stderr
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def kill_all(self):
        """End every process but the two servers."""
        while self.processes:
            self.processes.pop().kill()

    # Processes

    def process_environment(self, **settings):
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("GRILLO_", "CELERY_"))}
        merged = inherited | {"TMPDIR": self.folder} | self.environment | variables(settings)
        return {key: str(value) for key, value in merged.items() if value is not None}

    def worker(self, queues=QUEUES, *, name=None, concurrency=None, loglevel=None, **settings):
        """Start a worker, without waiting. `queues` is a list or "a,b"."""
        name = name or f"worker-{next(self._numbers)}"
        words = ["-Q", queues if isinstance(queues, str) else ",".join(queues), "-n", f"{name}@fleet"]
        words += ["--without-mingle", "--without-gossip"]
        words += ["-c", str(concurrency)] if concurrency else []
        words += ["-l", loglevel] if loglevel else []
        return Worker(self, name, ["celery", "worker", *words], settings)

    def beat(self, **settings):
        """Start a beat, without waiting."""
        return Beat(self, f"beat-{next(self._numbers)}", ["celery", "beat", "-l", "info"], settings)

    def start(self, *arguments, **settings):
        """Start any other `python -m ...`, such as Flower."""
        return Process(self, f"process-{next(self._numbers)}", arguments, settings)

    def run(self, *arguments, timeout=90, **settings):
        """Run `python -m ...` to its end."""
        command, environment = [sys.executable, "-P", "-m", *arguments], self.process_environment(**settings)
        return subprocess.run(
            command, env=environment, cwd=self.folder, capture_output=True, text=True, timeout=timeout
        )

    def call(self, task, *args, queue="celery", **kwargs):
        """Send `grillo.TASK`, and give its AsyncResult."""
        return self.app.send_task(f"grillo.{task}", args, kwargs, queue=queue)

    def depth(self, queue):
        return self.redis.llen(REDIS_PREFIX + queue)

    # The store

    def sql(self, statement, /, **values):
        """Run and commit a statement with %(name)s values. Gives its rows, as named tuples, or how many it changed."""
        with self._lock:
            self._connect()
            with self._connection.cursor(cursor_factory=psycopg2.extras.NamedTupleCursor) as cursor:
                cursor.execute(statement, values or None)
                return cursor.fetchall() if cursor.description else cursor.rowcount

    def column(self, statement, /, **values):
        return [row[0] for row in self.sql(statement, **values)]

    def value(self, statement, /, **values):
        return self.column(statement, **values)[0]

    def insert(self, table, **values):
        """Gives the new row's id."""
        places = ", ".join(f"%({name})s" for name in values)
        return self.value(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({places}) RETURNING id", **values)

    def _connect(self):
        if self._connection:
            with suppress(psycopg2.Error), self._connection.cursor() as cursor:  # Postgres may have been restarted.
                return cursor.execute("SELECT")
            self._connection.close()
        self._connection = psycopg2.connect(self.postgres.url, connect_timeout=10, options="-c search_path=public")
        self._connection.autocommit = True
