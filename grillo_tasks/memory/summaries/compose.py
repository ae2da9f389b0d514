"""Put a memory together within its cap."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from grillo_tasks.cortex import budget
from grillo_tasks.cortex.errors import Misconfigured
from grillo_tasks.memory.summaries import parts, prose
from grillo_tasks.memory.summaries.checks import LONGEST_FAULT
from grillo_tasks.memory.summaries.day import Entry, Memory, NoMemory, source_chars
from grillo_tasks.memory.summaries.evidence import Evidence
from grillo_tasks.memory.summaries.passages import Line, lines, thinking
from grillo_tasks.memory.summaries.quotes import Quotes, quote
from grillo_tasks.memory.summaries.summary import CORRECTION, Ask, Request, Summary, summarise
from grillo_tasks.settings import settings
from grillo_tasks.text.sentences import sentences

SHORT_DAY = 400
"""A host's recall shows this many characters of a memory, so a day no longer than this gains nothing by a summary."""
_LONGEST_ASKED = 900
_GIST = 300
_LONG_DAY_SHARE = 0.4
"""Of a long day's room, what its summaries get. Its cap is tighter, and quotes hold more facts for their length."""
_MOST_TAGS = 8
_TOKENS_BESIDE_SUMMARY = 160


def make_memory(entries: Sequence[Entry], ask: Ask, *, author: str) -> Memory:
    """The memory of one day, or of a cluster, from its entries in time order. `author` is whose diary it is.

    Raises NoMemory when the day has to stay as it is. The model's Unavailable and Misconfigured pass through.
    """
    size = source_chars(entries)
    first, last = entries[0].at.date(), entries[-1].at.date()
    heading = f"{first}: " if first == last else f"{first} to {last}: "
    if size <= SHORT_DAY or not any(entry.content.strip() or entry.thought.strip() for entry in entries):
        whole = (heading + _whole(entries, author)).rstrip()
        if first == last or len(whole) <= settings().compact_max_summary_chars:
            return Memory(whole, "", [], "", 1.0, size)
    room = settings().memory_limit(size) - len(heading)
    if room < 20:
        raise NoMemory("no_compression", "the caps on a memory leave no room after its date")

    evidence = Evidence(entries, author)
    summary, summaries = _read(entries, author, room, evidence, ask)
    summary, quotes = _fill(summary, list(lines(entries, author)), room, evidence)
    if not summary:
        raise NoMemory("no_compression", "no part of the summary fits the caps on a memory")
    tags = Counter(tag for part in summaries for tag in part.tags)
    feelings = Counter(part.feeling for part in summaries if part.feeling)
    return Memory(
        content=heading + summary + quotes.text,
        summary=summary,
        tags=[tag for tag, _ in tags.most_common(_MOST_TAGS)],
        feeling=max(feelings, key=feelings.__getitem__, default=""),
        confidence=0.0 if quotes.lost_doses else min(part.confidence for part in summaries),
        source_chars=size,
    )


