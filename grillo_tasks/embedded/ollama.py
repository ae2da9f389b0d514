"""A model on this machine, served by an Ollama of Grillo's own."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2
import psutil
from filelock import FileLock
from rich.console import Console
from rich.markup import escape
from rich.progress import DownloadColumn, Progress

from grillo_tasks.embedded.files import private_folder
from grillo_tasks.embedded.programs import cache, programs
from grillo_tasks.embedded.servers import LOOPBACK, Server, from_inside, hand_over, unprivileged
from grillo_tasks.settings import GrilloError

# Ollama's own names have no slash, or carry a tag or a registry: qwen3, someone/model:latest, hf.co/owner/name.
REPOSITORY = re.compile(r"[\w.-]+/[\w.-]+")
PASSED_ON = re.compile(r"OLLAMA_\w+|SSL_CERT_\w+|\w+_PROXY|PATH", re.IGNORECASE)
QUANTISATION = "q8_0"
"""Half the size of 16-bit weights. On a CPU it is faster than those, and than the 4-bit kinds, to make and to run."""


class Ollama(Server):
    """`window` is in tokens. Ollama silently cuts a longer prompt, so it must be the one that prompts are built for."""

    def __init__(self, folder: Path, window: int) -> None:
        super().__init__("ollama", folder)
        self.window = window
        self._home = self.folder / "home"
        self._models = cache() / "models"

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    def spawn(self) -> None:
        env = {key: value for key, value in os.environ.items() if PASSED_ON.fullmatch(key)} | {
            "HOME": from_inside(self._home),
            "OLLAMA_HOST": self.url,
            "OLLAMA_MODELS": str(self._models),
            "OLLAMA_CONTEXT_LENGTH": str(self.window),
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_NOPRUNE": "1",  # Another store's Ollama may be half-way through a download into the same cache.
        }
        self._run([self._bin / "ollama", "serve"], env, cwd=self._home, **unprivileged())

    def ready(self) -> bool:
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{self.url}/api/version", trust_env=False).is_success
        return False

    def load(self, model: str) -> None:
        """Fetch the model on first use, and prove that it runs with this window."""
        try:
            with httpx2.Client(base_url=self.url, trust_env=False, timeout=None) as api:
                with FileLock(cache() / "models.lock"):
                    if api.post("/api/show", json={"model": model}).status_code == 404:
                        print(f"Downloading {model} (first use only)", file=sys.stderr, flush=True)
                        (self._import if REPOSITORY.fullmatch(model) else self._pull)(api, model)
                facts = _checked(model, api.post("/api/show", json={"model": model}).json())["model_info"]
                limit = facts.get(f"{facts['general.architecture']}.context_length", self.window)
                if limit < self.window:
                    raise GrilloError(f"GRILLO_CORTEX_CONTEXT_TOKENS: {model} takes at most {limit} tokens")
                _checked(model, api.post("/api/generate", json={"model": model}).json())
        except httpx2.TransportError:
            raise GrilloError(f"ollama ended while loading {model} (log: {self.log})") from None

    def _prepare(self) -> None:
        self._bin = programs("ollama")
        for folder in (self._home, self._models):
            folder.mkdir(mode=0o700, exist_ok=True)
            hand_over(folder)

    def _pull(self, api: httpx2.Client, model: str) -> None:
        progress = Progress(*Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True))
        bars = {}
        with progress, api.stream("POST", "/api/pull", json={"model": model}) as reply:
            for line in reply.iter_lines():
                step = _checked(model, json.loads(line))
                if "total" in step:
                    if step["status"] not in bars:
                        bars[step["status"]] = progress.add_task(escape(step["status"]), total=step["total"])
                    progress.update(bars[step["status"]], completed=step.get("completed", 0))

    def _import(self, api: httpx2.Client, model: str) -> None:
        from grillo_tasks.text.hub import snapshot_download

        # A download that is interrupted goes on from here the next time.
        folder = private_folder(cache() / "imports") / model.replace("/", "--")
        try:
            wanted = ["*.safetensors", "*.json", "tokenizer.model"]
            snapshot_download(model, local_dir=folder, allow_patterns=wanted, ignore_patterns="*/*")
        except Exception as error:  # The hub's, its HTTP client's or the disk's.
            cause = " ".join(str(error).split())[:300]
            raise GrilloError(f"--local-model: cannot download {model} from Hugging Face: {cause}") from None
        if not any(folder.glob("*.safetensors")):
            raise GrilloError(f"--local-model: {model} has no safetensors weights; for GGUF, use hf.co/{model}")
        # Its threads wait for each other at every step, so one that shares a core with a worker slows them all.
        threads = max((psutil.cpu_count(logical=False) or 1) - 1, 1)
        (folder / "Modelfile").write_text(f"FROM .\nPARAMETER num_thread {threads}\n")
        print(f"Converting {model} to 8 bits for Ollama", file=sys.stderr, flush=True)
        before = set(self._blobs())
        done = subprocess.run(
            [self._bin / "ollama", "create", "--quantize", QUANTISATION, model],
            cwd=folder,
            env={"HOME": str(folder), "OLLAMA_HOST": self.url},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise GrilloError(f"--local-model: {model}: {' '.join(done.stderr.rpartition('Error:')[2].split())}")
        self._drop_unused(set(self._blobs()) - before)
        shutil.rmtree(folder)

    def _blobs(self) -> Iterator[Path]:
        return (self._models / "blobs").glob("sha256-*")

    def _drop_unused(self, blobs: set[Path]) -> None:
        """Ollama keeps the weights as they came and as 16 bits, which is four times what the model needs."""
        manifests = "".join(path.read_text() for path in (self._models / "manifests").rglob("*") if path.is_file())
        for blob in blobs:
            if blob.name.replace("-", ":") not in manifests:
                blob.unlink()


def _checked(model: str, reply: dict[str, Any]) -> dict[str, Any]:
    if "error" in reply:
        raise GrilloError(f"--local-model: {model}: {' '.join(str(reply['error']).split())}")
    return reply
