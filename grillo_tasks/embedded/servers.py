"""Postgres and Valkey on loopback, each behind a password.

Any folder will do, as root too: pytest's `tmp_path`, or one under /root. Use a folder for one server at a time.
"""

import os
import pwd
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psycopg2
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from grillo_tasks.embedded.child import Child, identity, wait_until_ready
from grillo_tasks.embedded.files import kept, private_folder, write_private
from grillo_tasks.embedded.programs import programs
from grillo_tasks.settings import GrilloError

LOOPBACK = "127.0.0.1"
# Below the ports that systems hand to outgoing connections, one of which could take ours during a restart.
PORTS = range(20000, 32000)


def listen_once(host: str, port: int) -> None:
    """Raises OSError if a server could not listen there."""
    socket.create_server((host, port)).close()


def unprivileged() -> dict[str, Any]:
    """Popen's options for a server. Root's run as `nobody`: Postgres insists, and the others need no more."""
    if os.geteuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def hand_over(target: Path | int) -> None:
    """Let the servers' user own a file or folder."""
    if owner := unprivileged():
        os.chown(target, owner["user"], owner["group"])


class Server(Child):
    """Keeps its port and password in its folder, so its URL changes only if the port was taken in between."""

    port = 0

    def start(self) -> None:
        """Return once it accepts connections. Called again, after a stop, a kill or neither, it keeps its URL."""
        self.stop()
        self.password = kept(private_folder(self.folder) / "password", secrets.token_hex(24))
        self.end_leftover()
        self._prepare()
        first = not self.port
        deadline = time.monotonic() + 15
        while True:
            if first:
                self._choose_port()
            try:
                self.spawn()
                return wait_until_ready([self])
            except BaseException as error:
                self.stop()
                # Another process took the port since we looked, or a killed Postgres's backends have yet to notice.
                passing = isinstance(error, GrilloError) and re.search("(already|still) in use", self.output())
                if not passing or time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _prepare(self) -> None:
        """Fetch and set up whatever `spawn` needs."""
        raise NotImplementedError

    def _choose_port(self) -> None:
        self.port = int(kept(self.folder / "port", str(secrets.choice(PORTS))))
        for _ in range(100):
            with suppress(OSError):
                listen_once(LOOPBACK, self.port)
                return write_private(self.folder / "port", str(self.port))
            self.port = secrets.choice(PORTS)
        raise GrilloError(f"{self.name} found no free port on {LOOPBACK}")


class Postgres(Server):
    """`durable=False` turns fsync off, for tests."""

    stop_signal = orphan_signal = signal.SIGINT  # Its fast shutdown; SIGTERM would wait for every client to leave.
    grace = 60

    def __init__(self, folder: Path, *, durable: bool = True) -> None:
        super().__init__("postgres", folder)
        self.durable = durable
        self._data = self.folder / "data"

    @property
    def url(self) -> str:
        return f"postgresql://grillo:{self.password}@{LOOPBACK}:{self.port}/postgres"

    def spawn(self) -> None:
        self.kill()
        self._drop_stale_lock()
        options = {
            "listen_addresses": LOOPBACK,
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 300,
            "fsync": self.durable,
            "timezone": "UTC",
            # A failed statement and its DETAIL line can hold chat text.
            "log_min_error_statement": "panic",
            "log_error_verbosity": "terse",
        }
        command = [str(self._bin / "postgres"), "-D", from_inside(self._data)]
        self._run([*command, *(f"--{k}={v}" for k, v in options.items())], {}, cwd=self._data, **unprivileged())

    def ready(self) -> bool:
        try:
            psycopg2.connect(self.url, connect_timeout=2, sslmode="disable", gssencmode="disable").close()
        except psycopg2.OperationalError as error:
            if "authentication failed" in str(error) and "authentication failed" in self.output():
                raise GrilloError(f"postgres refuses the password in {self.folder / 'password'}") from None
            return False
        return True

    def cause(self) -> str:
        fatal: list[str] = re.findall("(?:FATAL|PANIC): +(.*)", self.output())
        own = [line for line in fatal if not line.startswith("the database system is")]
        return own[-1] if own and self.process.returncode > 0 else super().cause()

    def _drop_stale_lock(self) -> None:
        """Postgres takes an unreaped process for a running one. Its shared memory still keeps two servers apart."""
        lock = self._data / "postmaster.pid"
        with suppress(FileNotFoundError, ValueError):
            if identity(int(lock.read_text().partition("\n")[0])) is None:
                lock.unlink()

    def _prepare(self) -> None:
        self._bin = programs("postgresql")
        if self._data.exists():
            return
        # Built aside and renamed, so that an interrupted start leaves no half-made store.
        fresh = self.folder / "data.new"
        shutil.rmtree(fresh, ignore_errors=True)
        hand_over(private_folder(fresh))
        locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        command = [
            *(str(self._bin / "initdb"), "-D", from_inside(fresh), "--username=grillo"),
            *("--auth=scram-sha-256", "--pwfile=/dev/stdin", "--encoding=UTF8", f"--locale={locale}"),
            # Unlike the C library's, the built-in order cannot change under the indexes when the system is upgraded.
            *("--locale-provider=builtin", "--builtin-locale=C.UTF-8"),
            *(() if self.durable else ("--no-sync",)),
        ]
        with tempfile.TemporaryFile("w+") as password:
            password.write(self.password)
            password.seek(0)
            hand_over(password.fileno())
            try:
                self._run(command, {}, cwd=fresh, stdin=password, **unprivileged())
                if self.process.wait():
                    raise GrilloError(f"postgres could not make its store: {self.cause()} (log: {self.log})")
            finally:
                self.stop()
        fresh.rename(self._data)


def from_inside(folder: Path) -> str:
    """A path to a process's working folder. Linux's needs no right to the folders above, so root's home stays shut."""
    return "/proc/self/cwd" if unprivileged() and sys.platform == "linux" else str(folder)


class Valkey(Server):
    """Keeps nothing on disk: whatever is owed is a row in Postgres."""

    def __init__(self, folder: Path) -> None:
        super().__init__("valkey", folder)

    @property
    def url(self) -> str:
        return f"redis://:{self.password}@{LOOPBACK}:{self.port}/0"

    def spawn(self) -> None:
        # On standard input, the password shows in no process list.
        self._run([self._bin / "valkey-server", "-"], {}, cwd="/", stdin=subprocess.PIPE, **unprivileged())
        assert self.process.stdin
        with suppress(BrokenPipeError), self.process.stdin as config:
            config.write(f'bind {LOOPBACK}\nport {self.port}\nrequirepass {self.password}\nsave ""\n'.encode())

    def ready(self) -> bool:
        client = redis.Redis.from_url(self.url, socket_timeout=2, retry=Retry(NoBackoff(), 0))
        with suppress(redis.RedisError), client:
            return bool(client.ping())
        return False

    def _prepare(self) -> None:
        self._bin = programs("valkey")
