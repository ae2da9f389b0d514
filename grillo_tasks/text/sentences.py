"""Where sentences end, in any script."""

import re

import regex

QUESTION = regex.compile("[?？؟]")

_BREAKING_SPACE = r"[^\S\xa0\u2007\u202f]"
SENTENCE_END = regex.compile(
    rf"""[\p{{Sentence_Terminal}}…](?:(?<=[。！？])[。！？\p{{Pe}}\p{{Pf}}]*+\s*|["'«“*_\p{{Pe}}\p{{Pf}}]{{0,4}}+"""
    rf"(?:(?:\s?[―—]){{1,9}}\s*|{_BREAKING_SPACE}+|\Z))"
)
"""A mark that can end a sentence, with its closing quotes and the space after it. "Dr. " matches too."""
_SHORT_FORM = re.compile(
    r"(?<![\w'’])(?:[^\W\dIk]|[A-Z][b-df-hj-np-tv-xz]{1,3}|Prof|Capt|Col|Gen|Rev|Mme|Sig|Sra|Dott|[dm]r|mrs|vs"
    r"|(?:am|zum|vom|im|de[mnr]) \d\d?)$"
)
_TITLE = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof)\.\s*$")


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each sentence. The spans cover the text, so each keeps the space that follows it."""
    spans, start = [], 0
    for stop in SENTENCE_END.finditer(text):
        at, end = stop.span()
        if end < len(text) and not (stop[0] == ". " and _goes_on(text, start, at)):
            spans.append((start, end))
            start = end
    return [*spans, (start, len(text))] if text else []


def sentences(text: str) -> list[str]:
    """The sentences of a text, which give the text again when joined. A line break alone ends none."""
    return [text[start:end] for start, end in sentence_spans(text)]


def whole_sentences(text: str) -> str:
    """A text that was cut off, less its unfinished last sentence. Here a line break also finishes one."""
    head, newline, line = text.rpartition("\n")
    *finished, last = sentences(line) or [""]
    if any(stop.end() == len(last) for stop in SENTENCE_END.finditer(last)) and not _TITLE.search(last[-8:]):
        finished.append(last)
    return (head + newline + "".join(finished)).rstrip()


def _goes_on(text: str, start: int, stop: int) -> bool:
    """Whether a full stop only ends a short form or a list's number, as in "Dr. Rao", "approx. ten" or "2. Pack"."""
    # Somebody who starts a line in lower case starts sentences so too.
    if text[stop + 2].islower() and not text[0].islower():
        return True
    return bool(_SHORT_FORM.search(text, max(stop - 7, 0), stop)) or (stop - start < 3 and text[start:stop].isdigit())
