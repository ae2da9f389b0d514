"""One process of a peer: its default local store, an instant embedder, and one model call a day.

It reads job.json, warms up on a store of its own, and waits for a line on standard input. Then it does the days, and
prints its CPU seconds and the number of memories in its store. It imports nothing of Grillo's.
"""

# mypy: disable-error-code="import-not-found"

import json
import logging
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

VECTOR = [0.1] * 10
Peer = tuple[Callable[[str], object], Callable[[], int]]
"""How to add a day, and how to count the memories."""


class InstantEmbedder:
    def embed(self, *_: object) -> list[float]:
        return VECTOR

    def embed_batch(self, texts: list[str], *_: object) -> list[list[float]]:
        return [VECTOR] * len(texts)


def mem0(url: str, name: str) -> Peer:
    from mem0 import Memory

    memory = Memory.from_config(
        {
            "llm": {"provider": "openai", "config": {"model": "after-0", "openai_base_url": url}},
            "embedder": {"provider": "openai", "config": {"openai_base_url": url}},
            "vector_store": {"provider": "qdrant", "config": {"path": name, "embedding_model_dims": len(VECTOR)}},
            "history_db_path": f"{name}.db",
        }
    )
    memory.embedding_model = InstantEmbedder()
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


def langmem(url: str, name: str) -> Peer:
    from langchain_openai import ChatOpenAI
    from langgraph.store.memory import InMemoryStore
    from langmem import create_memory_store_manager

    store = InMemoryStore(index={"dims": len(VECTOR), "embed": InstantEmbedder().embed_batch})
    manager = create_memory_store_manager(ChatOpenAI(model="after-0", base_url=url), namespace=(name,), store=store)
    return (
        lambda day: manager.invoke({"messages": [{"role": "user", "content": day}]}),
        lambda: len(store.search((name,), limit=sys.maxsize)),
    )


def main(job: dict[str, Any]) -> None:
    logging.disable(logging.WARNING)
    make = {"Mem0": mem0, "LangMem": langmem}[job["peer"]]
    with ThreadPoolExecutor(job["threads"]) as pool:
        list(pool.map(make(job["url"], "warm")[0], job["days"][: 2 * job["threads"]]))
        add, count = make(job["url"], "timed")
        print("warm", flush=True)
        input()
        began = time.process_time()
        list(pool.map(add, job["days"]))
        print(time.process_time() - began, flush=True)
    print(count(), flush=True)


if __name__ == "__main__":
    main(json.loads(Path("job.json").read_text()))
