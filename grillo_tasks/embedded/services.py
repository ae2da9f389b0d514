"""Grillo's own processes under `grillo up`: workers, beat, Flower and the web page."""

import os
import socket
import sys
from contextlib import suppress
from pathlib import Path

from kombu.exceptions import OperationalError
from redis import RedisError

from grillo_tasks import ports
from grillo_tasks.app import app
from grillo_tasks.embedded.child import Child
from grillo_tasks.embedded.servers import LOOPBACK
from grillo_tasks.settings import GrilloError, settings


class Service(Child):
    """A Python module, run in the working folder of `grillo up`, where `.env` is."""

    def __init__(self, name: str, *arguments: str) -> None:
        super().__init__(name, settings().home / "logs")
        self.arguments = arguments

    def spawn(self) -> None:
        self._run([sys.executable, "-u", "-P", "-m", *self.arguments], os.environ)

    def ready(self) -> bool:
        return self.alive


class Worker(Service):
    def __init__(self, name: str, queues: str, grace: float) -> None:
        options = ("-Q", queues, "-n", f"{name}@%h", "--without-mingle", "--without-gossip")
        super().__init__(f"worker-{name}", "celery", "worker", *options)
        self.node = f"{name}@{socket.gethostname()}"
        self.grace = grace

    def ready(self) -> bool:
        with suppress(OperationalError, RedisError):
            return bool(app.control.ping([self.node], timeout=0.25))
        return False


class Listener(Service):
    def __init__(self, name: str, port: int, *arguments: str) -> None:
        super().__init__(name, *arguments)
        self.port = port

    def ready(self) -> bool:
        with suppress(OSError), socket.create_connection((_reachable_host(), self.port), timeout=2):
            return True
        return False


def services() -> list[Service]:
    """A worker for each kind of work, so that a compaction backlog delays neither a reply nor a send."""
    return [
        # A model call that is cut short is made again. A send that is cut short may never be known to have arrived.
        Worker("delivery", "celery,grillo.delivery", grace=60),
        Worker("chat", "grillo.chat", grace=20),
        Worker("memory", "grillo.memory", grace=20),
        Service("beat", "celery", "beat"),
        Listener("web", settings().web_port, "grillo_tasks.cli", "web"),
    ]


def flower() -> Service:
    """Start it after the workers: its API lists those that answered as it started."""
    options = Path(__file__).with_name("flower_options.py")
    command = ("celery", "-A", "grillo_tasks.embedded.flower_app", "flower", f"--conf={options}")
    return Listener("flower", settings().flower_port, *command)


def check_ports() -> None:
    """Refuse a port that cannot be had, before anything is downloaded or started."""
    host, web, flower = settings().web_host, settings().web_port, settings().flower_port
    if web == flower:
        raise GrilloError(f"GRILLO_FLOWER_PORT: {flower} is also GRILLO_WEB_PORT; choose another port")
    for key, port in (("GRILLO_WEB_PORT", web), ("GRILLO_FLOWER_PORT", flower)):
        ports.listen(host, port, key).close()


def address(port: int) -> str:
    """Where a browser on this machine finds that port."""
    host = _reachable_host()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _reachable_host() -> str:
    return {"0.0.0.0": LOOPBACK, "::": "::1"}.get(settings().web_host, settings().web_host)
