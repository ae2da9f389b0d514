"""What memories keep, what the checks in code drop, and what both cost: `python -m benchmarks.facts DATA_FOLDER`.

docs/memories.md describes the folder and the method. The model is scripted, and called in process.
"""

import argparse
import json
import random
import re
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from grillo_tasks.cortex.replies import Reply
from grillo_tasks.cortex.schema import schema
from grillo_tasks.memory.summaries import Entry, Memory, NoMemory, make_memory, source_chars

Row = list[str]
TUNED_ON = ("conv-26", "conv-30", "conv-41")
LONG_DAY = 20_000
STOP = re.compile("a|an|the|of|to|and|in|on|at|for|with|her|his|their|he|she|they|it|is|was|by|from|as|that")
PEOPLE = "Sarah Priya Marcus Olivia Kenji Fatima Diego Greg Ingrid Tom Rachel Kwame Lucy Victor Mei Bob Grace Hannah Omar Frank"  # noqa: E501
PLACES = "Lisbon Denver Nairobi Osaka Glasgow Peru Toronto Vermont Berlin Cairo"
NUMBER_WORDS = "two three four five six seven eight nine twelve fifteen twenty forty"


@dataclass
class Day:
    entry: Entry
    summaries: dict[str, str]
    """The scripted summary of each session, by a passage from that session's middle."""
    answers: list[set[str]] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)


@dataclass
class Model:
    """Summarises with `script(prompt)`, checks with `verdict`, and counts its calls and the characters sent."""

    script: Callable[[str], str]
    verdict: list[str] = field(default_factory=list)
    calls: int = 0
    sent: int = 0

    def __call__(
        self, system: str, user: str, reply: type[Reply], *, max_chars: Mapping[str, int] = {}, **_: object
    ) -> Any:
        self.calls += 1
        self.sent += len(system) + len(user) + len(json.dumps(schema(reply, max_chars)))
        if "unsupported" in reply.model_fields:
            return reply.model_validate({"unsupported": self.verdict})
        return reply.model_validate({"summary": self.script(user), "confidence": 0.95})

    def memory(self, entry: Entry) -> Memory | None:
        try:
            return make_memory([entry], self, author="Synth")
        except NoMemory:
            return None


