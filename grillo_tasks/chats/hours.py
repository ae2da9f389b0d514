"""The hours of the day at which a chat's people usually write. Times are epoch seconds, and hours are those of UTC.

What is learnt is one short `bytes` value, empty at first. It holds a chart of the day, and then the newest hours in
which a line was written. An hour counts once however many lines it had, so a burst weighs no more than a word, and
lines can be learnt late, out of order or twice.
"""

import math
import struct
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

HOUR, DAY = 3600, 24
KEPT = 120
"""So many hours with a line are remembered: two weeks of a person who writes all day, and months of most people."""
HALF_LIFE = 30 * DAY
"""Habits and clocks change, so an hour that is this much older than the newest counts half."""
SPREAD = 1.5
"""Hours. Whoever wrote at 20:00 is likely to be about at 19:00 and 21:00 too."""
USUAL = 0.88
"""An hour is usual if it has this share of the busiest hour's height."""
TRACE = 0.25
"""Below this share of the busiest hour's height, an hour says nothing of the person."""

_REACH = 4
_BELL = [math.exp(-((distance / SPREAD) ** 2) / 2) for distance in range(-_REACH, _REACH + 1)]


class Window(NamedTuple):
    start: float
    end: float
    """Infinite if every hour is usual."""


def learn(learnt: bytes, times: Iterable[float]) -> bytes:
    """What is known once lines were also written at these times."""
    known = _seen(learnt)
    new = {int(time // HOUR) for time in times}.difference(known)
    if not new:
        return learnt
    seen = sorted([*known, *new])[-KEPT:]
    weights: defaultdict[int, float] = defaultdict(float)
    for hour in seen:
        weights[hour % DAY] += 0.5 ** ((seen[-1] - hour) / HALF_LIFE)
    heights = [0.0] * DAY
    for hour, weight in weights.items():
        for near, share in enumerate(_BELL, hour - _REACH):
            heights[near % DAY] += weight * share
    scale = 255 / max(heights)
    return bytes(round(height * scale) for height in heights) + struct.pack(f"<{len(seen)}i", *seen)


def merge(learnt: bytes, more: bytes) -> bytes:
    return learn(learnt, (hour * HOUR for hour in _seen(more))) if learnt else more


def _seen(learnt: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(learnt[DAY:]) // 4}i", learnt[DAY:])


def chart(learnt: bytes) -> list[int]:
    """How much they write in each hour from 00:00 UTC, from 0 to 255. Empty if nothing is known."""
    return list(learnt[:DAY])


def usual(learnt: bytes, *, barred: Collection[int] = (), at_least: int = 2) -> set[int]:
    """The best hours of the day to write in, but for the `barred` ones. With nothing to go by, that is all 24.

    The best stretch lasts `at_least` so many hours where the barred ones leave room, so that no run can miss it.
    """
    heights = {hour: height for hour, height in enumerate(learnt[:DAY]) if hour not in barred}
    if not heights:
        return set(range(DAY))
    best = max(heights, key=heights.__getitem__)
    if heights[best] >= TRACE * 255:
        chosen = {hour for hour, height in heights.items() if height >= USUAL * heights[best]}
    else:
        # They write only at barred hours. People are awake before they write, and often asleep after it.
        busiest = learnt.index(255)
        best = min(heights, key=lambda hour: (busiest - hour) % DAY)
        chosen = {best}
    first = last = best
    for _ in range(min(at_least, len(heights)) - 1):
        before, after = (first - 1) % DAY, (last + 1) % DAY
        if before not in heights and after not in heights:
            break
        if heights.get(before, -1) >= heights.get(after, -1):
            first = before
        else:
            last = after
        chosen |= {first, last}
    return chosen


def next_window(hours: Collection[int], time: float) -> Window:
    """The first moment from `time` on that lies in these hours of the day, and the end of that stretch of them."""
    if len(hours) == DAY:
        return Window(time, math.inf)
    now = int(time // HOUR)
    start = next(hour for hour in range(now, now + DAY) if hour % DAY in hours)
    end = next(hour for hour in range(start, start + DAY) if hour % DAY not in hours)
    return Window(max(time, start * HOUR), end * HOUR)
