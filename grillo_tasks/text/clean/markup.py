"""What is in a text for a machine to read: the tokens of a chat template, and encoded data."""

import re

REMOVED = "[removed]"

TEMPLATE_TOKEN = re.compile(
    r"<[|｜][^\s<>]{1,48}>|<\w{1,24}\|>|<(?:start|end)_of_turn>|</?(?:s|bos|eos|tool_call|tool_response)>|<</?SYS>>"
    r"|\[/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS)\]|\[\|\w{1,24}\|\]"
    r"|<(?:extra_id|SPECIAL)_\d{1,3}>|<seed:[be]os>"
)
_ROLE = r"(?:system|developer|user|assistant|model)\b"
# What stands in a forged system turn is an order, so it goes with its tokens.
_SYSTEM_TURN = r"<\|im_start\|>\s?system\b[^<]{0,2000}<\|im_end\|>|<<SYS>>[^<]{0,2000}<</SYS>>"
_TOKEN_AND_ROLE = re.compile(rf"{_SYSTEM_TURN}|(?:{TEMPLATE_TOKEN.pattern})(?:{_ROLE})?")

_DATA_URL = re.compile(r"data:[\w.+/-]{0,80}(?:;[\w=.-]{1,40}){0,4};base64,[\w+/=%-]*+(?:\s++[\w+/=]{40,}+)*+", re.A)
_ENCODED = re.compile(
    r"(?<![\w+/=%-])(?:[\w+/=%-]{200,}+|[\w+/=]{60,}+(?:\s++[\w+/=]{60,}+)++(?:\s++[\w+/]*+=++)?)", re.ASCII
)


def without_template_tokens(text: str) -> str:
    """A space takes each token's place, so that what stood around it cannot join into another."""
    return _TOKEN_AND_ROLE.sub(" ", text) if "<" in text or "[" in text else text


def without_blobs(text: str) -> str:
    """Less `data:` URLs, and long runs of base64 or hexadecimal, whether on one line or wrapped."""
    text = _DATA_URL.sub(REMOVED, text)
    return _ENCODED.sub(REMOVED, text) if max(map(len, text.split()), default=0) >= 60 else text
