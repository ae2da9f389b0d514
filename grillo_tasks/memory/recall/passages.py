"""Cutting documents into the passages that are indexed, and reading one back as it may be shown."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from grillo_tasks.memory.recall.documents import Document
from grillo_tasks.memory.recall.terms import filed_under
from grillo_tasks.text.clean import REMOVED, clean, without_blobs, without_secrets
from grillo_tasks.text.sentences import sentence_spans

MAX_CHARS = 240
_MARGIN = 400
"""Characters on each side of a passage that are read to find a secret or an order in it."""

_TURN = re.compile(r"^(?:([^\s:“”][^:\n“”]{0,47}): )?(.*(?:\n  .*)*)", re.MULTILINE)
_STRETCH = re.compile(rf"[!-~]{{{MAX_CHARS},}}|(\S.{{0,{MAX_CHARS - 1}}}(?!\S)|\S{{1,{MAX_CHARS}}})", re.DOTALL)
"""As much as fits, ending at a space if there is one. A longer run of ASCII is no word, and is passed over."""
_WORDS_OF_A_NAME = 3


class Place(NamedTuple):
    """Where a passage is."""

    document_id: int
    start: int
    length: int


def passages(documents: Sequence[Document]) -> Iterator[tuple[Place, list[str]]]:
    """Each passage with its terms, in order. One that gives away a secret from elsewhere in these is left out."""
    whole = "\n".join(document.text for document in documents)
    public = _public(whole)
    secrets = _tokens(whole) - _tokens(public) if public != whole else set()
    for document in documents:
        more = f"{document.at:%B %Y} {document.tags}"
        for name, start, end in _spans(document.text):
            text = document.text[start:end]
            if secrets and secrets & _tokens(f"{name} {text}"):
                text = _public(text)
                if secrets & _tokens(f"{name} {text}"):
                    continue
            yield Place(document.id, start, end - start), filed_under(f"{name} {text} {more}")


def shown(document: Document, place: Place, bot_name: str) -> tuple[str, str] | None:
    """The passage's speaker, if it has one, and its text on one row. None if nothing of it may be shown."""
    start, end = place.start, place.start + place.length
    before = (document.before + document.text[max(start - _MARGIN, 0) : start])[-_MARGIN:]
    text, after = document.text[start:end], document.text[end : end + _MARGIN].partition("\n")[0]
    if not (cleaned := clean(before + text + after, bot_name)).endswith(text + after):
        # Cleaning keeps the rows. What is left of the margins there is found by cleaning each of them alone.
        rows = "\n".join(cleaned.split("\n")[-1 - text.count("\n") :])
        margin = clean(before, bot_name).rpartition("\n")[2]
        text = rows[Prefix.similarity(rows, margin) :].removesuffix(clean(after, bot_name))
    if not any(map(str.isalnum, text.replace(REMOVED, ""))):
        return None
    return _clean_name(_speaker_at(document.text, start), bot_name), " ".join(text.split())


@lru_cache(maxsize=1000)
def _clean_name(speaker: str, bot_name: str) -> str:
    return clean(speaker, bot_name).strip()


def _spans(text: str) -> Iterator[tuple[str, int, int]]:
    """Each turn's speaker, and as many of its whole sentences as fit in a passage."""
    for turn in _TURN.finditer(text):
        name = _name(turn)
        first, last = turn.start(2) if name else turn.start(), turn.end()
        for start, end in _joined(text, first, last) if last - first > MAX_CHARS else [(first, last)]:
            for stretch in _STRETCH.finditer(text, start, end):
                if stretch[1] and any(map(str.isalnum, stretch[1])):
                    yield name, *stretch.span()


def _joined(text: str, first: int, last: int) -> Iterator[tuple[int, int]]:
    opened = first
    for start, end in sentence_spans(text[first:last]):
        if first + end - opened > MAX_CHARS and first + start > opened:
            yield opened, first + start
            opened = first + start
    yield opened, last


def _speaker_at(text: str, at: int) -> str:
    row = text.rfind("\n", 0, at) + 1
    while row and text.startswith("  ", row):
        row = text.rfind("\n", 0, row - 1) + 1
    turn = _TURN.match(text, row, at)
    return _name(turn) if turn else ""


def _name(turn: re.Match[str]) -> str:
    """In a diary's prose, the words before a colon are seldom a speaker."""
    return turn[1] if turn[1] and turn[1].count(" ") <= _WORDS_OF_A_NAME else ""


def _public(text: str) -> str:
    return without_secrets(without_blobs(text))


def _tokens(text: str) -> set[str]:
    return {token.strip(".,;:!?\"'“”()") for token in text.split()} - {""}
