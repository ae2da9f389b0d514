"""Whether a reply only hands a person's own words back, as they were or reworded."""

from collections.abc import Sequence

import regex

from grillo_tasks.settings import settings
from grillo_tasks.text import embeddings
from grillo_tasks.text.sentences import sentences
from grillo_tasks.text.words import stem, words_or_characters

_SHARED_WORDS = 0.5
"""The share of each text's words that the other must hold, for a question to be the same by its wording."""
_SAME_MEANING = 0.87
"""The cosine from which it is the same by its meaning. A question that asks for a detail stays below."""
_SMALL_TALK_WORDS = 5
"""A line no longer than this, such as "How are you?" or "Good night", is one that people do say back."""
_ANSWER_WORDS = 3

_QUESTION = regex.compile(r"(?:[?？؟]|(?:か|かな|吗|嗎)。?)\W*$")


def hands_back(reply: str, asked: Sequence[str]) -> bool:
    """`asked` are the person's lines that the reply should answer."""
    return any(_repeats(reply, line) for line in {*asked, "\n".join(asked)})


def _repeats(reply: str, line: str) -> bool:
    ours, theirs = _stems(reply), _stems(line)
    if len(ours) < 4:
        return False
    parts = [part for row in reply.splitlines() for part in sentences(row)]
    questions = [index for index, part in enumerate(parts) if _QUESTION.search(part[-20:])]
    if not questions:
        # "Lima is the capital of Peru" answers a question with its own words, so only a copy is refused.
        return len(ours) > _SMALL_TALK_WORDS and _is_copy(ours, line)
    known = set(theirs)
    # With no words in common, even the same meaning is a translation, which they may have asked for.
    on_their_subject = len(known.intersection(_stems(" ".join(parts[index] for index in questions)))) >= 2
    if not on_their_subject or _new_words(" ".join(parts[questions[-1] + 1 :]), known):
        return False
    before = [part for index, part in enumerate(parts) if index not in questions]
    if any(_new_words(part, known) >= _ANSWER_WORDS for part in before):
        return False
    if len(theirs) <= _SMALL_TALK_WORDS and _new_words("".join(before) + reply.rpartition(",")[0], known):
        return False
    shared = len(known.intersection(ours))
    if _is_copy(ours, line) or shared >= _SHARED_WORDS * max(len(known), len(set(ours))):
        return True
    if settings().dup_meaning_threshold is None:
        return False
    return embeddings.cosines(embeddings.embed(reply), [embeddings.embed(line)])[0] >= _SAME_MEANING


def _is_copy(ours: list[str], line: str) -> bool:
    return any(ours == _stems(text) for text in (line, *sentences(line)))


def _new_words(text: str, known: set[str]) -> int:
    return len(set(_stems(text)) - known)


def _stems(text: str) -> list[str]:
    return [stem(word) for word in words_or_characters(text)]
