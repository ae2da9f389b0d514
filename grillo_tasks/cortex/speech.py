"""What of a model's message may reach a chat."""

import re
from collections.abc import Collection

from grillo_tasks.cortex.errors import Unusable
from grillo_tasks.cortex.replies import Reply, Text, read
from grillo_tasks.cortex.thinking import THINKING, without_thinking

_AGE = r"\[(?:just now|\d+ ?[a-z]{1,7} ago)(?:, [^\]\n]{1,30})?\]"
_MARK = re.compile(rf"(?:[-*>] )?{_AGE}[ \t]*", re.IGNORECASE)
_ANY_SPEAKER = re.compile(r"[^:\n]{1,64}:\s")
_YOU = re.compile(r"[^:\n]{0,64}\(you\)\**:", re.IGNORECASE)
_TEMPLATE_TOKEN = re.compile(r"<\|[a-z_]{2,24}\|>|<(?:start|end)_of_turn>|\[/?INST\]")
_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)
_FENCED = re.compile(r"```(?:json|text)?[ \t]*\n?((?:(?!```).)*)```", re.DOTALL | re.IGNORECASE)
_JSON = re.compile(r"""\{\s*(?:["'][^"'\n]{1,64}["']\s*:|\}$|message\s*:)|\[\s*(?:\{\s*["']|"[^"]*"\s*[,\]]|\]$)""")
_OUR_JSON = re.compile(r"""["'](?:message|leave_alone)["']\s*:\s*(?:["'\[{]|true|false|null)""", re.IGNORECASE)
_DEBRIS = re.compile(r"""["”]\s*\}\s*$""")
_SLOT = r"(?:(?:your|the|my|insert) )*(?:message|text|reply|response|answer|string|name)(?: text)?(?: goes)?(?: here)?"
_PLACEHOLDER = re.compile(
    rf"[\s.…_*`\"'{{}}\[\]\u200b-\u200f\u2060\ufeff-]*|[<\[{{(]+(?:{_SLOT}|\.\.\.|…|empty|no message|silence)[>\]}})]+"
    rf"|(?:your )?message(?: here)?|string|null|undefined|n/a|<[a-z][a-z _-]{{2,60}}>",
    re.IGNORECASE,
)
_QUOTES = {'"': '"', "'": "'", "“": "”", "„": "“", "‘": "’", "«": "»", "「": "」"}
_ROLES = ("self", "assistant", "message", "reply", "response")
_MID_SENTENCE = re.compile(r"""[\w,] ["'“(]?$""")
_LAYERS = 8


class _Nested(Reply):
    message: Text


def spoken(message: str, *, speakers: Collection[str], labels: Collection[str]) -> str:
    """The message less the model's wrapping, or "" when nothing clean is left.

    `speakers` are the names in the prompt, the persona's included. `labels` are its headings and instruction lines.
    """
    names = "|".join(re.escape(name.strip()) for name in (*speakers, *_ROLES) if name.strip())
    speaker = re.compile(
        rf"[*_\[<@]{{0,2}}(?:{names})(?: \(you\))?[*_\]>]{{0,2}} ?(?::(?![/)(]|\w+:|[DP3]\b)|：)(?:\*\*|__)?", re.I
    )
    echoes = {bare for label in labels for line in label.splitlines() if (bare := _bare(line))}
    text = message.strip()
    for _ in range(_LAYERS):
        peeled = _peel(text, speaker, echoes).strip()
        if peeled == text:
            return "" if _unclean(text, echoes) else text
        text = peeled
    return ""


def _peel(text: str, speaker: re.Pattern[str], echoes: set[str]) -> str:
    """The text less its outermost wrapping."""
    prose = _CODE.sub(" ", text).strip()
    if without_thinking(prose) != prose:
        return "" if _mentions_a_tag(prose) else without_thinking(text)
    fenced = _FENCED.fullmatch(text)
    if _JSON.match(fenced[1].lstrip() if fenced else text) or _OUR_JSON.search(prose):
        try:
            return read(text, _Nested).message
        except Unusable:
            return ""
    if token := _TEMPLATE_TOKEN.search(prose):
        before, _, after = text.partition(token[0])
        return before or after.removeprefix("assistant")
    inner = text[1:-1]
    if len(text) > 1 and _QUOTES.get(text[0]) == text[-1] and text[-1] not in re.sub(r"\b['’]\b", "", inner):
        return inner
    if tagged := re.fullmatch(r"<(message|reply|response|answer)>(.*)</\1>", text, re.DOTALL):
        return tagged[2]
    return _own_lines(text, speaker, echoes)


def _mentions_a_tag(prose: str) -> bool:
    """Whether a think tag stands inside a sentence: to cut there sends half a message, and not to may send thoughts."""
    edges = (tag.start() for index, tag in enumerate(THINKING.finditer(prose)) if tag["opens"] or not index)
    return any(_MID_SENTENCE.search(prose, max(at - 3, 0), at) for at in edges)


def _own_lines(text: str, speaker: re.Pattern[str], echoes: set[str]) -> str:
    """The message without the prompt that the model copied before it, or the turns that it made up after it."""
    kept: list[str] = []
    in_code = in_list = copying = False
    for line in text.split("\n"):
        mark = _MARK.match(line.lstrip())
        if in_code or not line.strip():
            kept += [line] if kept else []
        elif kept and (mark or _bare(line) in echoes or _YOU.match(line) or (speaker.match(line) and not in_list)):
            break
        elif mark:
            rest = line.lstrip()[mark.end() :]
            prefix = _ANY_SPEAKER.match(rest)
            if not prefix or line == text or ("just now" in mark[0] and _YOU.match(rest)):
                kept.append(rest[prefix.end() :] if prefix else rest)
        elif _bare(line) in echoes:
            copying = True
        elif kept or not (copying and line.startswith(("- ", "* "))):
            kept.append(line)
            in_list |= line.rstrip().endswith(":") and not speaker.match(line)  # As in "Scores:", then "Ada: 3".
        in_code ^= line.count("```") % 2 == 1
    text = "\n".join(kept).strip()
    if prefix := speaker.match(text) or _YOU.match(text):
        return text[prefix.end() :]
    heading, colon, rest = text.partition(":")
    return rest if colon and _bare(heading) in echoes else text


def _unclean(text: str, echoes: set[str]) -> bool:
    prose = _CODE.sub(" ", text)
    bare = _bare(prose)
    return bool(
        _PLACEHOLDER.fullmatch(text)
        or text.startswith(("{", "}", "]", ","))  # Scraps of JSON or of a template.
        or re.search(_AGE, prose)
        or '"message"' in prose
        or (_DEBRIS.search(prose) and "{" not in prose)
        # JSON inside a sentence is being talked about. At the end, it is the model's own.
        or (prose.rstrip().endswith(("}", "}]")) and re.search(r'\{\s*"\w+"\s*:', prose))
        # A short heading can be ordinary words. An instruction of five words or more cannot.
        or any(echo in bare for echo in echoes if echo.count(" ") >= 4)
    )


def _bare(line: str) -> str:
    return " ".join(re.findall(r"\w+", line.casefold()))
