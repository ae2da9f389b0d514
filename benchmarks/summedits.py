"""How many false summaries the checks catch: `python -m benchmarks.summedits FOLDER`.

docs/memories.md describes the folder and the method. The summary is scripted. The check is answered by the model in
GRILLO_CORTEX, or from a file: `--prompts` writes what Grillo asks, and `--answers` plays the replies back.
"""

import argparse
import hashlib
import json
import random
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.facts import show
from grillo_tasks.cortex import client
from grillo_tasks.cortex.replies import Reply, read
from grillo_tasks.cortex.schema import schema
from grillo_tasks.memory.summaries import Entry, NoMemory, make_memory
from grillo_tasks.memory.summaries.compose import SHORT_DAY
from grillo_tasks.settings import settings

AT = datetime(2026, 3, 4, 12, tzinfo=UTC)
EACH = 50
"""True summaries taken from each domain, and as many false ones."""

Checker = Callable[..., Any]


class Case(NamedTuple):
    domain: str
    text: str
    summary: str
    true: bool


def cases(folder: Path, *, development: bool) -> Iterator[Case]:
    """Every third conversation is for development. A summary that the caps alone would cut says nothing of a check."""
    for path in sorted(folder.glob("*.jsonl")):
        rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
        pool = [
            Case(path.stem, text, " ".join(each["summary"].split()), each["true"])
            for number, row in enumerate(rows)
            if (number % 3 == 0) == development and len(text := row["text"].strip()) > SHORT_DAY
            for each in row["summaries"]
            if len(f"{AT.date()}: {each['summary']}") <= settings().memory_limit(len(text))
        ]
        random.Random(0).shuffle(pool)
        for true in (True, False):
            yield from [case for case in pool if case.true == true][:EACH]


def is_kept_whole(case: Case, checker: Checker) -> bool:
    def ask(system: str, user: str, reply: type[Reply], **options: Any) -> Any:
        if "summary" in reply.model_fields:
            return reply.model_validate({"summary": case.summary, "confidence": 0.95})
        return checker(system, user, reply, **options)

    try:
        return make_memory([Entry(AT, case.text)], ask, author="Synth").summary == case.summary
    except NoMemory:
        return False


def rows(name: str, taken: list[Case], checker: Checker) -> Iterator[list[str]]:
    kept = [(case, is_kept_whole(case, checker)) for case in taken]
    for domain in (*sorted({case.domain for case in taken}), "all"):
        false, true = (
            [whole for case, whole in kept if case.true == label and domain in (case.domain, "all")]
            for label in (False, True)
        )
        caught, passed = 1 - sum(false) / len(false), sum(true) / len(true)
        shares = (f"{share:.1%}" for share in (caught, passed, (caught + passed) / 2))
        yield [name, domain, str(len(false) + len(true)), *shares]


def prompt_id(system: str, user: str) -> str:
    return hashlib.sha256(f"{system}\n{user}".encode()).hexdigest()[:12]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--development", action="store_true", help="use the conversations that the prompt was tried on")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--prompts", type=Path, help="write each check's id, messages and schema here, a line each")
    source.add_argument("--answers", type=Path, nargs="+", help="read each check's id and content from these files")
    options = parser.parse_args()
    if not (taken := list(cases(options.folder, development=options.development))):
        parser.error(f"{options.folder} holds no .jsonl file of conversations")
    asked: dict[str, dict[str, Any]] = {}
    lines = (line for path in options.answers or () for line in path.read_text(encoding="utf-8").splitlines())
    answers = {answer["id"]: answer["content"] for answer in map(json.loads, lines)}

    def pass_all(system: str, user: str, reply: type[Reply], **_: object) -> Reply:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        asked[prompt_id(system, user)] = {"messages": messages, "schema": schema(reply, {})}
        return reply.model_validate({"unsupported": []})

    def play_back(system: str, user: str, reply: type[Reply], **_: object) -> Reply:
        if (key := prompt_id(system, user)) not in answers:
            parser.error(f"no answer has the id {key}: write the prompts again, and have them answered")
        return read(answers[key], reply)

    table = list(rows("Code alone", taken, pass_all))
    if options.prompts:
        # In the order of their hashes, which tells nothing of the labels.
        options.prompts.write_text("".join(json.dumps({"id": key} | asked[key]) + "\n" for key in sorted(asked)))
    else:
        table += rows("With the check", taken, play_back if answers else partial(client.ask, spent=client.Usage()))
    show("SummEdits", "Checks|Domain|Summaries|False caught|True kept whole|Balanced accuracy", table)


if __name__ == "__main__":
    main()
