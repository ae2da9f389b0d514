"""A day's text, cleaned, and cut into lines that each know who said them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from grillo_tasks.memory.summaries.day import Entry
from grillo_tasks.text.clean import REMOVED, clean

PERSON = "User"
"""The credit for a message whose row does not say who wrote it."""

_SPEAKER = re.compile(r"([^\s:“”\"][^:“”\"]{0,63})(?:: +|:$)")
_MESSAGE_START = re.compile(r"\n(?!  )")
_FRAGMENT_BREAK = re.compile(r"^\s*---\s*$", re.MULTILINE)
_BLANK = re.compile(rf"(?:[\s\u200b-\u200f\u2060\ufeff]|{re.escape(REMOVED)}\.?)*+")


class Voice(NamedTuple):
    """Whose words these are, and of which day. The diary's own prose has no speaker."""

    day: date
    speaker: str


class Line(NamedTuple):
    voice: Voice
    text: str


def cleaned(entry: Entry, author: str) -> Entry:
    """All that a model or a memory may see of an entry. People's messages join its content, as lines of a chat."""
    messages = filter(None, map(str.strip, _FRAGMENT_BREAK.split(entry.user_message)))
    said = [f"{PERSON}: " + "\n  ".join(message.splitlines()) for message in messages]
    content, thought = (clean(text, author) for text in ("\n".join([entry.content, *said]), entry.thought))
    return Entry(entry.at, _without_empty_messages(content), _without_empty_messages(thought))


def _without_empty_messages(text: str) -> str:
    messages = [(message, *split_speaker(message)) for message in _MESSAGE_START.split(text)]
    turns = Counter(speaker for _, speaker, _ in messages)
    # A label that comes once, with no space after its colon, is a heading.
    kept = (
        message
        for message, speaker, said in messages
        if not _BLANK.fullmatch(said) or (message.endswith(":") and turns[speaker] == 1 < len(messages))
    )
    return "\n".join(kept).strip()


def thought_credit(author: str) -> str:
    """The credit for a private thought, which nobody said."""
    return f"{author} (thought)"


def lines(entries: Sequence[Entry], author: str) -> Iterator[Line]:
    """Each line that holds text, less its speaker's name."""
    for entry in entries:
        day, speaker = entry.at.date(), ""
        for line in entry.content.split("\n"):
            # An indented line goes on with the message above, even if it looks like somebody else's.
            if not line.startswith("  "):
                speaker, line = split_speaker(line)
            if line.strip("- \t\r"):
                yield Line(Voice(day, speaker), line.strip())
        for line in entry.thought.split("\n"):
            if line.strip("- \t\r"):
                yield Line(Voice(day, thought_credit(author)), line.strip())


def split_speaker(line: str) -> tuple[str, str]:
    """The speaker of a `Speaker: text` line, or none, and the text."""
    label = _SPEAKER.match(line)
    if label and label[1].count(" ") <= 4:
        name = label[1].split()
        # "Went to the shop: it was shut" is prose.
        if len(name) <= 2 or sum(word.islower() for word in name) <= len(name) // 2:
            return label[1], line[label.end() :]
    return "", line
