"""The format of a segment: which passages hold each term, in four bytes for each pair of a term and a passage.

A term is known by 24 bits of its hash. The first 8 choose a bucket, and `offsets` says where each bucket starts in
`postings`, so a search reads only the buckets of its own terms. A posting holds the other 16 bits, 12 for the number of
the passage, and 4 for the term's weight there. `places` says where each passage is.
"""

import struct
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple
from zlib import crc32

from grillo_tasks.memory.recall.passages import Place

MAX_PASSAGES = 1 << 12
BUCKETS = 1 << 8
PLACE = struct.Struct("<qIB")

# BM25's constants, and the number of terms in a typical passage.
_SATURATION, _LENGTH_SHARE, _TYPICAL_TERMS = 1.2, 0.5, 14
_TOP_WEIGHT = 15


class Packed(NamedTuple):
    offsets: list[int]
    postings: bytes
    places: bytes

    def bucket(self, number: int) -> bytes:
        return self.postings[self.offsets[number] : self.offsets[number + 1]]


class Postings:
    """One term's postings in one segment, by the number of their passage."""

    def __init__(self, bucket: bytes, term: str) -> None:
        self._key, values = hashed(term)[1], memoryview(bucket).cast("B").cast("I")
        self._values = values[bisect_left(values, self._key) : bisect_left(values, self._key + 0x10000)]

    def __len__(self) -> int:
        return len(self._values)

    def newest(self, count: int) -> list[tuple[int, int]]:
        """The number of each passage, and the weight."""
        return [(value >> 4 & 0xFFF, value & 0xF) for value in self._values[-count:]]

    def weight(self, number: int) -> int:
        """In that passage. It is 0 if the term is not there."""
        lowest = self._key | number << 4
        at = bisect_left(self._values, lowest)
        return self._values[at] - lowest if at < len(self._values) and self._values[at] < lowest + 0x10 else 0


@lru_cache(maxsize=10_000)
def hashed(term: str) -> tuple[int, int]:
    """Its bucket, and the bits with which its postings start."""
    code = crc32(term.encode(errors="replace"))
    return code % BUCKETS, code & 0xFFFF0000


def pack(passages: Sequence[tuple[Place, list[str]]]) -> Packed:
    buckets: list[list[int]] = [[] for _ in range(BUCKETS)]
    for number, (_, terms) in enumerate(passages):
        damping = _SATURATION * (1 - _LENGTH_SHARE + _LENGTH_SHARE * len(terms) / _TYPICAL_TERMS)
        for term, count in Counter(terms).items():
            bucket, key = hashed(term)
            buckets[bucket].append(key | number << 4 | max(1, round(_TOP_WEIGHT * count / (count + damping))))
    postings = [posting for bucket in buckets for posting in sorted(bucket)]
    return Packed(
        offsets=list(accumulate((4 * len(bucket) for bucket in buckets), initial=0)),
        postings=struct.pack(f"{len(postings)}I", *postings),
        places=b"".join(PLACE.pack(*place) for place, _ in passages),
    )
