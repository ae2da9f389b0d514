"""What every row works with: durable Postgres, Valkey, the model, Telegram, stores and worker processes."""

import itertools
import re
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx2
import psutil

from benchmarks.figures import NotDone, confirm
from benchmarks.model import TALLY
from benchmarks.store import Store
from grillo_tasks.settings import SWEEP_INTERVAL
from tests.support.fleet import Fleet, Process, wait_for
from tests.support.platforms import Telegram

ROOT = Path(__file__).parents[1]
PEERS = ROOT / ".peers" / "bin"
CHATS, SMALL_CHATS = 100_000, 100
IN_FLIGHT = 32
API = "/api/grillo"
DELIVERY, CHAT, MEMORY = "celery,grillo.delivery", "grillo.chat", "grillo.memory"
"""The queues of each worker that `grillo up` starts."""


@dataclass
class Spent:
    seconds: float = 0
    cpu: dict[str, float] = field(default_factory=dict)

    def each(self, items: int) -> dict[str, float]:
        return {name: 1000 * seconds / items for name, seconds in self.cpu.items() if seconds}


class Rig:
    def __init__(
        self, fleet: Fleet, telegram: Telegram, diary: list[str], scale: float, profiles: Path | None = None
    ) -> None:
        self.fleet, self.telegram, self.diary, self.scale, self.profiles = fleet, telegram, diary, scale, profiles
        self._server = Store(fleet.postgres.url, "template1")
        self._templates: dict[int, Store] = {}
        self._copies: list[Store] = []
        self._numbers = itertools.count()
        fleet.environment |= {"PYTHONPATH": str(ROOT), "GRILLO_API_TOKEN": secrets.token_hex(16)}
        fleet.environment |= telegram.environment
        self._model = fleet.start("benchmarks.model")
        self.model_url = wait_for(lambda: re.search(r"http://\S+/v1", self._model.logs()), what="the model's start")[0]
        fleet.environment |= {"GRILLO_CORTEX": "after-0", "GRILLO_CORTEX_URL": self.model_url}
        self.command(Store(fleet.postgres.url, "postgres"), "pause")

    def scaled(self, count: int, least: int = 1) -> int:
        return max(least, round(count * self.scale))

    # Stores

    def empty(self) -> Store:
        self._copies.append(store := self._copy("postgres"))
        return store

    def lived_in(self, chats: int) -> Store:
        """A copy of the store with so many chats, which is built once a run."""
        if chats not in self._templates:
            print(f"Building a store of {chats:,} chats...", file=sys.stderr)
            self._templates[chats] = store = self._copy("postgres")
            store.live_in(chats, self.diary)
            store.close()
        self._copies.append(store := self._copy(self._templates[chats].name))
        return store

    def large(self) -> Store:
        return self.lived_in(self.scaled(CHATS, SMALL_CHATS))

    def _copy(self, template: str) -> Store:
        name = f"store_{next(self._numbers)}"
        self._server.sql(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")
        return Store(self.fleet.postgres.url, name)

    def stop(self) -> None:
        """End every process but the servers and the model, and forget what they queued."""
        for process in self._running():
            process.kill()
        self.fleet.processes[:] = [self._model]
        self.fleet.redis.flushall()

    def clear(self) -> None:
        self.stop()
        while self._copies:
            (store := self._copies.pop()).close()
            self._server.sql(f"DROP DATABASE {store.name} WITH (FORCE)")

    # Processes

    def workers(self, store: Store, *queues: str, **settings: Any) -> list[Process]:
        started = [self.fleet.worker(served, database_url=store.url, **settings) for served in queues]
        return [worker.wait_until_ready() for worker in started]

    def run_as_up_does(self, store: Store) -> None:
        """Its three workers, on a store that has had a sweep and a recovery scan. An observer run makes one draft."""
        self.workers(store, DELIVERY, CHAT, MEMORY, outreach_max_per_run=1)
        self.fleet.call("sweep")
        self.wait(lambda: store.sql("SELECT true FROM grillo.state WHERE key = 'tallied_until'"))
        self.call("recover")

    @contextmanager
    def web(self, store: Store, **settings: Any) -> Iterator[httpx2.Client]:
        port = free_port()
        server = self.fleet.start("grillo_tasks.cli", "web", database_url=store.url, web_port=port, **settings)
        headers = {"Authorization": f"Bearer {self.fleet.environment['GRILLO_API_TOKEN']}"}
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False) as web:
            self.wait(lambda: _answers(web))
            yield web
        server.kill()
        self.fleet.processes.remove(server)

    def command(self, store: Store, *words: str) -> str:
        ran = self.fleet.run("grillo_tasks.cli", *words, database_url=store.url, timeout=180)
        confirm(f"the exit status of `grillo {words[0]}` ({(ran.stdout + ran.stderr)[-2000:]})", ran.returncode, 0)
        return str(ran.stdout)

    def call(self, task: str, **kwargs: object) -> Any:
        return self.fleet.call(task, **kwargs).get(timeout=1800)

    def wait(self, condition: Callable[[], object], *, every: float = 0.02, timeout: float = 300) -> None:
        """Meanwhile, sweep as beat would."""
        began = swept = time.monotonic()
        while not condition():
            for process in self.fleet.processes:
                if not process.alive:
                    raise NotDone(f"{process.name} ended: {process.logs()[-1000:]}")
            confirm(f"finished in {timeout} s", time.monotonic() < began + timeout)
            if time.monotonic() > swept + SWEEP_INTERVAL:
                swept = time.monotonic()
                self.fleet.call("sweep")
            time.sleep(every)

    def model_tally(self) -> dict[str, int]:
        return dict(self.ask_model(TALLY, "").json())

    def ask_model(self, name: str, text: str, **body: object) -> httpx2.Response:
        body |= {"model": name, "messages": [{"role": "user", "content": text}]}
        return httpx2.post(f"{self.model_url}/chat/completions", json=body, trust_env=False, verify=False)

    # Measuring

    @contextmanager
    def measure(self, name: str, profiled: Process | None = None) -> Iterator[Spent]:
        with self._profile(name, profiled):
            spent, before, began = Spent(), self._cpu(), time.perf_counter()
            yield spent
            spent.seconds = time.perf_counter() - began
            spent.cpu = {kind: seconds - before[kind] for kind, seconds in self._cpu().items()}

    def _running(self) -> list[Process]:
        return [process for process in self.fleet.processes if process is not self._model]

    def _cpu(self) -> dict[str, float]:
        fleet = self.fleet
        kinds: dict[str, Sequence[Any]] = {
            "workers": [process for process in self._running() if "worker" in process.arguments],
            "web": [process for process in self._running() if "web" in process.arguments],
            "Postgres": [fleet.postgres],
            "Valkey": [fleet.valkey],
            "model": [self._model],
        }
        return {kind: sum(_cpu_seconds(child.process.pid) for child in children) for kind, children in kinds.items()}

    @contextmanager
    def _profile(self, name: str, process: Process | None) -> Iterator[None]:
        if not (self.profiles and process):
            yield
            return
        path = self.profiles / f"{name}.txt"
        options = ["--pid", str(process.pid), "--format", "raw", "--rate", "40", "--output", str(path)]
        options.append("--nonblocking")  # Stopping the worker wakes its waiting threads, which then count as busy.
        with subprocess.Popen([PEERS / "py-spy", "record", *options], stdout=subprocess.PIPE) as spy:
            assert spy.stdout
            confirm("py-spy is sampling", b"Sampling" in spy.stdout.readline())
            try:
                yield
            finally:
                spy.send_signal(signal.SIGINT)
                spy.communicate()
        print(f"Wrote {path}", file=sys.stderr)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


def resident_mb(process: Process, *, peak: bool = False) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(rf"{'VmHWM' if peak else 'VmRSS'}:\s+(\d+)", status)[0]) * 1024 / 1e6


def _cpu_seconds(pid: int) -> float:
    """With its children's, living or ended."""
    total, parent = 0.0, psutil.Process(pid)
    for process in (parent, *parent.children()):
        try:
            total += sum(process.cpu_times()[:4])
        except psutil.NoSuchProcess:
            continue
    return total


def _answers(web: httpx2.Client) -> bool:
    try:
        return web.get("/healthz").is_success
    except httpx2.TransportError:
        return False
