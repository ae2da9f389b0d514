"""A chat as the user and assistant turns of a writing call."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from grillo_tasks.cortex import budget
from grillo_tasks.text.clean import without_blobs, without_template_tokens

GAP = "…"
"""Stands for what is not shown: the end of a long line, or a person's turn where a server needs one."""

_TURN_TOKENS = 6
"""What a chat template adds around each turn."""
_NAME_CHARS = 64


class Turn(NamedTuple):
    own: bool
    text: str
    speaker: str = ""
    """Given in a group, where the model must tell people apart."""


def plain_name(name: str) -> str:
    """A person chooses their own name, so it must not be able to open a line or close its label."""
    return " ".join(without_template_tokens(name).replace(":", " ").replace("：", " ").split())[:_NAME_CHARS]


def alternating(turns: Sequence[Turn], room: int) -> list[tuple[str, str]]:
    """The role and text of the newest turns that fit in so many tokens.

    Roles alternate, and the first and last are the user's: many chat templates refuse anything else.
    """
    merged = [
        ("assistant" if own else "user", "\n".join(turn.text for turn in run))
        for own, run in groupby(_newest(turns, room - 2 * _TURN_TOKENS), key=lambda turn: turn.own)
    ]
    if not merged or merged[0][0] != "user":
        merged.insert(0, ("user", GAP))
    if merged[-1][0] != "user":
        merged.append(("user", GAP))
    return merged


def _newest(turns: Sequence[Turn], room: int) -> list[Turn]:
    """No one line takes all the room, so a pasted document cannot push out the question about it."""
    shown: list[Turn] = []
    for turn in reversed(turns):
        if not (whole := _labelled(turn)):
            continue
        text = budget.clip(whole, room // 2 if shown else room * 3 // 4)
        if text != whole:
            if shown and room < 100:
                break
            # A question is as often at the end of a long line as at its start.
            tail = budget.clip(whole[::-1], budget.tokens(text) // 4)[::-1]
            text = f"{text[: len(text) - len(tail)]} {GAP} {tail}"
        shown.append(Turn(turn.own, text))
        room -= budget.tokens(text) + _TURN_TOKENS
    return shown[::-1]


def _labelled(turn: Turn) -> str:
    text = without_template_tokens(without_blobs(turn.text)).strip()
    if not text or not turn.speaker:
        return text
    # Indented, a person's own line breaks cannot pass for someone else's line.
    return f"{plain_name(turn.speaker)}: " + "\n  ".join(text.splitlines())
