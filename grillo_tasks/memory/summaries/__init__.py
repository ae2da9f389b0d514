"""A memory's text: the date, a checked summary, then the day's own words for what it dropped."""

from grillo_tasks.memory.summaries.compose import make_memory
from grillo_tasks.memory.summaries.day import Entry, Memory, NoMemory, source_chars
from grillo_tasks.memory.summaries.stored import split_memory

__all__ = ["Entry", "Memory", "NoMemory", "make_memory", "source_chars", "split_memory"]
