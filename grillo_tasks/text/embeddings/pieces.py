"""Cutting a text into the model's tokens, as SentencePiece's unigram method does.

SentencePiece itself would hold this vocabulary in 55 MB. A trie holds it in 3, so only its normaliser is used here.
"""

import math
from pathlib import Path

import numpy
from marisa_trie import Trie
from sentencepiece import SentencePieceNormalizer

NORMALISER, TRIE, ENTRIES = "normaliser.model", "pieces.trie", "pieces.npy"
ENTRY = numpy.dtype([("token", "<i4"), ("score", "<f4")])
"""For each key of the trie: its token, and the logarithm of its frequency."""
LONGEST_PIECE = 16
_UNKNOWN, _UNKNOWN_SCORE = -1, -30
"""A character that no piece covers scores below any piece."""


class Pieces:
    def __init__(self, folder: Path) -> None:
        self._normaliser = SentencePieceNormalizer(
            str(folder / NORMALISER), add_dummy_prefix=True, escape_whitespaces=True, remove_extra_whitespaces=True
        )
        self._trie = Trie().load(str(folder / TRIE))
        self._entries = numpy.load(folder / ENTRIES)

    def tokens(self, text: str) -> list[int]:
        """The likeliest way to cut the text. Unknown characters are left out, or any two such texts would be alike."""
        text = self._normaliser.normalize(text.encode(errors="ignore").decode())
        # For each place: the best score of the text before it, and the start and token of that cut's last piece.
        best: list[tuple[float, int, int]] = [(0, 0, _UNKNOWN), *[(-math.inf, 0, _UNKNOWN)] * len(text)]
        for start in range(len(text)):
            found = self._trie.iter_prefixes_with_ids(text[start : start + LONGEST_PIECE])
            pieces = [(len(piece), self._entries.item(key)) for piece, key in found]
            for length, (token, score) in (*pieces, (1, (_UNKNOWN, _UNKNOWN_SCORE))):
                if (total := best[start][0] + score) > best[start + length][0]:
                    best[start + length] = (total, start, token)
        tokens, end = [], len(text)
        while end:
            _, end, token = best[end]
            tokens.append(token)
        return [token for token in reversed(tokens) if token != _UNKNOWN]
