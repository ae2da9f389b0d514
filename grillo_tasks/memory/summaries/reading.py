"""Have the model read a day, in parts if it is long, and keep the sentences that pass both checks."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from grillo_tasks.cortex import budget, prompts
from grillo_tasks.cortex.client import Ask
from grillo_tasks.cortex.errors import Misconfigured
from grillo_tasks.memory.summaries import calls, checks, parts
from grillo_tasks.memory.summaries.calls import TOKENS_BESIDE_SUMMARY, DayReply, Request
from grillo_tasks.memory.summaries.clauses import shorten
from grillo_tasks.memory.summaries.day import Entry, NoMemory
from grillo_tasks.memory.summaries.evidence import Evidence
from grillo_tasks.settings import settings
from grillo_tasks.text.sentences import sentences
from grillo_tasks.text.words import words

_LONGEST_ASKED = 900
_GIST_CHARS = 300
_LONG_DAY_SHARE = 0.3
"""Of a long day's room, what its summaries get. Its cap is tighter, and quotes hold more facts for their length."""


class Reading(NamedTuple):
    summary: str
    dropped: str
    """The sentences that failed a check."""
    replies: list[DayReply]
    confidence: float


def read_day(entries: Sequence[Entry], room: int, day: Evidence, ask: Ask) -> Reading:
    """A summary of at most `room` characters. A long day's is a gist, then a paragraph for each part."""
    text, headings = parts.transcript(entries)
    request, total = _request(day.author, room // 2, text), budget.tokens(text)
    if total <= (window := _window(request)):
        return _read(text, request, room, day, ask)
    # A part's summary is shorter than a whole day's, which leaves more of the window for the part itself.
    share = int(room * _LONG_DAY_SHARE)
    request = _request(day.author, share // -(-total // window), text)
    pieces = parts.split(text, headings, total, _window(request))
    readings = [_read(piece, request, max(share // len(pieces), request.length), day, ask) for piece in pieces]
    summaries = list(dict.fromkeys(reading.summary for reading in readings if reading.summary))
    gist = _gist(summaries, _request(day.author, min(_GIST_CHARS, room // 4), text), day, ask)
    return Reading(
        shorten("\n".join(dict.fromkeys(filter(None, [gist, *summaries]))), room * 3 // 5, room),
        " ".join(reading.dropped for reading in readings).strip(),
        [reply for reading in readings for reply in reading.replies],
        min(reading.confidence for reading in readings),
    )


def _read(text: str, request: Request, room: int, day: Evidence, ask: Ask) -> Reading:
    reply = calls.summarise(text, request, day, ask)
    # Where no schema binds the model, its summary may be longer than the check has room for.
    length = min(room, len(budget.clip(reply.summary, request.tokens)))
    said = sentences(shorten(reply.summary, length, length))
    off_topic = checks.is_off_topic(reply.summary, day)
    kept = _without(said, {sentence for sentence in said if off_topic or checks.invents(sentence, day)}, day)
    # A model that invents in every sentence has no say in whether the day may be replaced.
    confidence = reply.confidence if kept else 0.0
    if kept and settings().compact_check:
        kept = _without(kept, calls.unsupported(kept, text, day.author, ask), day)
    dropped = "".join(sentence for sentence in said if sentence not in kept)
    return Reading("".join(kept).strip(), dropped, [reply], confidence)


def _without(said: list[str], false: set[str], day: Evidence) -> list[str]:
    """The sentences less the false ones, and less any whose "she" would then seem to mean somebody else."""
    if not false:
        return said
    kept: list[str] = []
    meant = seemingly_meant = None
    for sentence in said:
        written = words(sentence)
        points_back = day.vocabulary.points_back(written)
        first_name = day.vocabulary.first_name(written)
        if not points_back and first_name is not None:
            meant = written[first_name]
        if sentence not in false and not (points_back and meant != seemingly_meant):
            kept.append(sentence)
            seemingly_meant = seemingly_meant if first_name is None else meant
    return kept


def _gist(summaries: list[str], request: Request, day: Evidence, ask: Ask) -> str:
    """An opening for a long day, whose first part is only its morning. Every part was read, so it can do without."""
    if len(summaries) > 1 and (share := _window(request) // len(summaries) - 2) >= 10:
        text = "\n".join(budget.clip(summary, share) for summary in summaries)
        with suppress(NoMemory):
            return _read(text, request, request.length, day, ask).summary
    return ""


def _request(author: str, length: int, text: str) -> Request:
    """Ask for up to `length` characters, as far as a sixth of the window can hold them in this text's script."""
    sample = text[:600]
    per_char = 1.1 * budget.tokens(sample) / len(sample)
    most = int(settings().cortex_context_tokens // 6 / per_char)
    length = min(max(length, 60), _LONGEST_ASKED, most * 2 // 3)
    # Models count characters badly. The bound only stops one that loops, so it leaves room to finish a sentence.
    bound = min(length * 3 // 2 + 100, most)
    return Request(author, length, bound, int(bound * per_char))


def _window(request: Request) -> int:
    """The tokens of diary that both calls can hold. The check gets the summary too, and may copy all of it."""
    window = budget.room(request.system("x " * 20), reply_tokens=request.tokens + TOKENS_BESIDE_SUMMARY)
    if settings().compact_check:
        system = prompts.render("summary_check", author=request.author)
        window = min(window, budget.room(system, reply_tokens=2 * request.tokens + TOKENS_BESIDE_SUMMARY))
    if window < 64:
        raise Misconfigured("GRILLO_CORTEX_CONTEXT_TOKENS: leaves no room for a diary day beside the prompt")
    return window
