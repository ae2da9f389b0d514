"""Counts, as Grillo words them for its operator."""

from collections.abc import Mapping


def some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def counted(counts: Mapping[str, int]) -> str:
    """As in "2 sent, 1 duplicate"."""
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none"