def _read(entries: Sequence[Entry], author: str, room: int, evidence: Evidence, ask: Ask) -> tuple[str, list[Summary]]:
    """The summary of the whole day, and the reply to each of its parts."""
    text, headings = parts.transcript(entries)
    request = _request(author, room // 2, text)
    window, total = _window(request), budget.tokens(text)
    pieces = [text]
    if total > window:
        # A part's summary is shorter than a whole day's, which leaves more of the window for the part itself.
        request = _request(author, int(room * _LONG_DAY_SHARE) // -(-total // window), text)
        pieces = parts.split(text, headings, total, _window(request))
    summaries = [summarise(piece, request, evidence, ask) for piece in pieces]
    if sum(map(len, {part.text for part in summaries})) >= evidence.size:
        raise NoMemory("no_compression", "the summaries of its parts are no shorter than the day")
    if len(pieces) == 1:
        return summaries[0].text, summaries
    gist = _gist(summaries, _request(author, min(_GIST, room // 2), text), evidence, ask)
    return _joined(gist, summaries, room), summaries


def _window(request: Request) -> int:
    """The tokens of diary that one call can hold."""
    # The retry's prompt must fit too, and the words that it names may be in a script that costs more tokens.
    fixed = request.system + CORRECTION, "字" * (LONGEST_FAULT // 4) + "x" * LONGEST_FAULT
    window = budget.room(*fixed, reply_tokens=request.max_tokens)
    if window < 64:
        raise Misconfigured("GRILLO_CORTEX_CONTEXT_TOKENS: leaves no room for a diary day beside the prompt")
    return window


def _fill(summary: str, said: list[Line], room: int, evidence: Evidence) -> tuple[str, Quotes]:
    """The summary and the quotes. A summary loses its end only to fit, or to let in names and numbers that it lacks."""
    filled: dict[str, Quotes] = {}

    def fill(option: str) -> None:
        if option and option not in filled and len(option) <= room:
            filled[option] = quote(said, option, room - len(option), evidence.language, evidence.author)

    fill(summary)
    if len(summary) > room * 3 // 4:
        fill(prose.shorten(summary, room * 3 // 5, room))
    if all(quotes.lost_doses for quotes in filled.values()):
        fill(prose.shorten(summary, room // 4, room))
    return min(filled.items(), key=lambda pair: (pair[1].lost_doses, pair[1].lost), default=("", Quotes("", 0, 0)))


def _whole(entries: Sequence[Entry], author: str) -> str:
    """A short day word for word. In a cluster, each later day starts with its own date."""
    said: list[str] = []
    day = entries[0].at.date()
    for entry in entries:
        thought = entry.thought.strip() and f"{thinking(author)}: {entry.thought.strip()}"
        if text := "\n".join(filter(None, (entry.content.strip(), thought))):
            said.append(text if entry.at.date() == day else f"{entry.at.date()}: {text}")
            day = entry.at.date()
    return "\n".join(said)


def _request(author: str, length: int, text: str) -> Request:
    """Ask for up to `length` characters, as far as a third of the window can hold them in this text's script."""
    sample = text[:2000]
    per_char = 1.2 * budget.tokens(sample) / len(sample)
    most = int((settings().cortex_context_tokens // 3 - _TOKENS_BESIDE_SUMMARY) / per_char)
    length = min(max(length, 60), _LONGEST_ASKED, most * 2 // 3)
    # Models count characters badly. The bound only stops one that loops, so it leaves room to finish a sentence.
    bound = min(length * 3 // 2 + 100, most)
    return Request(author, length, bound, int(bound * per_char) + _TOKENS_BESIDE_SUMMARY)


def _gist(summaries: list[Summary], request: Request, evidence: Evidence, ask: Ask) -> str:
    """An opening for a long day, whose first part is only its morning. Every part was read, so it can do without."""
    share = budget.room(request.system, reply_tokens=request.max_tokens) // len(summaries) - 2
    if share < 10:
        return ""
    text = "\n".join(budget.clip(summary.text, share) for summary in summaries)
    with suppress(NoMemory):
        gist = summarise(text, request, evidence, ask, tries=1)
        return prose.shorten(gist.text, request.length, request.bound) if gist.confidence else ""
    return ""


def _joined(gist: str, summaries: list[Summary], room: int) -> str:
    """The gist, then a paragraph for each part."""
    paragraphs = [prose.shorten(gist, room * 3 // 5, room)]
    seen = {sentence.strip() for sentence in sentences(paragraphs[0])}
    left = int(room * _LONG_DAY_SHARE) - len(paragraphs[0])
    for index, summary in enumerate(summaries):
        fresh = "".join(prose.unsaid(sentences(summary.text), seen)).strip()
        share = left // (len(summaries) - index) - 1
        if not any(paragraphs):
            share = max(share, min(_GIST, room // 2))
        paragraph = prose.shorten(fresh, share, min(share * 3 // 2, max(left - 1, share))) if share >= 10 else ""
        if paragraph:
            paragraphs.append(paragraph)
            seen.update(sentence.strip() for sentence in sentences(paragraph))
            left -= len(paragraph) + 1
    return "\n".join(filter(None, paragraphs))
