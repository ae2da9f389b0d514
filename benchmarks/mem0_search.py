"""Mem0's search as it is deployed: on the benchmark's own Postgres with pgvector, and with Grillo's embedding model."""

import json
import subprocess
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.figures import confirm, timed
from benchmarks.peers import QUIET
from benchmarks.rig import PEERS
from benchmarks.store import Store
from grillo_tasks.embedded.programs import programs
from grillo_tasks.text import embeddings


def with_pgvector(store: Store) -> None:
    """Let this store's server find conda-forge's build of the extension."""
    folder = programs("pgvector").parent
    store.sql(f"ALTER SYSTEM SET extension_control_path = '{folder}/share:$system'")
    store.sql(f"ALTER SYSTEM SET dynamic_library_path = '{folder}/lib:$libdir'")
    store.sql("SELECT pg_reload_conf()")


def vector(text: str) -> list[int]:
    return list(array("b", embeddings.embed(text)))


class Mem0Search:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def add(self, lines: Iterable[tuple[str, str]]) -> None:
        """Store each chat's text as it is, with no model call."""
        for chat, text in lines:
            self._ask(chat=chat, text=text, vector=vector(text))

    def search(self, chat: str, query: str, *, count: int) -> tuple[float, list[str]]:
        """The milliseconds of the embedding and of `Memory.search`, with no HTTP, and the texts that it found."""
        embedding_ms, embedded = timed(vector, query)
        search_ms, found = self._ask(chat=chat, text=query, vector=embedded, count=count)
        return embedding_ms + search_ms, found

    def _ask(self, **request: object) -> Any:
        assert self._process.stdin and self._process.stdout
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


@contextmanager
def mem0_search(store: Store) -> Iterator[Mem0Search]:
    confirm("the peers are installed (`make .peers/.installed`)", (PEERS / "python").exists())
    with_pgvector(store)
    command = [str(PEERS / "python"), "-P", str(Path(__file__).with_name("searching_peer.py"))]
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(
            [*command, store.url, str(embeddings.WIDTH)],
            cwd=home,
            env=QUIET | {"HOME": home},  # None of the caller's keys, proxies or tracing.
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process,
    ):
        yield Mem0Search(process)
