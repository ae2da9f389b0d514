"""How close two English lines are in meaning, by a small local model."""

import threading
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from grillo_tasks.settings import GrilloError, settings

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
MAX_TOKENS = 256
"""The model's own limit. Longer lines are not judged by their opening alone."""

_loading = threading.Lock()


def load() -> None:
    """Have the model ready, downloading it if it is not in Hugging Face's cache. Does nothing when the stage is off."""
    if settings().dup_meaning_threshold is not None:
        _model()


def similarity(one: str, other: str) -> float | None:
    """The cosine of two lines, or None when the model cannot read both."""
    first = _vector(one)
    second = None if first is None else _vector(other)
    return None if first is None or second is None else min(float(first @ second), 1)


@lru_cache(maxsize=4096)
def _vector(text: str) -> "NDArray[float32] | None":
    import numpy

    tokenizer, session = _model()
    ids = numpy.array([tokenizer.encode(text).ids], dtype=numpy.int64)
    if not text.isascii() or ids.size > MAX_TOKENS:
        return None
    feed = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
    vector: NDArray[float32] = session.run(None, feed)[0][0].mean(axis=0)
    return vector / numpy.linalg.norm(vector)


def _model() -> tuple[Any, Any]:
    with _loading:
        return _open()


@cache
def _open() -> tuple[Any, Any]:
    try:
        import onnxruntime
        from tokenizers import Tokenizer

        vocabulary, weights = map(_file, FILES)
        tokenizer = Tokenizer.from_file(vocabulary)
        tokenizer.padding = tokenizer.truncation = None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        return tokenizer.compile(), onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise GrilloError(
            f"cannot load {REPOSITORY}, which finds repeats by meaning ({type(error).__name__}):"
            " let this machine reach Hugging Face once, or set GRILLO_DUP_MEANING_THRESHOLD=off"
        ) from None


def _file(name: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, name)
    return cached if isinstance(cached, str) else hf_hub_download(REPOSITORY, name)
