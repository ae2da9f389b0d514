"""A search: the index says where to look, and the text is then read from the host's tables as it is now."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import batched
from typing import NamedTuple

from grillo_tasks.chats.history import History
from grillo_tasks.memory.recall import index
from grillo_tasks.memory.recall.documents import Document, Holder
from grillo_tasks.memory.recall.packing import MAX_PASSAGES, PLACE, Postings, hashed, pack
from grillo_tasks.memory.recall.passages import MAX_CHARS, Place, passages
from grillo_tasks.memory.recall.ranking import Hit, Part, rank
from grillo_tasks.memory.recall.shelves import Shelf, owners
from grillo_tasks.memory.recall.terms import Weights

_MEMORY_WEIGHT = 0.6
"""A memory repeats its day in fewer words, so the day's own words come first."""

_LATEST = {Shelf.MEMORY: 3, Shelf.DIARY: 2, Shelf.LINE: 30}

_BUCKETS = """
    SELECT id, chat, shelf, until, passages, ARRAY(
        SELECT substring(postings FROM offsets[bucket + 1] + 1 FOR offsets[bucket + 2] - offsets[bucket + 1])
        FROM unnest(CAST(:buckets AS integer[])) WITH ORDINALITY AS asked (bucket, place) ORDER BY place
    )
    FROM grillo.segments WHERE chat = ANY(:owners) AND shelf = ANY(:shelves) AND passages > 0
"""
_PLACES = """
    SELECT substring(places FROM number * :size + 1 FOR :size)
    FROM unnest(CAST(:ids AS bigint[]), CAST(:numbers AS integer[])) WITH ORDINALITY AS asked (id, number, place)
    LEFT JOIN grillo.segments USING (id) ORDER BY place
"""


class Found(NamedTuple):
    hit: Hit
    owner: str
    shelf: Shelf
    document: Document
    place: Place


class _Source(NamedTuple):
    """A stored segment, or one that was made for this search, which has its places at hand."""

    id: int | None
    owner: str
    shelf: Shelf
    part: Part
    places: bytes = b""


class Search:
    """`in_view` are the ids of lines that the caller has anyway. They are not read, and never found."""

    def __init__(
        self, history: History, bot_name: str, shelves: Sequence[Shelf], in_view: Collection[int | None] = ()
    ) -> None:
        self.db, self.shelves, self.in_view = history.db, shelves, in_view
        self.holders = {
            owner: Holder(history if owner == history.chat else History(history.db, owner), bot_name)
            for owner in owners(history.chat)
        }

    def find(self, asked: Mapping[str, Weights], count: int, at_once: int) -> Iterator[list[Found]]:
        """The best passages first, read `at_once` at a time. What is gone, or may not be shown, is left out."""
        sources = self._sources(asked)
        hits = rank([source.part for source in sources], asked, count)
        for some in batched(hits, at_once):
            if (places := self._places(sources, some)) is None:  # Another search has joined segments meanwhile.
                yield from self.find(asked, count, at_once)
                return
            ids = defaultdict(set)
            for hit, place in zip(some, places, strict=True):
                ids[sources[hit.part].owner, sources[hit.part].shelf].add(place.document_id)
            documents = {
                (owner, shelf, document.id): document
                for (owner, shelf), wanted in ids.items()
                for document in self._to_show(owner, shelf, wanted)
            }
            yield [
                Found(hit, source.owner, source.shelf, document, place)
                for hit, place in zip(some, places, strict=True)
                if (document := documents.get(((source := sources[hit.part]).owner, source.shelf, place.document_id)))
            ]

    def latest(self) -> list[Found]:
        """With nothing to look for: the openings of the newest memories and diary rows, then the newest lines."""
        found: list[Found] = []
        for shelf, count in _LATEST.items():
            for owner, holder in self.holders.items():
                documents = self._to_show(owner, shelf, holder.newest(shelf, count))
                by_id = {document.id: document for document in documents}
                places = [place for place, _ in passages(documents) if shelf is Shelf.LINE or place.start < MAX_CHARS]
                for position, place in reversed(list(enumerate(places, len(found)))):
                    found.append(Found(Hit(0, 0, position, 0, 0), owner, shelf, by_id[place.document_id], place))
        return found

    def _to_show(self, owner: str, shelf: Shelf, ids: Iterable[int]) -> list[Document]:
        wanted = [each for each in ids if shelf is not Shelf.LINE or each not in self.in_view]
        return self.holders[owner].documents(shelf, wanted, to_show=True) if wanted else []

    def _sources(self, asked: Mapping[str, Weights]) -> list[_Source]:
        """The memories' segments, then the days', then the lines', each in the order of time."""
        loose = {owner: index.keep_up(holder, self.shelves, self.in_view) for owner, holder in self.holders.items()}
        buckets = [hashed(term)[0] for term in asked]
        rows = self.db.sql(_BUCKETS, buckets=buckets, owners=list(self.holders), shelves=list(map(str, self.shelves)))
        order = {shelf.value: place for place, shelf in enumerate(Shelf)}
        sources = [
            _Source(segment_id, owner, Shelf(shelf), _part(Shelf(shelf), count, asked, read))
            for segment_id, owner, shelf, _, count, read in sorted(rows, key=lambda r: (order[r.shelf], r.until, r.id))
        ]
        for owner, ids in loose.items():
            lines = self.holders[owner].documents(Shelf.LINE, ids, to_show=False) if ids else []
            for some in batched(passages(lines), MAX_PASSAGES):
                packed = pack(some)
                part = _part(Shelf.LINE, len(some), asked, list(map(packed.bucket, buckets)))
                sources.append(_Source(None, owner, Shelf.LINE, part, packed.places))
        return sources

    def _places(self, sources: list[_Source], hits: Sequence[Hit]) -> list[Place] | None:
        """None if a segment is gone."""
        stored = [hit for hit in hits if sources[hit.part].id]
        ids, numbers = [sources[hit.part].id for hit in stored], [hit.number for hit in stored]
        read = self.db.sql(_PLACES, ids=ids, numbers=numbers, size=PLACE.size).scalars().all() if stored else []
        if None in read:
            return None
        known = dict(zip(stored, read, strict=True))
        return [
            Place(*PLACE.unpack(known[hit]))
            if hit in known
            else Place(*PLACE.unpack_from(sources[hit.part].places, hit.number * PLACE.size))
            for hit in hits
        ]


def _part(shelf: Shelf, count: int, asked: Mapping[str, Weights], buckets: Sequence[bytes]) -> Part:
    postings = {term: Postings(bucket, term) for term, bucket in zip(asked, buckets, strict=True)}
    return Part(count, _MEMORY_WEIGHT if shelf is Shelf.MEMORY else 1.0, postings)
