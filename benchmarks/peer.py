"""One process of a peer, which makes one model call a day.

It reads job.json, warms up on a store of its own, and waits for a line on standard input. Then it does the days, and
prints its CPU seconds and the number of memories in its store. Of Grillo's it imports only the embedding model.
"""

# mypy: disable-error-code="import-not-found"

import json
import logging
import sys
import threading
import time
from array import array
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

VECTOR = [0.1] * 10
Job = dict[str, Any]
Peer = tuple[Callable[[str], object], Callable[[], int]]
"""How to add a day, and how to count the memories."""


class InstantEmbedder:
    def embed(self, *_: object) -> list[float]:
        return VECTOR

    def embed_batch(self, texts: list[str], *_: object) -> list[list[float]]:
        return [VECTOR] * len(texts)


class GrillosEmbedder:
    def __init__(self, import_paths: list[str]) -> None:
        sys.path += import_paths  # Last, so that the peer keeps its own version of each library.
        from grillo_tasks.text import embeddings

        self._embed, self.width = embeddings.embed, embeddings.WIDTH

    def embed(self, text: str, *_: object) -> list[float]:
        return list(array("b", self._embed(text)))

    def embed_batch(self, texts: list[str], *_: object) -> list[list[float]]:
        return [self.embed(text) for text in texts]


def _mem0(job: Job, name: str, store: dict[str, Any], embedder: object) -> Any:
    from mem0 import Memory

    memory = Memory.from_config(
        {
            "llm": {"provider": "openai", "config": {"model": "after-0", "openai_base_url": job["url"]}},
            "embedder": {"provider": "openai", "config": {"openai_base_url": job["url"]}},
            "vector_store": store,
            "history_db_path": f"{name}.db",
        }
    )
    memory.embedding_model = embedder
    return memory


def mem0_deployed(job: Job, name: str) -> Peer:
    """On Postgres with pgvector, with a real embedding model."""
    embedder, table = GrillosEmbedder(job["import_paths"]), f"{name}_{job['number']}"
    store = {"connection_string": job["database_url"], "collection_name": table, "embedding_model_dims": embedder.width}
    # Its pool raises an error when no connection is free, so each thread needs one.
    memory = _mem0(job, name, {"provider": "pgvector", "config": store | {"maxconn": job["threads"]}}, embedder)
    memory.search("a first use makes the table", filters={"user_id": "diary"})
    return (
        lambda day: memory.add([{"role": "user", "content": day}], user_id="diary"),
        lambda: len(memory.vector_store.list(top_k=len(job["days"]))[0]),
    )


def mem0_local(job: Job, name: str) -> Peer:
    """On its default local store, with an instant embedder."""
    local = {"provider": "qdrant", "config": {"path": name, "embedding_model_dims": len(VECTOR)}}
    memory = _mem0(job, name, local, InstantEmbedder())
    # Its local Qdrant is not safe for threads: a search during an insert raises IndexError.
    store, lock = memory.vector_store, threading.Lock()
    store.search, store.insert = _holding(lock, store.search), _holding(lock, store.insert)
    return (
        lambda day: memory.add([{"role": "user", "content": day}], user_id="diary"),
        lambda: store.client.count(memory.collection_name).count,
    )


def _holding(lock: threading.Lock, method: Callable[..., object]) -> Callable[..., object]:
    def locked(*args: object, **kwargs: object) -> object:
        with lock:
            return method(*args, **kwargs)

    return locked


def langmem(job: Job, name: str) -> Peer:
    """On its store in memory, with an instant embedder."""
    from langchain_openai import ChatOpenAI
    from langgraph.store.memory import InMemoryStore
    from langmem import create_memory_store_manager

    store = InMemoryStore(index={"dims": len(VECTOR), "embed": InstantEmbedder().embed_batch})
    model = ChatOpenAI(model="after-0", base_url=job["url"])
    manager = create_memory_store_manager(model, namespace=(name,), store=store)
    return (
        lambda day: manager.invoke({"messages": [{"role": "user", "content": day}]}),
        lambda: len(store.search((name,), limit=sys.maxsize)),
    )


def main(job: Job) -> None:
    logging.disable(logging.WARNING)
    make = {"mem0_deployed": mem0_deployed, "mem0_local": mem0_local, "langmem": langmem}[job["peer"]]
    with ThreadPoolExecutor(job["threads"]) as pool:
        list(pool.map(make(job, "warm")[0], job["days"][: job["threads"]]))
        add, count = make(job, "timed")
        print("warm", flush=True)
        input()
        began = time.process_time()
        list(pool.map(add, job["days"]))
        print(time.process_time() - began, flush=True)
    print(count(), flush=True)


if __name__ == "__main__":
    main(json.loads(Path("job.json").read_text()))
