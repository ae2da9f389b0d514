"""Ask the model for a summary, and let through only one that the day bears out."""

from collections.abc import Mapping
from importlib.resources import files
from typing import NamedTuple, Protocol

from grillo_tasks.cortex.errors import Declined, Unusable
from grillo_tasks.cortex.replies import Confidence, Flag, R, Reply, Tags, Text
from grillo_tasks.memory.summaries import checks, prose
from grillo_tasks.memory.summaries.day import NoMemory
from grillo_tasks.memory.summaries.evidence import Evidence

PROMPT = files(__package__).joinpath("prompt.txt").read_text(encoding="utf-8").strip()
CORRECTION = "\nYour last summary was refused: {fault}. Write it again, from the diary's own words."
_FEELING_CHARS = 40


class Ask(Protocol):
    """One model call."""

    def __call__(
        self,
        system: str,
        user: str,
        reply: type[R],
        *,
        max_tokens: int,
        temperature: float,
        max_chars: Mapping[str, int] = ...,
    ) -> R: ...


class DayReply(Reply):
    summary: Text = ""
    tags: Tags = []  # noqa: RUF012 - pydantic copies defaults.
    feeling: Text = ""
    confidence: Confidence = 0.0
    declined: Flag = False


class Request(NamedTuple):
    """What to ask for: about `length` characters, and never more than `bound`."""

    author: str
    length: int
    bound: int
    max_tokens: int

    @property
    def system(self) -> str:
        return PROMPT.format(author=self.author, length=self.length)


class Summary(NamedTuple):
    text: str
    tags: list[str]
    feeling: str
    confidence: float


def summarise(text: str, request: Request, evidence: Evidence, ask: Ask, *, tries: int = 2) -> Summary:
    """A checked summary of a day or of one part. A refused one is asked for again, with the reason."""
    correction = ""
    while True:
        reply = _reply(request.system + correction, text, request, ask)
        if len(reply.summary) >= evidence.size:
            raise NoMemory("no_compression", "the summary is no shorter than the day")
        summary = prose.tidy(reply.summary)
        try:
            sound = checks.check(summary, PROMPT + CORRECTION, evidence, evidence.part(text))
        except NoMemory as refusal:
            if not (tries := tries - 1):
                raise
            correction = CORRECTION.format(fault=refusal.detail)
        else:
            return Summary(
                summary,
                [tag for tag in reply.tags if checks.is_tag(tag, evidence)],
                reply.feeling if checks.is_feeling(reply.feeling, evidence) else "",
                reply.confidence if sound else 0.0,
            )


def _reply(system: str, text: str, request: Request, ask: Ask) -> DayReply:
    bounds = {"summary": request.bound, "feeling": _FEELING_CHARS}
    try:
        reply = ask(system, text, DayReply, max_tokens=request.max_tokens, temperature=0, max_chars=bounds)
    except Declined as error:
        raise NoMemory("declined", str(error)) from None
    except Unusable as error:
        raise NoMemory("unparseable", str(error)) from None
    if reply.declined:
        raise NoMemory("declined", "the model would not summarise this day")
    return reply
