"""One long-running process: its log, its end, and its end when its parent is killed."""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from grillo_tasks.embedded.files import private_folder
from grillo_tasks.embedded.interrupts import uninterrupted
from grillo_tasks.settings import GrilloError

LOG_BYTES = 5_000_000
START_SECONDS = 600  # Room for a download, or for Postgres to replay its log after a crash.

# The parent holds the only writing end of this shell's input, so the read ends when the parent does, even by SIGKILL.
TETHER = 'read _; kill -s "$0" -- "-$1"'


def identity(pid: int) -> str | None:
    """Tells a live process from a later one with the same id. None once it has ended."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            # Counted from boot, since setting the clock moves both times.
            return f"{pid} {process.create_time() - psutil.boot_time():.2f}"
    return None


class Child:
    """A process with a session of its own, so that Ctrl-C reaches only its parent, which chooses the order."""

    stop_signal = signal.SIGTERM
    orphan_signal = signal.SIGKILL
    """What it gets when its parent has died."""
    grace: float = 10
    """Seconds between the stop signal and SIGKILL."""

    process: subprocess.Popen[bytes]

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.folder = folder.absolute()
        self.log = self.folder / f"{name}.log"
        self.pid_file = self.folder / f"{name}.pid"
        self._tether: subprocess.Popen[bytes] | None = None
        self._log_start = 0

    def spawn(self) -> None:
        """Start the process, without waiting for it to be ready."""
        raise NotImplementedError

    def ready(self) -> bool:
        raise NotImplementedError

    @property
    def alive(self) -> bool:
        return self._tether is not None and self.process.poll() is None

    def ask_to_stop(self) -> None:
        if self.alive:
            self.process.send_signal(self.stop_signal)

    def stop(self) -> None:
        """End it, by force after its grace. Does nothing to one that is not running."""
        self.ask_to_stop()
        if self.alive:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(self.grace)
        self.kill()

    def kill(self) -> None:
        """End it now, with whatever it started."""
        if self._tether is None:
            return
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._tether.kill()
        self._tether.communicate()
        self._tether = None
        self.pid_file.unlink(missing_ok=True)

    def end_leftover(self) -> None:
        """End the process that an earlier parent started here, if it outlived both that parent and its tether."""
        try:
            recorded = self.pid_file.read_text()
            pid = int(recorded.split()[0])
        except FileNotFoundError, IndexError, ValueError:
            return
        for number in (self.orphan_signal, signal.SIGKILL):
            if identity(pid) == recorded:
                with suppress(ProcessLookupError):
                    os.killpg(pid, number)
                wait_for(lambda: identity(pid) != recorded, self.grace)
        self.pid_file.unlink(missing_ok=True)

    def output(self) -> str:
        """The end of what the latest process wrote."""
        with self.log.open("rb") as log:
            log.seek(max(self._log_start, self.log.stat().st_size - 8000))
            return log.read().decode(errors="replace")

    def cause(self) -> str:
        """Why it ended, in one line."""
        status = self.process.returncode
        if status < 0:
            return f"ended by signal {-status}"
        lines = self.output().strip().splitlines()
        return lines[-1].strip() if status and lines else f"exit status {status}"

    def trim_log(self) -> None:
        """Move a full log to NAME.log.1. The process appends, so it goes on at the start of the emptied file."""
        with suppress(OSError):
            if self.log.stat().st_size > LOG_BYTES:
                shutil.copy(self.log, f"{self.log}.1")
                os.truncate(self.log, 0)
                self._log_start = 0

    def _run(self, command: Sequence[str | Path], env: Mapping[str, str], **options: Any) -> None:
        self.kill()
        private_folder(self.folder)
        self.end_leftover()
        self.log.touch(0o600)
        options.setdefault("stdin", subprocess.DEVNULL)
        with self.log.open("ab") as log, uninterrupted():
            self._log_start = log.tell()
            self.process = subprocess.Popen(command, env=env, stdout=log, stderr=log, start_new_session=True, **options)
            self._tether = subprocess.Popen(
                ["/bin/sh", "-c", TETHER, self.orphan_signal.name.removeprefix("SIG"), str(self.process.pid)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            self.pid_file.write_text(identity(self.process.pid) or "")


def wait_for(condition: Callable[[], object], seconds: float) -> bool:
    """Whether the condition came true in time."""
    deadline = time.monotonic() + seconds
    pause = 0.01
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return True


def wait_until_ready(children: Sequence[Child]) -> None:
    """Raises a GrilloError with the cause as soon as any of them ends."""
    waiting = list(children)

    def all_ready() -> bool:
        while waiting and waiting[0].ready():
            del waiting[0]
        for child in children:
            if not child.alive:
                raise GrilloError(f"{child.name} could not start: {child.cause()} (log: {child.log})")
        return not waiting

    if not wait_for(all_ready, START_SECONDS):
        raise GrilloError(f"{waiting[0].name} was not ready after {START_SECONDS} s (log: {waiting[0].log})")
