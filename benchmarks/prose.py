"""Seeded English: chat lines that differ in wording and meaning, and diary days for a run that is given none."""

import json
from collections.abc import Iterator
from pathlib import Path
from random import Random

from wordfreq import top_n_list

_PEOPLE = "my sister|the baker|our neighbour|an old friend|the doctor|your cousin|the landlord|a stranger|the teacher"
_VERBS = "mentioned|painted|borrowed|repaired|forgot|ordered|described|photographed|sold|admired|found|measured|hid"
_PLACES = "at the harbour|in the kitchen|on the train|behind the school|near the bridge|at work|in the park|upstairs"
_TIMES = "yesterday|this morning|last winter|after lunch|before the storm|at dusk|the other day|during the holidays"
_CLAUSES = (
    "{who} {did} the {a} {where}",
    "I was reading about {a} and {b} {when}",
    "{when} {who} {did} some {a}",
    "the {a} was harder than the {b}",
    "there is talk of {a} {where}",
    "we could try {a} before {b}",
    "{who} prefers {a} to {b}",
    "nobody expected {a} {when}",
    "your {a} reminded me of {b}",
    "the {a} needs more {b}",
    "it took {a} to explain the {b}",
    "you asked about {a} {when}",
)
_JOINTS = (", and ", ", but ", ", so ", " because ", ", although ", " while ")


def lines(seed: str) -> Iterator[str]:
    random = Random(seed)
    topics = [word for word in top_n_list("en", 9000)[1500:] if word.isalpha() and len(word) > 4]
    slots = {"who": _PEOPLE, "did": _VERBS, "where": _PLACES, "when": _TIMES}
    choices = {name: words.split("|") for name, words in slots.items()} | dict.fromkeys("ab", topics)
    while True:
        line = random.choice(_JOINTS).join(
            clause.format_map({name: random.choice(words) for name, words in choices.items()})
            for clause in random.sample(_CLAUSES, 2)
        )
        yield f"{line[0].upper()}{line[1:]}."


def diary(path: Path | None) -> list[str]:
    """Each day's text. Generated days have a real diary's lengths: a median of 1,400 characters, and a long tail."""
    if path:
        with path.open(encoding="utf-8") as file:
            return [json.loads(line)["text"] for line in file if line.strip()]
    random, sentences = Random("lengths"), lines("diary")
    days = []
    for _ in range(3400):
        length, text = min(random.lognormvariate(7.24, 0.68), 20_000), next(sentences)
        while len(text) < length:
            text += " " + next(sentences)
        days.append(text)
    return days
