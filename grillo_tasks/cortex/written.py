"""What of a writing call's text may reach a chat."""

import re
from collections.abc import Collection
from enum import Enum

from grillo_tasks.cortex.errors import Unusable
from grillo_tasks.cortex.replies import MAX_CHARS, Flag, Reply, Text, read, storable
from grillo_tasks.cortex.silence import is_silence
from grillo_tasks.cortex.thinking import THINKING, without_thinking
from grillo_tasks.text.clean.markup import TEMPLATE_TOKEN
from grillo_tasks.text.sentences import sentences
from grillo_tasks.text.words import words


class NoMessage(Enum):
    """Why a text gives nothing to send. Each value says so to the operator."""

    SILENCE = "the model chose to say nothing"
    UNFIT = "the model wrote nothing fit to send"
    ECHO = "the model only handed the person's words back"


_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
_TOOL = r"(?:\w+:|｜\w+｜)?(?:tool[_▁ ]?(?:calls?|use|code)|function(?:[_ ]?calls?|(?=[=>]))|invoke)"
_TOOL_BLOCK = re.compile(rf"<({_TOOL})\b[^<>]*>.*?</\1>", re.DOTALL)
_MARKUP = re.compile(rf"{TEMPLATE_TOKEN.pattern}|</?{_TOOL}(?:[ =][^<>]*)?>")
_HEADER = re.compile(rf"<s>|(?:{TEMPLATE_TOKEN.pattern})(?:assistant|model)\b(?:<\|end_header_id\|>)?")
_JSON = re.compile(
    r"""(?:```json\s*)?(?:\{\s*(?:["'][^"'\n]{1,64}["']\s*:|\}$)|\[\s*(?:\{\s*["']|"[^"]*"\s*[,\]]|\]$))"""
)
_MESSAGE_KEY = re.compile(r"""\{\s*["']message["']\s*:""", re.IGNORECASE)
_ENDS_IN_JSON = re.compile(r"""["']\w+["']\s*:[^\n]{0,2000}\}\]?$""")
_AGE = re.compile(r"\[(?:just now|\d+ [a-z]{1,7} ago)\] *")
_PLACEHOLDER = re.compile(
    r"[\s.…_*`\"'{}\[\]\u200b-\u200f\u2060\ufeff-]*|null|undefined|n/a|\[insert [^\]]*\]|<[a-z][a-z _-]+>"
    r"|\W*(?:your |insert )*message(?: here)?\W*|\[(?:your )?(?:text|reply|response|answer)(?: here)?\]",
    re.IGNORECASE,
)
_QUOTES = {'"': '"', "'": "'", "“": "”", "„": "“", "‘": "’", "«": "»", "「": "」"}
_ROLES = ("self", "user", "assistant", "message", "reply", "response")
_MID_SENTENCE = re.compile(r"""[\w,] ["'“(]?$""")
_LAYERS = 8
_COPIED_WORDS = 6
"""A shorter sentence of a prompt can be anyone's words."""


class _Wrapped(Reply):
    message: Text = ""
    leave_alone: Flag = False


def message_in(text: str, *, speakers: Collection[str], wording: str) -> str | NoMessage:
    """The text less the model's wrapping. `speakers` are the names in the prompt, and `wording` is its fixed text."""
    names = "|".join(re.escape(name.strip()) for name in (*speakers, *_ROLES) if name.strip())
    label = re.compile(rf"[*_\[<@]{{0,2}}(?:{names})[*_\]>]{{0,2}} ?(?::(?![/)(]|\w+:|[DP3]\b)|：)(?:\*\*|__)?", re.I)
    text = storable(text)
    if len(without_thinking(text)) > MAX_CHARS:
        return NoMessage.UNFIT
    for _ in range(_LAYERS):
        if (inner := _unwrapped(text, label).strip()) == text:
            return _fault(text, wording) or text
        text = inner
    return NoMessage.UNFIT


def _unwrapped(text: str, label: re.Pattern[str]) -> str:
    """The text less its outermost wrapping."""
    prose = _prose(text)
    if THINKING.search(prose):
        return "" if _mentions_a_tag(prose) else without_thinking(text)
    if markup := _MARKUP.search(prose):
        # After a message comes a tool call or a made-up turn. Before it, only a whole call or a header is passed over.
        opening = _TOOL_BLOCK.match(text) or _HEADER.match(text)
        return text[opening.end() :] if opening else text[: markup.start()]
    if _JSON.match(text) or _MESSAGE_KEY.search(prose):
        try:
            wrapped = read(text, _Wrapped)
        except Unusable:
            return ""
        return "leave_alone" if wrapped.leave_alone else wrapped.message
    inner = text[1:-1]
    if len(text) > 1 and _QUOTES.get(text[0]) == text[-1] and text[-1] not in re.sub(r"\b['’]\b", "", inner):
        return inner
    if tagged := re.fullmatch(r"<(message|reply|response|answer)>(.*)</\1>", text, re.DOTALL):
        return tagged[2]
    if prefix := label.match(text) or _AGE.match(text):
        return text[prefix.end() :]
    return _before_other_turns(text, label)


def _prose(text: str) -> str:
    """The text with its code blanked out, since anything may stand in code. Every position stays the same."""
    return _CODE.sub(lambda code: "`" * len(code[0]), text)


def _mentions_a_tag(prose: str) -> bool:
    """Whether a think tag stands inside a sentence: to cut there sends half a message, and not to may send thoughts."""
    edges = (tag.start() for index, tag in enumerate(THINKING.finditer(prose)) if tag["opens"] or not index)
    return any(_MID_SENTENCE.search(prose, max(at - 3, 0), at) for at in edges)


def _before_other_turns(text: str, label: re.Pattern[str]) -> str:
    """A model may go on to write the other speakers' lines. After "Scores:", though, "Ada: 3" is part of a list."""
    position = 0
    for line in _prose(text).split("\n"):
        if label.match(line) or _AGE.match(line):
            return text[:position]
        if line.rstrip("* ").endswith((":", "：")):
            break
        position += len(line) + 1
    return text


def _fault(text: str, wording: str) -> NoMessage | None:
    prose = _prose(text)
    bare = " ".join(words(prose.casefold()))
    instructions = (words(sentence) for line in wording.casefold().splitlines() for sentence in sentences(line))
    if any(" ".join(copied) in bare for copied in instructions if len(copied) >= _COPIED_WORDS):
        return NoMessage.UNFIT
    alone = text.strip("`") if _CODE.fullmatch(text) and "\n" not in text else prose
    if _PLACEHOLDER.fullmatch(text) and not is_silence(text.strip("[]")):
        return NoMessage.UNFIT
    if _ENDS_IN_JSON.search(prose[-2100:]) or text[0] in "{}],":
        return NoMessage.UNFIT
    return NoMessage.SILENCE if is_silence(alone) else None