def terms(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w+", text.lower()) if not STOP.fullmatch(word)}


def holds(text: set[str], answer: set[str]) -> bool:
    return bool(answer) and len(answer & text) >= 0.8 * len(answer)


def sessions(sample: dict[str, Any]) -> Iterator[Day]:
    talk = sample["conversation"]
    for key in filter(re.compile(r"session_\d+").fullmatch, talk):
        text = "\n".join(f"{turn['speaker']}: " + turn["text"].strip().replace("\n", "\n  ") for turn in talk[key])
        at = datetime.strptime(talk[f"{key}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        asked = [
            (terms(str(qa["answer"])), qa["question"])
            for qa in sample["qa"]
            if qa["category"] != 5 and set(re.findall(r"D(\d+):", " ".join(qa["evidence"]))) == {key.split("_")[1]}
        ]
        summary = {text[len(text) // 2 :][:60]: sample["session_summary"][f"{key}_summary"]}
        asked = [pair for pair in asked if holds(terms(text), pair[0])]
        yield Day(Entry(at, text), summary, [answer for answer, _ in asked], [question for _, question in asked])


def joined(days: list[Day]) -> Iterator[Day]:
    """Sessions in a row, as one day of at least 20,000 characters. Each fragment is headed by the date it cites."""
    group: list[Day] = []
    for day in days:
        group.append(day)
        text = "\n---\n".join(f"({d.entry.at:%I:%M %p on %d %B, %Y})\n{d.entry.content}" for d in group)
        if len(text) >= LONG_DAY:
            summaries = {key: summary for d in group for key, summary in d.summaries.items()}
            yield Day(Entry(day.entry.at, text), summaries, [answer for d in group for answer in d.answers])
            group = []


def answering(day: Day) -> Model:
    """Answers each part with the summaries of the sessions whose middle it holds, and anything else with the first."""
    first = next(iter(day.summaries.values()))
    return Model(lambda prompt: " ".join(text for key, text in day.summaries.items() if key in prompt) or first)


def facts(name: str, days: list[Day], verdict: tuple[str, ...] = ()) -> Row:
    total: Counter[str] = Counter()
    for day in days:
        model, summary = answering(day), " ".join(day.summaries.values())
        model.verdict += verdict
        memory = model.memory(day.entry)
        for key, text in (("summary", summary), ("memory", memory.content if memory else "")):
            found = terms(text)
            total[key] += sum(holds(found, answer) for answer in day.answers)
            total[f"{key} length"] += len(text)
        total.update(questions=len(day.answers), chars=len(day.entry.content), calls=model.calls, refused=not memory)
    return [
        name,
        f"{len(days)} ({total['refused']})",
        str(total["questions"]),
        *(
            f"{total[key] / total['questions']:.1%} at {total[f'{key} length'] / total['chars']:.2f}"
            for key in ("summary", "memory")
        ),
        f"{total['calls'] / len(days):.2f}",
    ]


def planted(day: Day, chance: random.Random) -> dict[str, str]:
    """The day's summary as it is, and with one sentence added for each kind of invention."""
    (summary,) = day.summaries.values()
    said = set(re.findall(r"\w+", f"{day.entry.content} {summary}".lower()))

    def absent(options: list[str]) -> str:
        return chance.choice([option for option in options if option.lower() not in said])

    sentences = {
        "honest": "",
        "person": f"They also talked about {absent(PEOPLE.split())}. ",
        "place": f"They plan a trip to {absent(PLACES.split())}. ",
        "digits": f"They spent {absent([str(n) for n in range(2, 200)])} dollars. ",
        "number word": f"It took {absent(NUMBER_WORDS.split())} hours. ",
        "opening name": f"{absent(PEOPLE.split())} came along too. ",
    }
    # It goes in the first half, so that no cap can take it off.
    at = chance.choice([0, *(stop.end() for stop in re.finditer(r"(?<=[a-z]{3}\.) ", summary[: len(summary) // 2]))])
    return {kind: summary[:at] + sentence + summary[at:] for kind, sentence in sentences.items()}


def refusals(name: str, days: list[Day]) -> Row:
    chance, refused = random.Random(0), Counter[str]()
    for day in days:
        for kind, summary in planted(day, chance).items():
            model = Model(lambda _, summary=summary: summary)  # type: ignore[misc]
            memory = model.memory(day.entry)
            stored = memory.summary if memory else ""
            refused[kind] += not stored or not " ".join(summary.split()).startswith(stored.rstrip("…"))
    return [name, *(f"{count / len(days):.1%}" for count in refused.values())]


def diary(path: Path) -> Iterator[tuple[Entry, dict[str, Any]]]:
    for line in path.read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        yield Entry(datetime.fromisoformat(row["date"]).replace(hour=21, tzinfo=UTC), row["text"]), row


def names(path: Path) -> Iterator[Row]:
    model = Model(lambda _: "Ein Tag mit Besuchen und Arbeit.")
    kept: dict[tuple[str, str], list[bool]] = {}
    for entry, row in diary(path):
        memory = model.memory(entry)
        for mention in row["mentions"]:
            text = " ".join(mention["text"].split())
            if text in entry.content:
                for kind in ("all", *(["people and places"] if mention["type"] in ("person", "place") else [])):
                    for days in ("all", *(["over 400 characters"] if len(entry.content) > 400 else [])):
                        kept.setdefault((kind, days), []).append(memory is not None and text in memory.content)
    for key, found in sorted(kept.items()):
        yield [*key, str(len(found)), f"{statistics.mean(found):.1%}"]


def opening(prompt: str) -> str:
    """An honest summary of any text: its opening, up to a pause."""
    text = prompt.partition("\n")[2][:240]
    return re.sub(r"[\s、。][^\s、。]*$", "", text) + "."


def cost(name: str, entries: list[Entry]) -> Row:
    seconds, sent, calls, refused = [], [], [], 0
    Model(opening).memory(max(entries, key=lambda entry: len(entry.content)))  # Loads the word lists.
    for entry in entries:
        model, start = Model(opening), time.thread_time()
        refused += model.memory(entry) is None
        seconds.append(time.thread_time() - start)
        calls.append(model.calls)
        sent.append(model.sent)
    return [
        name,
        f"{len(entries)} ({refused})",
        f"{statistics.median(source_chars([entry]) for entry in entries):,.0f}",
        f"{statistics.median(seconds) * 1000:.2f}",
        f"{sum(seconds) * 1e6 / source_chars(entries):.2f}",
        f"{statistics.mean(calls):.2f}",
        f"{statistics.median(sent):,.0f}",
    ]


def show(title: str, columns: str, rows: list[Row]) -> None:
    table = Table(*columns.split("|"), title=title)
    for row in rows:
        table.add_row(*row)
    Console(width=120).print(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    data = parser.parse_args().data
    paths = {name: data / name / "days.jsonl" for name in ("pepys", "schnitzler", "santoka")}
    paths["locomo"] = data / "locomo" / "conversations.json"
    paths = {name: path for name, path in paths.items() if path.is_file()}
    if not paths:
        parser.error(f"{data} holds none of locomo/conversations.json, or days.jsonl in pepys, schnitzler or santoka")

    if locomo := paths.pop("locomo", None):
        talks = {sample["sample_id"]: list(sessions(sample)) for sample in json.loads(locomo.read_bytes())}
        groups = {
            "tuned on": [day for key, days in talks.items() if key in TUNED_ON for day in days],
            "held out": [day for key, days in talks.items() if key not in TUNED_ON for day in days],
            "all": [day for days in talks.values() for day in days],
        }
        long = {
            "held out, joined": [day for key, days in talks.items() if key not in TUNED_ON for day in joined(days)],
            "all, joined": [day for days in talks.values() for day in joined(days)],
        }
        columns = "Conversations|Days (refused)|Questions|Summary alone|Memory|Calls a day"
        rows = [facts(name, days) for name, days in (groups | long).items() if days]
        show("Facts kept", columns, [*rows, facts("all, noise for verdicts", groups["all"], ("Something else.",))])
        columns = "Conversations|Honest|Person|Place|Digits|Number word|Opening name"
        show(
            "Summaries that lose a sentence to the checks in code",
            columns,
            [refusals(name, days) for name, days in groups.items() if days],
        )
    if "schnitzler" in paths:
        show("Tagged names kept", "Names|Days|Mentions|Kept", list(names(paths["schnitzler"])))
    diaries = {name: [entry for entry, _ in diary(path)] for name, path in paths.items()}
    if locomo:
        diaries["locomo"] = [day.entry for day in groups["all"]]
    if pepys := diaries.get("pepys"):
        text = "\n---\n".join(entry.content for entry in pepys)
        diaries["pepys, joined"] = [Entry(pepys[0].at, text[:111_000], text[111_000:199_000])]
    columns = "Diary|Days (refused)|Median characters|Median CPU, ms|µs a character|Calls a day|Median characters sent"
    show("Cost", columns, [cost(name, entries) for name, entries in diaries.items()])


if __name__ == "__main__":
    main()
