"""The two calls: summarise a text, and check the summary's sentences against it."""

from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field
from rapidfuzz import fuzz

from grillo_tasks.cortex import budget, prompts
from grillo_tasks.cortex.client import Ask
from grillo_tasks.cortex.errors import Declined, Unusable
from grillo_tasks.cortex.replies import Confidence, Flag, Reply, Tags, Text
from grillo_tasks.memory.summaries import checks
from grillo_tasks.memory.summaries.day import NoMemory
from grillo_tasks.memory.summaries.evidence import Evidence
from grillo_tasks.text.clean import clean
from grillo_tasks.text.sentences import sentences
from grillo_tasks.text.words import fold, words_or_characters

TOKENS_BESIDE_SUMMARY = 160
"""What a reply may spend on its other keys, and on JSON itself."""
_FEELING_CHARS = 40
_SHORTEST_COPY = 12
_SAME_SENTENCE = 85
"""How alike a copy must be to its sentence, from 0 to 100."""


class DayReply(Reply):
    summary: Text = ""
    tags: Tags = []  # noqa: RUF012 - pydantic copies defaults.
    feeling: Text = ""
    confidence: Confidence = 0.0
    declined: Flag = False


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [str(value or "")]


class CheckReply(Reply):
    unsupported: Annotated[
        list[Annotated[Text, Field(json_schema_extra={"maxLength": 300})]],
        BeforeValidator(_listed),
        Field(json_schema_extra={"maxItems": 40}),
    ]


class Request(NamedTuple):
    """What to ask for: about `length` characters, and never more than `bound`, which take up to `tokens`."""

    author: str
    length: int
    bound: int
    tokens: int

    def system(self, fault: str = "") -> str:
        return prompts.render("summary", author=self.author, length=self.length, fault=fault)


def summarise(text: str, request: Request, day: Evidence, ask: Ask, fault: str = "") -> DayReply:
    """The model's reply, with its summary as one paragraph. What is no summary is asked for once more."""
    try:
        reply = ask(
            request.system(fault),
            text,
            DayReply,
            max_tokens=request.tokens + TOKENS_BESIDE_SUMMARY,
            temperature=0,
            max_chars={"summary": request.bound, "feeling": _FEELING_CHARS},
        )
    except Declined as error:
        raise NoMemory("declined", str(error)) from None
    except Unusable as error:
        raise NoMemory("unparseable", str(error)) from None
    if reply.declined:
        raise NoMemory("declined", "the model would not summarise this day")
    if len(reply.summary) >= day.size:
        raise NoMemory("no_compression", "the summary is no shorter than the day")
    paragraph = " ".join(clean(reply.summary, request.author).split())
    each_once = {sentence.strip(): sentence for sentence in sentences(paragraph + " ")}
    summary = "".join(each_once.values()).strip()
    try:
        checks.refuse_unless_a_summary(summary, day)
    except NoMemory as refusal:
        if fault:
            raise
        return summarise(text, request, day, ask, refusal.detail)
    return reply.model_copy(update={"summary": summary})


def unsupported(said: list[str], source: str, author: str, ask: Ask) -> set[str]:
    """The sentences that the model does not find in their source. An answer that makes no sense vouches for none."""
    listed = "\n".join(sentence.strip() for sentence in said)
    system, user = prompts.render("summary_check", author=author), f"Source:\n{source}\n\nSummary:\n{listed}"
    try:
        reply = ask(system, user, CheckReply, max_tokens=budget.tokens(listed) + 4 * len(said) + 64, temperature=0)
    except Declined, Unusable:
        return set(said)
    found: set[str] = set()
    for copy in map(_bare, (copy for item in reply.unsupported for copy in sentences(item))):
        if copy not in ("", "none", "n a"):
            # A copy may be a part of its sentence, or have a remark added. A word or two could be from anywhere.
            scorer = fuzz.partial_ratio if len(copy) >= _SHORTEST_COPY else fuzz.ratio
            scores = {sentence: scorer(copy, _bare(sentence)) for sentence in said}
            best = max(scores.values())
            found.update(sentence for sentence in said if best < _SAME_SENTENCE or scores[sentence] == best)
    return found


def _bare(sentence: str) -> str:
    return " ".join(words_or_characters(fold(sentence)))
