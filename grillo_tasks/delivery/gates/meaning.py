"""How close two lines are in meaning, by the embedding model."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import regex

from grillo_tasks.settings import GrilloError, settings
from grillo_tasks.text import embeddings
from grillo_tasks.text.sentences import QUESTION
from grillo_tasks.text.words import fold, is_unspaced, words_or_characters

REPOSITORY = embeddings.REPOSITORY
MAX_CHARS = 1500
"""A longer line, or one of more tokens than the model reads, is left to the wording stage."""
SHORT = 12
"""Tokens. In a line this short, each word that is put another way costs much of the cosine."""
FEW_STEMS, SHARED = 6, 0.25

Embed = Callable[[Sequence[str]], Sequence[bytes]]
"""Gives each text's vector. A caller that has a store passes one that remembers them there."""

_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}\p{Variation_Selector}]")
_remembered = lru_cache(maxsize=2048)(embeddings.embed)


def load() -> None:
    """Have the model ready, downloading it if it is not in Hugging Face's cache. Does nothing when the stage is off."""
    if settings().dup_meaning_threshold is None:
        return
    try:
        embeddings.load()
    except GrilloError as error:
        advice = "let this machine reach Hugging Face once, or set GRILLO_DUP_MEANING_THRESHOLD=off"
        raise GrilloError(f"{error}. It finds repeats by meaning: {advice}") from None


def in_process(texts: Sequence[str]) -> list[bytes]:
    return [_remembered(text) for text in texts]


def similarity(text: str, lines: Sequence[str], embed: Embed = in_process) -> list[float | None]:
    """How close each line is to the text, up to 1. None where the model is not asked, or cannot read one of the two."""
    asked = [line for line in lines if max(len(text), len(line)) <= MAX_CHARS and not _far_apart(text, line)]
    if not asked or not _fits(text):
        return [None] * len(lines)
    asked = list(filter(_fits, asked))
    vector, *others = embed([_without_emoji(one) for one in (text, *asked)])
    scores = {
        line: cosine + (1 - cosine) / 4 if _scored_low(text, line) else cosine
        for line, other, cosine in zip(asked, others, embeddings.cosines(vector, others), strict=True)
        if embeddings.UNREAD not in (vector, other)
    }
    return [scores.get(line) for line in lines]


def _far_apart(one: str, other: str) -> bool:
    """Longer lines that share few words are hardly ever repeats, and they cost the model the most."""
    ours, theirs = _stems(one), _stems(other)
    fewer = min(len(ours), len(theirs))
    return fewer >= FEW_STEMS and len(ours & theirs) <= SHARED * fewer


@lru_cache(maxsize=64)
def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:4] for word in words_or_characters(fold(text)) if len(word) > 3 or is_unspaced(word))


def _fits(text: str) -> bool:
    return len(text) < embeddings.MAX_TOKENS or embeddings.length(text) <= embeddings.MAX_TOKENS


def _scored_low(one: str, other: str) -> bool:
    """The model underrates two short questions, and two short statements of which one only adds words to the other."""
    questions = QUESTION.search(one) and QUESTION.search(other)
    fewer, more = sorted((_stems(one), _stems(other)), key=len)
    if not (questions or (fewer and fewer <= more)):
        return False
    return all(embeddings.length(_without_emoji(text)) <= SHORT for text in (one, other))


def _without_emoji(text: str) -> str:
    return _EMOJI.sub("", text).strip()
