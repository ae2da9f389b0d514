"""How much text fits the model's window, without knowing its tokenizer.

Some servers silently cut a prompt that is too long, so the estimate errs high. It follows small English vocabularies,
which spend the most tokens on everything else.
"""

import re
from bisect import bisect_right
from functools import cache
from itertools import filterfalse
from string import ascii_lowercase

from grillo_tasks.settings import settings

TEMPLATE_TOKENS = 96
"""Role marks, and the lines that some chat templates add of their own."""

_UNIT = 20
"""Costs are in twentieths of a token."""

_SCRIPTS = {
    0x80: 0,  # A character is charged at its first UTF-8 byte, which tells the script.
    0xC2: 40,  # Accented Latin
    0xCE: 32,  # Greek
    0xD0: 30,  # Cyrillic
    0xD2: 44,  # Rarer Cyrillic, Armenian, Hebrew
    0xD8: 30,  # Arabic
    0xDA: 42,
    0xE0: 62,  # Indic scripts, Thai, Georgian, symbols
    0xE3: 36,  # Kana
    0xE4: 58,  # Chinese
    0xEA: 62,  # Hangul
    0xF0: 82,  # Emoji
}
_COMMON_WORD, _OTHER_WORD, _LETTER, _CAPITAL = 21, 10, 9, 10


def _byte_cost(byte: int) -> int:
    if byte < 0x80:
        return 0 if chr(byte).isalpha() or byte == 0x20 else _UNIT
    return _SCRIPTS[max(first for first in _SCRIPTS if first <= byte)]


_COSTS = bytes(map(_byte_cost, range(256)))
_DIGITS = bytes.maketrans(b"123456789", b"000000000")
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
    letters = b"".join(rare)
    cost = sum(data.translate(_COSTS).translate(None, b"\0"))
    cost += _COMMON_WORD * (len(words) - len(rare)) + _OTHER_WORD * len(rare) + _LETTER * len(letters)
    cost += _CAPITAL * len(letters.translate(None, ascii_lowercase.encode()))
    # A space joins the word after it, but not a digit or another space.
    cost += _UNIT * (data.translate(_DIGITS).count(b" 0") + data.count(b"  "))
    return -(-cost // _UNIT)


def room(*fixed: str, reply_tokens: int, window: int | None = None) -> int:
    """The tokens left in the window after these texts, the reply and the chat template. Never below zero."""
    window = window or settings().cortex_context_tokens
    return max(window - TEMPLATE_TOKENS - reply_tokens - sum(map(_tokens, fixed)), 0)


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
