"""Programs from conda-forge, fetched on first use into a cache that all of a user's stores share."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import platformdirs
from filelock import FileLock

from grillo_tasks.settings import GrilloError

SPECS = {"postgresql": "postgresql 18.*", "valkey": "valkey-server 9.*", "ollama": "ollama * cpu*"}


def cache() -> Path:
    """Where downloads go. Root's servers run as `nobody`, who cannot enter root's home.

    Only root can write in /var/cache, so no other user can plant a program there, as they could in /var/tmp.
    """
    return Path("/var/cache/grillo") if os.geteuid() == 0 else platformdirs.user_cache_path("grillo")


def programs(package: str) -> Path:
    """The folder with a package's programs. Several processes may ask at once."""
    if not _fetched(package).exists():
        print(f"Downloading {package} from conda-forge into {cache()} (first use only)", file=sys.stderr, flush=True)
        # A process of its own can be interrupted at once, and can have a umask that lets `nobody` read the files.
        fetch = subprocess.run(
            [sys.executable, "-P", "-m", __name__, package], stdout=subprocess.PIPE, text=True, umask=0o022
        )
        if not _fetched(package).exists():
            cause = " ".join(fetch.stdout.split()) or f"exit status {fetch.returncode}"
            raise GrilloError(f"cannot download {package} from conda-forge: {cause}")
    return _fetched(package).parent / "bin"


def _fetched(package: str) -> Path:
    return cache() / "programs" / package / ".fetched"


async def _fetch(package: str) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    mark = _fetched(package)
    mark.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(mark.parent.with_suffix(".lock")):
        if mark.exists():
            return
        gateway = Gateway(cache() / "index", show_progress=True)
        records = await solve(
            ["conda-forge"], [SPECS.get(package, package)], gateway, virtual_packages=VirtualPackage.detect()
        )
        print(f"  {len(records)} packages, {sum(r.size or 0 for r in records) / 1e6:.0f} MB", file=sys.stderr)
        # Whatever an interrupted install left is linked afresh.
        await install(records, mark.parent, cache() / "packages", installed_packages=[])
        mark.touch()


if __name__ == "__main__":
    try:
        asyncio.run(_fetch(sys.argv[1]))
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:  # rattler's errors share no base class.
        print(error)
        sys.exit(1)
