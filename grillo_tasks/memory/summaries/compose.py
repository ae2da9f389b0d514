"""Put a memory together within its cap."""

from collections import Counter
from collections.abc import Sequence

from grillo_tasks.cortex.client import Ask
from grillo_tasks.memory.summaries import checks
from grillo_tasks.memory.summaries.clauses import shorten
from grillo_tasks.memory.summaries.day import Entry, Memory, NoMemory, source_chars
from grillo_tasks.memory.summaries.evidence import Evidence
from grillo_tasks.memory.summaries.lines import cleaned, lines, thought_credit
from grillo_tasks.memory.summaries.quotes import quote
from grillo_tasks.memory.summaries.reading import read_day
from grillo_tasks.settings import settings

SHORT_DAY = 400
"""A host's recall shows this many characters of a memory, so a day no longer than this gains nothing by a summary."""
_MOST_TAGS = 8


def make_memory(entries: Sequence[Entry], ask: Ask, *, author: str) -> Memory:
    """The memory of one day, or of a cluster, from its entries in time order. `author` is whose diary it is.

    A day that says nothing gives a memory with no content. Raises NoMemory when the day has to stay as it is.
    The model's Unavailable and Misconfigured pass through.
    """
    size = source_chars(entries)
    first, last = entries[0].at.date(), entries[-1].at.date()
    heading = f"{first}: " if first == last else f"{first} to {last}: "
    entries = [cleaned(entry, author) for entry in entries]
    if source_chars(entries) <= SHORT_DAY:
        whole = _word_for_word(entries, author)
        if first == last or len(heading + whole) <= settings().compact_max_summary_chars:
            return Memory(whole and heading + whole, "", [], "", 1.0, size)
    room = settings().memory_limit(source_chars(entries)) - len(heading)
    if room < 20:
        raise NoMemory("no_compression", "the caps on a memory leave no room after its date")

    day, said = Evidence(entries, author), list(lines(entries, author))
    summary, dropped, replies, confidence = read_day(entries, room, day, ask)
    quotes = quote(said, summary, dropped, room - len(summary), day.vocabulary)
    if quotes.lost_a_dose:
        opening = shorten(summary, room // 4, room)
        if not (more := quote(said, opening, dropped, room - len(opening), day.vocabulary)).lost_a_dose:
            summary, quotes = opening, more
    if not summary and not quotes.text:
        raise NoMemory("anchors_failed" if dropped else "no_compression", "no true sentence fits the memory's caps")
    tags = Counter(tag for reply in replies for tag in reply.tags if checks.is_tag(tag, day))
    feelings = Counter(reply.feeling for reply in replies if checks.is_feeling(reply.feeling, day))
    return Memory(
        content=(heading + summary).rstrip() + quotes.text,
        summary=summary,
        tags=[tag for tag, _ in tags.most_common(_MOST_TAGS)],
        feeling=max(feelings, key=feelings.__getitem__, default=""),
        confidence=0.0 if quotes.lost_a_dose else confidence,
        source_chars=size,
    )


def _word_for_word(entries: Sequence[Entry], author: str) -> str:
    """A short day as it stands. In a cluster, each later day starts with its own date."""
    said: list[str] = []
    day = entries[0].at.date()
    for entry in entries:
        thought = entry.thought and f"{thought_credit(author)}: {entry.thought}"
        if text := "\n".join(filter(None, (entry.content, thought))):
            said.append(text if entry.at.date() == day else f"{entry.at.date()}: {text}")
            day = entry.at.date()
    return "\n".join(said)
