"""Turn the embedding model's published weights into the small files that `model` reads.

This runs once on a machine, in a process of its own, because it needs far more memory than a worker should keep.
"""

import sys
from pathlib import Path
from typing import Any

import numpy
from marisa_trie import Trie
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper, save_model
from safetensors import safe_open
from sentencepiece import sentencepiece_model_pb2

from grillo_tasks.text.embeddings import REPOSITORY, REVISION, WIDTH
from grillo_tasks.text.embeddings.model import ENCODER, TABLE, TABLE_ROW
from grillo_tasks.text.embeddings.pieces import ENTRIES, ENTRY, NORMALISER, TRIE
from grillo_tasks.text.hub import hf_hub_download

# The model's shape, from its config.json at the pinned revision.
LAYERS, HEADS, EPSILON = 12, 12, 1e-12

BLOCK = 128
"""So many weights share one scale when they are rounded to 8 bits."""
TABLE_ROWS_AT_ONCE = 10_000


def build(folder: Path) -> None:
    pieces, weights_file = (
        hf_hub_download(REPOSITORY, name, revision=REVISION)
        for name in ("sentencepiece.bpe.model", "model.safetensors")
    )
    _write_pieces(Path(pieces), folder)
    with safe_open(weights_file, "numpy") as weights:
        _write_table(weights.get_slice("embeddings.word_embeddings.weight"), folder / TABLE)
        encoder = _Encoder(weights).model()
    # With the weights in a file of their own, the runtime needs no passing copy of them, which saves a worker 23 MB.
    save_model(encoder, folder / ENCODER, save_as_external_data=True, location="encoder.bin")


def _write_pieces(source: Path, folder: Path) -> None:
    model = sentencepiece_model_pb2.ModelProto.FromString(source.read_bytes())  # type: ignore[attr-defined]
    # The model's tokens are SentencePiece's numbers plus one.
    pieces = {
        piece.piece: (number + 1, piece.score)
        for number, piece in enumerate(model.pieces)
        if piece.type == piece.NORMAL
    }
    trie = Trie(pieces)
    trie.save(str(folder / TRIE))
    numpy.save(folder / ENTRIES, numpy.array([pieces[trie.restore_key(key)] for key in range(len(trie))], ENTRY))
    model.ClearField("pieces")
    (folder / NORMALISER).write_bytes(model.SerializeToString())


def _write_table(vectors: Any, path: Path) -> None:
    count = vectors.get_shape()[0]
    with path.open("wb") as file:
        for start in range(0, count, TABLE_ROWS_AT_ONCE):
            values, scales = _rounded(vectors[start : min(start + TABLE_ROWS_AT_ONCE, count)])
            rows = numpy.empty(len(values), TABLE_ROW)
            rows["values"], rows["scale"] = values, scales[:, None]
            file.write(rows.tobytes())


def _rounded(array: NDArray[numpy.float32]) -> tuple[NDArray[numpy.float32], NDArray[numpy.float32]]:
    """Whole numbers from -127 to 127, and the scale that restores each run of them along the last axis."""
    scales = numpy.maximum(numpy.abs(array).max(axis=-1), 1e-12) / 127
    return numpy.round(array / scales[..., None]), scales


class _Encoder:
    """BERT's layers as an ONNX graph, from token vectors to token vectors. A method returns its output's name."""

    def __init__(self, weights: Any) -> None:
        self.tensor = weights.get_tensor
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def model(self) -> ModelProto:
        places = self.tensor("embeddings.position_embeddings.weight")
        places += self.tensor("embeddings.token_type_embeddings.weight")[0]
        length = self.node("Shape", "tokens", start=1, end=2)
        used = self.node("Slice", self.constant(places), self.constant(numpy.zeros(1, numpy.int64)), length)
        state = self.add_and_normalise("tokens", used, "embeddings")
        for number in range(LAYERS):
            state = self.layer(state, f"encoder.layer.{number}")
        first, last = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "length", WIDTH]) for name in ("tokens", state)
        )
        return helper.make_model(
            helper.make_graph(self.nodes, "encoder", [first], [last], self.constants),
            opset_imports=[helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)],
            ir_version=11,
        )

    def layer(self, state: str, name: str) -> str:
        parts = [self.dense(state, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        attended = self.node("Attention", *parts, q_num_heads=HEADS, kv_num_heads=HEADS)
        attended = self.dense(attended, f"{name}.attention.output.dense")
        state = self.add_and_normalise(state, attended, f"{name}.attention.output")
        widened = self.node("Gelu", self.dense(state, f"{name}.intermediate.dense"))
        return self.add_and_normalise(state, self.dense(widened, f"{name}.output.dense"), f"{name}.output")

    def dense(self, state: str, name: str) -> str:
        weight = self.tensor(f"{name}.weight")
        outputs, inputs = weight.shape
        values, scales = _rounded(weight.reshape(outputs, -1, BLOCK))
        return self.node(
            "MatMulNBits",
            state,
            self.constant((values + 128).astype(numpy.uint8)),
            self.constant(scales),
            "",  # No zero points: the default is 128.
            "",  # No group index.
            self.constant(self.tensor(f"{name}.bias")),
            domain="com.microsoft",
            K=inputs,
            N=outputs,
            bits=8,
            block_size=BLOCK,
            accuracy_level=4,  # Multiply in 8 bits too.
        )

    def add_and_normalise(self, one: str, other: str, name: str) -> str:
        scale, bias = (self.constant(self.tensor(f"{name}.LayerNorm.{part}")) for part in ("weight", "bias"))
        return self.node("LayerNormalization", self.node("Add", one, other), scale, bias, epsilon=EPSILON)

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def constant(self, array: NDArray[Any]) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name


if __name__ == "__main__":
    build(Path(sys.argv[1]))
