"""How close two English lines are in meaning, by a small local model."""

import os
import threading
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import regex

from grillo_tasks.settings import GrilloError, settings

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
MAX_TOKENS, MAX_CHARS = 256, 1500
"""The model's own limit. A longer line is left to the wording stage, not judged by its opening."""
KNOWN = 1.5
"""How far the evidence for English must outweigh the letters of unknown words."""
SHARED = 0.15
"""The share of a line's word stems up to which the model is not asked."""

_WORD = regex.compile(r"[\p{L}\p{M}--\p{Variation_Selector}]+", regex.V1)
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}--\p{Common}]", regex.V1)
_UNREAD = regex.compile(r"[^ -~\p{Latin}\p{Sc}]")
_ENDING = regex.compile("(?<=[a-z]{4})(s|ed|ing|ly)$")
_ONLY_ENGLISH = "the and you your it how what why where who that this with are not can could should have did she his"
_ALSO_ENGLISH = "i to of for my be is do"
_FOREIGN = frozenset(
    regex.findall(r"\w+", "de el le les un una une que et est il che ich du der das ein und je het een")
)
_ENGLISH = dict.fromkeys(_ONLY_ENGLISH.split(), 6) | dict.fromkeys(_ALSO_ENGLISH.split(), 2)

_loading, _running = threading.Lock(), threading.Lock()


def load() -> None:
    """Have the model ready, downloading it if it is not in Hugging Face's cache. Does nothing when the stage is off."""
    if settings().dup_meaning_threshold is not None:
        _model()


def similarity(one: str, other: str) -> float:
    """The cosine of two lines. 0 unless the model can read both, and they have a topic in common."""
    if max(len(one), len(other)) > MAX_CHARS or far_apart(one, other):
        return 0
    first = _vector(one)
    second = None if first is None else _vector(other)
    return 0 if first is None or second is None else min(float(first @ second), 1)


def far_apart(one: str, other: str) -> bool:
    """Lines that share almost no words do not reach the threshold, and reading one costs the model a millisecond."""
    ours, theirs = _stems(one), _stems(other)
    fewer = min(len(ours), len(theirs))
    return fewer >= 4 and len(ours & theirs) <= SHARED * fewer


@lru_cache(maxsize=1024)
def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:4] for word in _WORD.findall(text.lower()) if len(word) > 2 and word not in _ENGLISH)


def readable(text: str) -> bool:
    """Whether the text is English, going by how much of it is whole words of the model's vocabulary.

    The model puts all text that it cannot read close together, and would take any two such lines for a repeat.
    """
    if _OTHER_SCRIPT.search(text):
        return False
    tokenizer, _ = _model()
    known = unknown = 0
    for word in _WORD.findall(text):
        lower = word.lower()
        if lower in _FOREIGN:
            unknown += 6
        elif any(tokenizer.token_to_id(form) is not None for form in (lower, _ENDING.sub("", lower))):
            # Other languages' short words are in the vocabulary too, so only long words and English's own count.
            known += _ENGLISH.get(lower, max(len(word) - 3, 0))
        else:
            unknown += len(word) if word.islower() else min(len(word), 4)  # A name says little of the language.
    return known > KNOWN * unknown


@lru_cache(maxsize=2048)
def _vector(text: str) -> "NDArray[float32] | None":
    """One line a run: the model is quantised on the fly, so in a batch a line's vector depends on the others."""
    import numpy

    if not readable(text):
        return None
    tokenizer, session = _model()
    # Every emoji is the same unknown token.
    ids = numpy.array([tokenizer.encode(_UNREAD.sub(" ", text.replace("’", "'"))).ids], dtype=numpy.int64)
    if ids.size > MAX_TOKENS:
        return None
    feed = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
    with _running:  # The runtime keeps its peak memory, which would grow with each run at once.
        vector: NDArray[float32] = session.run(None, feed)[0][0].mean(axis=0)
    return vector / numpy.linalg.norm(vector)


def _model() -> tuple[Any, Any]:
    with _loading:
        return _open()


@cache
def _open() -> tuple[Any, Any]:
    # Official builds of onnxruntime report to Microsoft unless this is set before they start.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
        from tokenizers import Tokenizer

        vocabulary, weights = map(_file, FILES)
        tokenizer = Tokenizer.from_file(vocabulary)
        tokenizer.padding = tokenizer.truncation = None
        options = onnxruntime.SessionOptions()
        # With no pool, a run stays on the caller's thread and nothing spins between runs.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        return tokenizer.compile(), onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise GrilloError(
            f"cannot load {REPOSITORY}, which finds repeats by meaning ({type(error).__name__}):"
            " let this machine reach Hugging Face once, or set GRILLO_DUP_MEANING_THRESHOLD=off"
        ) from None


def _file(name: str) -> str:
    """A cached file costs no request, so the model can be built into an image."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, name)
    return cached if isinstance(cached, str) else hf_hub_download(REPOSITORY, name)
