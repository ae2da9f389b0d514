"""How much text fits the model's window, without knowing its tokenizer.

Some servers silently cut a prompt that is too long, so the estimate errs high. It follows small English vocabularies,
which spend the most tokens on everything else.
"""

import re
from bisect import bisect_right
from functools import cache
from itertools import filterfalse

from grillo_tasks.settings import settings

TEMPLATE_TOKENS = 96
"""Role marks, and the lines that some chat templates add of their own."""

_UNIT = 20
"""Costs are in twentieths of a token."""


def _byte_cost(byte: int) -> int:
    """A character outside ASCII is charged at its first UTF-8 byte, which tells the script."""
    if byte < 0x80:
        return 0 if chr(byte).isalpha() or byte == 0x20 else 20
    firsts = {0xC0: 0, 0xCE: 40, 0xD0: 30, 0xD2: 28, 0xD8: 42, 0xDA: 30, 0xE0: 42, 0xE3: 62, 0xE4: 36, 0xEA: 54}
    return next((cost for below, cost in firsts.items() if byte < below), 62 if byte < 0xF0 else 80)


_COSTS = bytes(map(_byte_cost, range(256)))
_LETTERS = bytes(byte if byte < 0x80 and chr(byte).isalpha() else 0x20 for byte in range(256))


@cache
def _english() -> frozenset[bytes]:
    """Words that are about one token in any vocabulary."""
    from wordfreq import top_n_list

    words = [word.encode() for word in top_n_list("en", 8000, wordlist="small")]
    return frozenset(words + [word.title() for word in words[:2000]])


def tokens(text: str) -> int:
    """At least as many tokens as usual tokenizers make of this text."""
    data = text.encode(errors="replace")
    words = data.translate(_LETTERS).split()
    rare = list(filterfalse(_english().__contains__, words))
    cost = sum(data.translate(_COSTS).translate(None, b"\0")) + 20 * data.count(b"  ")
    cost += 22 * (len(words) - len(rare)) + 10 * len(rare) + 9 * sum(map(len, rare))
    return -(-cost // _UNIT)


def room(*fixed: str, reply_tokens: int) -> int:
    """The tokens left in the window after these texts, the reply and the chat template. Never below zero."""
    return max(settings().cortex_context_tokens - TEMPLATE_TOKENS - reply_tokens - sum(map(_tokens, fixed)), 0)


def clip(text: str, tokens: int) -> str:
    """An opening of the text that fits, ending between words where it can."""
    # No token stands for 32 characters, so a huge text costs no more than the part that might fit.
    head = text[: max(tokens, 0) * 32]
    if head == text and _tokens(text) <= tokens:
        return text
    end = bisect_right(range(1, len(head) + 1), tokens, key=lambda length: _tokens(head[:length]))
    space = max(head.rfind(gap, max(end - 24, 0), end + 1) for gap in " \n")
    return head[:space] if space > 0 and _tokens(head[:space]) <= tokens else head[:end]


def was_cut(prompt: str, counted: int) -> bool:
    """Whether a server that counted so many prompt tokens must have dropped some of the prompt.

    A low count alone proves nothing, since some servers leave cached tokens out. It must also lie where a window ends.
    """
    if counted < 500 or (counted + 8) % 512 > 16:
        return False
    return counted < 0.9 * len(re.findall(r"[\u3040-\ud7ff]{1,3}|[^\W\u3040-\ud7ff]{1,16}", prompt))


_tokens = tokens  # The name is also `clip`'s argument.
