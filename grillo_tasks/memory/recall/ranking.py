"""Scoring passages by BM25, where a passage also gets a share of its neighbours' scores. Nothing here reads the store.

A passage is known by its number in the run of all the segments' passages, which are each shelf's in the order of time.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from heapq import nlargest
from itertools import accumulate
from math import log
from typing import NamedTuple

from grillo_tasks.memory.recall.packing import Postings
from grillo_tasks.memory.recall.terms import Weights

POSTINGS_READ = 1500
"""For one search, however large the chat. The commonest terms then only add to what the rarer ones have found."""
SHARES = {-2: 0.1, -1: 0.25, 0: 1.0, 1: 0.5, 2: 0.2}
"""What a passage's score gives to those so many places later. An answer often shares no word with its question."""
NEWEST = 3
"""So many of the newest passages that cover most of the query come right after the best, whatever their score."""
_MOST = 0.5


class Part(NamedTuple):
    """What one segment holds of the query's terms."""

    passages: int
    weight: float
    postings: Mapping[str, Postings]


class Hit(NamedTuple):
    part: int
    number: int
    """In its part."""
    position: int
    score: float
    cover: float
    """How much of the query the passage itself holds, however long it is."""


def rank(parts: Sequence[Part], asked: Mapping[str, Weights], count: int) -> list[Hit]:
    """Up to `count` passages, the best first. Of two that are as good, the later is the better."""
    starts = list(accumulate((part.passages for part in parts), initial=0))
    holders = {term: sum(len(part.postings[term]) for part in parts) for term in asked}
    rarity = {term: log(1 + (starts[-1] - n + 0.5) / (n + 0.5)) for term, n in holders.items() if n}
    own: defaultdict[int, float] = defaultdict(float)
    cover: defaultdict[int, float] = defaultdict(float)

    left, common = POSTINGS_READ, []
    for term in sorted(rarity, key=holders.__getitem__):
        if holders[term] > left:
            common.append(term)
            continue
        left -= holders[term]
        for part, start in zip(parts, starts, strict=False):
            worth, covers = asked[term].score * rarity[term] * part.weight, asked[term].cover * rarity[term]
            for number, weight in part.postings[term].newest(POSTINGS_READ):
                own[start + number] += worth * weight
                cover[start + number] += covers

    seeds = sorted(sorted(own, reverse=True), key=own.__getitem__, reverse=True)[: count // 2]
    seeds += sorted(own)[-NEWEST * 3 :]
    for term in common[:1]:
        seeds += _newest(parts, starts, term, max(count // 2 - len(seeds), NEWEST))
    found = {}
    for position in {seed + step for seed in seeds for step in (-1, 0, 1, 2)}:
        if 0 <= position < starts[-1]:
            at = bisect_right(starts, position) - 1
            found[position] = at, position - starts[at]
            for term in common:
                if weight := parts[at].postings[term].weight(position - starts[at]):
                    own[position] += asked[term].score * rarity[term] * parts[at].weight * weight
                    cover[position] += asked[term].cover * rarity[term]

    scores: defaultdict[int, float] = defaultdict(float)
    for position in found.keys() & own.keys():
        for step, share in SHARES.items():
            scores[position + step] += own[position] * share
    hits = [Hit(*place, position, scores[position], cover[position]) for position, place in found.items()]
    hits.sort(key=lambda hit: (hit.score, hit.position), reverse=True)
    # The best may be the query itself, which a bot has posted before it asks.
    enough = _MOST * min(nlargest(2, cover.values()), default=0)
    newest = nlargest(NEWEST, (hit for hit in hits if hit.cover >= enough), key=lambda hit: hit.position)
    return list(dict.fromkeys([*hits[:1], *newest, *hits]))[:count]


def _newest(parts: Sequence[Part], starts: list[int], term: str, count: int) -> list[int]:
    found: list[int] = []
    for at in reversed(range(len(parts))):
        if len(found) < count:
            found += (starts[at] + number for number, _ in parts[at].postings[term].newest(count - len(found)))
    return found
