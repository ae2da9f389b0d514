"""Restarts what dies, and stops everything in order."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from threading import Event, Thread
from typing import Self

from grillo_tasks.embedded.child import Child, wait_for, wait_until_ready
from grillo_tasks.embedded.interrupts import noting_signals
from grillo_tasks.embedded.servers import Server
from grillo_tasks.settings import GrilloError

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 30
STEADY_SECONDS = 60  # A process that lived this long starts again from the first pause.


def say(line: str) -> None:
    """A closed terminal or pipe must not keep the supervisor from its work."""
    with suppress(OSError):
        print(line, flush=True)


@dataclass
class _Watch:
    child: Child
    started: float
    pause: float = 0
    due: float | None = None

    def tend(self, now: float) -> None:
        self.child.trim_log()
        if self.due is None and not self.child.alive:
            steady = now - self.started > STEADY_SECONDS
            self.pause = FIRST_PAUSE if steady else min(max(self.pause * 2, FIRST_PAUSE), LONGEST_PAUSE)
            self.due = now + self.pause
            self.child.kill()
            say(f"{self.child.name} stopped ({self.child.cause()}); starting it again in {self.pause:g} s")
        elif self.due is not None and now >= self.due:
            self.started, self.due = now, None
            self.child.spawn()


class Supervisor:
    """Whatever it started ends with the block. A process that ends before it was ever ready is an error."""

    def __init__(self) -> None:
        self._servers: list[Server] = []
        self._clients: list[Child] = []
        self._watches: list[_Watch] = []
        self._stopping = Event()
        # A thread, since the main one spends minutes on downloads and on the sample.
        self._watcher = Thread(target=self._watch, name="supervisor", daemon=True)

    def __enter__(self) -> Self:
        self._watcher.start()
        return self

    def serve(self, server: Server) -> None:
        self._servers.append(server)
        server.start()
        self._watches.append(_Watch(server, time.monotonic()))

    def run(self, clients: Sequence[Child]) -> None:
        """Start the servers' clients side by side, and return once all are ready."""
        self._clients += clients
        for client in clients:
            client.spawn()
        wait_until_ready(clients)
        self._watches += [_Watch(client, time.monotonic()) for client in clients]

    def __exit__(self, *_: object) -> None:
        with noting_signals() as signals:
            self._stopping.set()
            self._watcher.join()
            try:
                self._drain(signals)
            finally:
                for client in self._clients:
                    client.kill()
                for server in reversed(self._servers):
                    server.stop()

    def _drain(self, signals: list[int]) -> None:
        for client in self._clients:
            client.ask_to_stop()
        began = time.monotonic()

        def drained() -> bool:
            for client in self._clients:
                if time.monotonic() - began > client.grace:
                    client.kill()
            return not any(client.alive for client in self._clients)

        if wait_for(drained, 1):
            return
        signals.clear()  # Wrappers such as `timeout` pass one signal on twice.
        say("Stopping once the work in hand is done. Press Ctrl-C to stop at once.")
        wait_for(lambda: signals or drained(), float("inf"))

    def _watch(self) -> None:
        while not self._stopping.wait(0.25):
            for watch in list(self._watches):
                try:
                    watch.tend(time.monotonic())
                except (OSError, GrilloError) as error:
                    say(f"{watch.child.name} could not be started: {error}")
