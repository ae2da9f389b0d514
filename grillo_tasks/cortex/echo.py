"""Whether a reply only hands a person's own words back, as they were or reworded."""

from collections.abc import Sequence

import regex

from grillo_tasks.settings import settings
from grillo_tasks.text import embeddings
from grillo_tasks.text.sentences import sentences
from grillo_tasks.text.words import is_unspaced, stem, words_or_characters

_SHARED_WORDS = 0.5
"""The share of each text's words that the other must hold, for a question to be the same by its wording."""
_MOST_WORDS = 0.65
"""The share for a question that is put to the person, and for scripts whose "words" are single characters."""
_SAME_MEANING = 0.855
"""The cosine from which it is the same by its meaning. A question that asks for a detail stays below."""
_NOTHING_NEW = 0.92
"""The cosine needed of a question that is put to the person, since "How about ...?" may well be the answer."""
_SAME_SUBJECT = 0.65
"""The cosine that is enough for a question which the model asks as if it were the person."""
_SMALL_TALK_WORDS = 5
"""A line no longer than this, such as "How are you?" or "Good night", is one that people do say back."""
_ANSWER_WORDS = 3

_QUESTION = regex.compile(r"(?:[?？؟]|(?:か|かな|吗|嗎)。?)\W{0,9}$|^(?i:what|how|why|which|where)\b[^.!:]*$")
_I = regex.compile(r"(?i)\b(?:i|my|ich|mein\w*|mis?|puedo|debo|je|mon|mes|posso|devo|я|мне|мо[йяеи])\b|[我私僕]")
_YOU = regex.compile(r"(?i)\b(?:your?|du|d[ie]\w?[rn]e?|dich|t[ueúi]|vous|ты|тебе|вы|вам)\b|[你您君]")


def hands_back(reply: str, asked: Sequence[str]) -> bool:
    """`asked` are the person's lines that the reply should answer."""
    return any(_repeats(reply, line) for line in {*asked, "\n".join(asked)})


def parrots(message: str, lines: Sequence[str]) -> bool:
    """For a message that nobody asked for. To ask about what a person told is right, but not to ask what they asked."""
    ours = _stems(message)
    asked = [line for line in lines if _QUESTION.search(line)][-3:]
    copied = len(ours) >= _SMALL_TALK_WORDS and any(_is_copy(ours, line) for line in lines)
    return copied or any(_repeats(message, line) for line in asked)


def _repeats(reply: str, line: str) -> bool:
    ours, known = _stems(reply), set(_stems(line))
    if len(ours) < 4:
        return False
    told, question, after = _parts(reply)
    if not question:
        # "Lima is the capital of Peru" answers a question with its own words, so only a copy is refused.
        return len(ours) > _SMALL_TALK_WORDS and _is_copy(ours, line)
    # With no words in common, even the same meaning is a translation, which they may have asked for.
    if len(known.intersection(ours)) < 2 or _new_words(after, known):
        return False
    if len(known) <= _SMALL_TALK_WORDS and _new_words(" ".join([*told, reply.rpartition(",")[0]]), known):
        return False
    if _new_words(" ".join(told), known) >= _ANSWER_WORDS:
        # That is an answer, unless the person told something too, and it is their story in other words.
        they_told = len(_stems(" ".join(_parts(line)[0]))) >= _SMALL_TALK_WORDS
        return they_told and not _YOU.search(" ".join(told)) and _cosine(reply, line) >= _SAME_MEANING
    if told and len(known.intersection(_stems(question))) < 2:
        return False
    to_the_person = _YOU.search(question) and not _I.search(question) and not _YOU.search(line)
    share = _MOST_WORDS if to_the_person or is_unspaced(line) else _SHARED_WORDS
    if _is_copy(ours, line) or len(known.intersection(ours)) >= share * max(len(known), len(set(ours))):
        return True
    as_the_person = _I.search(question) and _I.search(line) and not _YOU.search(question)
    least = _SAME_SUBJECT if as_the_person else _NOTHING_NEW if to_the_person else _SAME_MEANING
    return _cosine(reply, line) >= least


def _parts(text: str) -> tuple[list[str], str, str]:
    """The statements before a text's last question, all its questions, and what follows the last."""
    parts = [part.strip() for row in text.splitlines() for part in sentences(row)]
    asking = [index for index, part in enumerate(parts) if _QUESTION.search(part)]
    last = max(asking, default=len(parts))
    told = [part for part in parts[:last] if not _QUESTION.search(part)]
    return told, " ".join(parts[index] for index in asking), " ".join(parts[last + 1 :])


def _cosine(one: str, other: str) -> float:
    if settings().dup_meaning_threshold is None:  # The operator does without the model that reads meanings.
        return 0
    return embeddings.cosines(embeddings.embed(one), [embeddings.embed(other)])[0]


def _is_copy(ours: list[str], line: str) -> bool:
    return any(ours == _stems(text) for text in (line, *sentences(line)))


def _new_words(text: str, known: set[str]) -> int:
    return len(set(_stems(text)) - known)


def _stems(text: str) -> list[str]:
    return [stem(word) for word in words_or_characters(text)]
