"""Mem0 on pgvector, as one process. It imports nothing of Grillo's.

Each line of standard input is a JSON request, with the vectors that it needs, and gets one line in answer.
"""

# mypy: disable-error-code="import-not-found"

import json
import logging
import sys
import time
from typing import Any


class GivenVectors:
    """Stands in for the embedder, which the caller runs and times."""

    vectors: dict[str, list[float]]

    def embed(self, text: str, *_: object, **__: object) -> list[float]:
        return self.vectors[text]


def main(database_url: str, width: int) -> None:
    from mem0 import Memory

    logging.disable(logging.WARNING)
    store = {"connection_string": database_url, "embedding_model_dims": width}
    memory = Memory.from_config(
        {"vector_store": {"provider": "pgvector", "config": store}, "history_db_path": ":memory:"}
    )
    memory.embedding_model = given = GivenVectors()
    for line in sys.stdin:
        request: dict[str, Any] = json.loads(line)
        text, chat, began = request["text"], request["chat"], time.perf_counter()
        given.vectors = {text: request["vector"]}
        if "count" in request:
            found = memory.search(text, filters={"user_id": chat}, top_k=request["count"])["results"]
        else:
            found = memory.add(text, user_id=chat, infer=False)["results"]
        print(json.dumps([1000 * (time.perf_counter() - began), [each["memory"] for each in found]]), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
