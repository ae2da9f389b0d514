"""Repeats caught, different lines blocked and time a check, beside SyntH's difflib gate.

    python -m benchmarks.repeats DATA_FOLDER

Each folder is one set of sentence pairs scored from 0 to 5: `*.tsv` (score, sentence, sentence), `*.csv` (sentence,
sentence, score) or `*.jsonl` (`sentence1`, `sentence2`, `label`). A repeat scores 4 or more; a different line, up to 2.
The check-in messages of `benchmarks/cases/` are always scored. The gate's numbers were chosen on the `tuning` part of
each set: every other pair, and every other language.
"""

import argparse
import csv
import json
import time
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import combinations, groupby
from pathlib import Path
from statistics import median, quantiles

from grillo_tasks.delivery.gates import meaning
from grillo_tasks.delivery.gates.repeat import find_repeat

LINES = 20
CHECK_INS = Path(__file__).with_name("cases") / "check_ins.tsv"
Pair = tuple[float, str, str]
Gate = Callable[[str, Sequence[str]], object]


def difflib_gate(text: str, lines: Sequence[str]) -> bool:
    return any(SequenceMatcher(None, text.lower(), line.lower()).ratio() >= 0.85 for line in lines)


GATES: dict[str, Gate] = {
    "difflib": difflib_gate,
    "Grillo, wording": lambda text, lines: find_repeat(text, lines, by_meaning=False),
    "Grillo, both": lambda text, lines: find_repeat(text, lines, by_meaning=True),
}


def pairs(folder: Path) -> Iterator[Pair]:
    for path in sorted(folder.iterdir()):
        if path.suffix not in (".tsv", ".csv", ".jsonl"):
            continue
        with path.open(encoding="utf-8", newline="") as file:
            if path.suffix == ".tsv":
                rows = csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
                yield from ((float(row[0]), row[1].strip(), row[2].strip()) for row in rows if row and row[0])
            elif path.suffix == ".csv":
                yield from ((float(score), one, other) for one, other, score in csv.reader(file))
            else:
                records = (record for record in map(json.loads, file) if "sentence1" in record)
                yield from ((float(record["label"]), record["sentence1"], record["sentence2"]) for record in records)


def check_ins() -> list[list[Pair]]:
    """Each language's pairs. A row is one question in two wordings, and two rows are different questions."""
    rows = (line.split("\t") for line in CHECK_INS.read_text(encoding="utf-8").splitlines())
    languages = []
    for _, group in groupby(rows, key=lambda row: row[0]):
        questions = [row[1:] for row in group]
        different = [(0.0, *pair) for rows in combinations(questions, 2) for pair in zip(*rows, strict=True)]
        languages.append([(5.0, one, other) for one, other in questions] + different)
    return languages


def share(gate: Gate, cases: list[tuple[str, str]]) -> str:
    held = sum(bool(gate(second, [first])) for first, second in cases)
    return f"{held}/{len(cases)} ({held / max(len(cases), 1):.1%})"


def timing(gate: Gate, texts: list[str], mark: str) -> str:
    """Milliseconds of CPU. Cold: the gate has seen none of the lines. Warm: it has seen all but the message."""
    cold: list[float] = []
    warm: list[float] = []
    for start in range(0, min(len(texts) - 2 * LINES, 20 * LINES), 2 * LINES):
        # The mark keeps the other gate's cache entries from counting.
        batch = [text + mark for text in texts[start : start + 2 * LINES]]
        for index, text in enumerate(batch[LINES:]):
            began = time.thread_time()
            gate(text, batch[:LINES])
            (warm if index else cold).append((time.thread_time() - began) * 1000)
    return f"{median(warm):.2f} | {quantiles(warm, n=20)[-1]:.2f} | {median(cold):.2f}" if warm else "- | - | -"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    data: Path = parser.parse_args().data
    folders = [data, *sorted(path for path in data.iterdir() if path.is_dir())] if data.is_dir() else []
    sets = {folder.name: found for folder in folders if (found := list(pairs(folder)))}
    if not sets:
        parser.error(f"no sentence pairs in {data}")
    meaning.load()
    parts = {name: (scored[0::2], scored[1::2]) for name, scored in sets.items()}
    languages = check_ins()
    parts["check-ins"] = tuple([pair for language in languages[first::2] for pair in language] for first in (0, 1))
    print("| Set | Part | Gate | Caught | Wrongly blocked |\n|---|---|---|---|---|")
    for name, (tuning, unseen) in parts.items():
        for part, scored in {"tuning": tuning, "unseen": unseen, "all": tuning + unseen}.items():
            repeats = [(one, other) for score, one, other in scored if score >= 4]
            different = [(one, other) for score, one, other in scored if score <= 2]
            for label, gate in GATES.items():
                print(f"| {name} | {part} | {label} | {share(gate, repeats)} | {share(gate, different)} |")
    print("\n| Set | Gate | Warm, ms | Warm, 95th percentile | Cold, ms |\n|---|---|---|---|---|")
    for name, scored in sets.items():
        sentences = list(dict.fromkeys(one for _, one, _ in scored))
        paragraphs = [" ".join((sentences[start:] + sentences)[:40])[:400] for start in range(0, len(sentences), 3)]
        for texts, title in (sentences, name), (paragraphs, f"{name}, 400 characters"):
            for number, (label, gate) in enumerate(GATES.items(), 1):
                print(f"| {title} | {label} | {timing(gate, texts, '.' * number)} |")


if __name__ == "__main__":
    main()
