"""What a quote needs beside it to mean what it meant in the day: who "he" is, and whatever takes it back."""

import re
from functools import cache

from grillo_tasks.memory.summaries.page import Span
from grillo_tasks.memory.summaries.passages import CONDITIONS

_THIRD_PERSON = {
    "en": "he him his she her they",
    "de": "er ihm ihn seine seinen seinem seiner sie ihr ihre ihren ihrem ihrer",
    "fr": "il ils elle elles lui son sa ses",
    "it": "lui lei loro gli suo sua suoi sue",
    "es": "él ella ellos ellas le su sus",
    "pt": "ele ela eles elas dele dela",
    "nl": "hij hem zij ze haar",
    "ru": "он она они его её ее ему ей",
    "ja": "彼 彼女",
    "zh": "他 她",
}
_BUT = "but though although aber doch sondern mais ma però pero mas maar но"
CONTRAST = frozenset(_BUT.split())
HEDGES = CONTRAST | {form for word in CONDITIONS for form in (word, word.title(), word.upper())}
REPORTED = ("that ", "dass ", "daß ", "ob ", "che ", "que ", "dat ", "что ")
RETRACTION = re.compile(
    r"jok(?:e|ing)|kidding|(?:was|were) wrong|(?:not |n['’]t |un)true|a lie\b|\blied|a dream\b|a mistake"
    r"|[sS]cherz|Witz|stimmte? (?:\w+ )?nicht|gelogen|blague|broma|冗談|嘘"
)
LONGEST_RETRACTION = 80

Spans = tuple[Span, ...]


@cache
def pronouns(code: str) -> frozenset[str]:
    """A language's words for a third person, as they may be written."""
    listed = _THIRD_PERSON.get(code, "")
    return frozenset(f"{listed} {listed.title()}".split())


class Antecedents:
    """The passages so far that a pronoun may point to. Quoting them is exact, where naming the person is a guess."""

    def __init__(self, pronouns: frozenset[str]) -> None:
        self.pronouns = pronouns
        self._named: Spans = ()
        self._plain: Spans = ()
        self._mixed: Spans = ()

    def note(self, spans: Spans, *, named: bool, leans: bool) -> None:
        """Take in a passage that may bring somebody in, by name or as "my sister". One that leans adds to the last."""
        if leans:
            self._mixed = (*self._mixed[-1:], *spans)
        elif named:
            self._named, self._plain, self._mixed = spans, (), ()
        else:
            self._plain, self._mixed = spans, ()

    def new_speaker(self) -> None:
        """An answer's "she" is from the last thing said, while a name further back is likely just a greeting."""
        if self._plain:
            self._named = ()

    def spans(self) -> Spans:
        return self._named + self._plain + self._mixed
