"""The reasoning that some models write before their answer, in the same text."""

import re

_THINK = r"think(?:ing)?|thought|reasoning|seed:think"
_OPENS = rf"<(?:{_THINK})>|\[think\]|◁think▷|<\|channel\|?>(?:analysis|thought)"
_CLOSES = rf"</(?:{_THINK})>|\[/think\]|◁/think▷|<\|channel\|>final(?:.{{0,40}}?<\|message\|>)?|<channel\|>"
THINKING = re.compile(f"(?P<opens>{_OPENS})|{_CLOSES}", re.IGNORECASE)


def without_thinking(text: str) -> str:
    """The text less its think blocks. A block with no end runs to the end; one with no start, from the start."""
    kept: list[str] = []
    start, thinking = 0, False
    for tag in THINKING.finditer(text):
        if not thinking and tag["opens"]:
            kept.append(text[start : tag.start()])
        elif not thinking:
            kept.clear()
        start, thinking = tag.end(), bool(tag["opens"])
    return "".join(kept if thinking else [*kept, text[start:]]).strip()
