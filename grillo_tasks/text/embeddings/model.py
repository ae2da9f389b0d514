"""The embedding model in memory, and its files on disk.

The table of tokens is four fifths of the model, so it stays on disk, and each text reads only its own rows.
"""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from uuid import uuid4

import numpy
from filelock import FileLock
from huggingface_hub.constants import HF_HUB_CACHE
from numpy.typing import NDArray

from grillo_tasks.settings import GrilloError
from grillo_tasks.text.embeddings import MAX_TOKENS, REPOSITORY, REVISION, UNREAD, WIDTH
from grillo_tasks.text.embeddings.pieces import LONGEST_PIECE, Pieces

FOLDER = Path(HF_HUB_CACHE, f"models--{REPOSITORY.replace('/', '--')}", f"grillo-{REVISION[:12]}-3")
"""Beside the download, so that Hugging Face's settings move both. The last number changes whenever the files do."""
TABLE, ENCODER = "table.bin", "encoder.onnx"
TABLE_ROW = numpy.dtype([("scale", "<f4", (1,)), ("values", "i1", (WIDTH,))])

_START, _END = 0, 2
"""The tokens that mark a text's ends."""
_LEAST_NORM, _LEAST_NORM_IF_LONG, _LONG = 3, 3.6, 100
"""In a language that the model was not taught, such as Welsh or Tamil, texts get short vectors that lie close together.

Their length is mostly from 2 to 3. In the languages that it was taught, it is mostly from 3.5 to 5.5. Unread
texts of over _LONG tokens lie closer still, so more is asked of them.
"""


class Model:
    def __init__(self, folder: Path) -> None:
        # Official builds of onnxruntime report to Microsoft unless this is set before they are imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # With no pool, a run stays on the caller's thread and nothing spins between runs.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self.pieces = Pieces(folder)
        self._encoder = onnxruntime.InferenceSession(folder / ENCODER, options, ["CPUExecutionProvider"])
        self._table = os.open(folder / TABLE, os.O_RDONLY)
        # The runtime keeps its peak memory, which would grow with each run at once.
        self._running = threading.Lock()

    def embed(self, text: str) -> bytes:
        if not (tokens := self.pieces.tokens(text[: MAX_TOKENS * LONGEST_PIECE])[:MAX_TOKENS]):
            return UNREAD
        rows = self._rows([_START, *tokens, _END])
        with self._running:
            [[states]] = self._encoder.run(None, {"tokens": rows[None]})
        vector = states.mean(axis=0)
        if numpy.linalg.norm(vector) < (_LEAST_NORM_IF_LONG if len(tokens) > _LONG else _LEAST_NORM):
            return UNREAD
        # Only a vector's direction matters, so a byte for each number is enough.
        return bytes(numpy.round(vector * 127 / numpy.abs(vector).max()).astype(numpy.int8))

    @staticmethod
    def cosines(vector: bytes, others: Sequence[bytes]) -> list[float]:
        rows = numpy.frombuffer(b"".join([vector, *others]), numpy.int8).reshape(-1, WIDTH).astype(numpy.float32)
        rows /= numpy.maximum(numpy.linalg.norm(rows, axis=1, keepdims=True), 1)
        cosines: list[float] = (rows[1:] * rows[0]).sum(axis=1).clip(-1, 1).tolist()
        return cosines

    def _rows(self, tokens: list[int]) -> NDArray[numpy.float32]:
        size = TABLE_ROW.itemsize
        rows = numpy.frombuffer(b"".join(os.pread(self._table, size, token * size) for token in tokens), TABLE_ROW)
        return numpy.asarray(rows["values"] * rows["scale"])


def open_model() -> Model:
    try:
        if not FOLDER.is_dir():
            _build_once()
        return Model(FOLDER)
    except Exception as error:
        raise GrilloError(f"cannot load {REPOSITORY} from {FOLDER} ({error})") from None


def _build_once() -> None:
    """One process builds while the others wait. The folder gets its name only when it is whole."""
    with FileLock(FOLDER.with_suffix(".lock")):
        if FOLDER.is_dir():
            return
        # A builder can outlive a parent that was killed, so each writes to a folder of its own.
        for abandoned in FOLDER.parent.glob(f"{FOLDER.name}.partial-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        partial = FOLDER.with_suffix(f".partial-{uuid4().hex}")
        partial.mkdir()
        command = [sys.executable, "-P", "-m", "grillo_tasks.text.embeddings.build", str(partial)]
        built = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if built.returncode:
            raise RuntimeError(built.stderr.strip().rpartition("\n")[2] or f"its build ended with {built.returncode}")
        partial.rename(FOLDER)
