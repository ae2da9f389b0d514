"""A text's meaning as a vector, in about 50 languages, by a small model that runs in this process.

A vector is WIDTH bytes, which can be stored as they are. The model is loaded at the first use.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from grillo_tasks.text.loading import loaded_once

if TYPE_CHECKING:
    from grillo_tasks.text.embeddings.model import Model

REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
MAX_TOKENS = 254
"""About 180 English words."""
WIDTH = 384
UNREAD = bytes(WIDTH)
"""The vector of a text that the model cannot read. Its cosine with any vector is 0."""


def load() -> None:
    """Have the model ready. The first call on a machine downloads and builds it. Raises a GrilloError if it cannot."""
    _model()


def length(text: str) -> int:
    """How many tokens the model makes of this text. Characters that it does not know are left out."""
    return len(_model().pieces.tokens(text))


def embed(text: str) -> bytes:
    """What the text means, going by its first MAX_TOKENS tokens. A sentence costs a few milliseconds."""
    return _model().embed(text)


def cosines(vector: bytes, others: Sequence[bytes]) -> list[float]:
    """How close each of the others is to this vector, from -1 to 1."""
    return _model().cosines(vector, others)


@loaded_once()
def _model() -> Model:
    # Its libraries take a third of a second and 40 MB, and most of Grillo's processes never embed.
    from grillo_tasks.text.embeddings.model import open_model

    return open_model()
