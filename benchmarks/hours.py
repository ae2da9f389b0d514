"""When outreach reaches real people, by their usual hours and by quiet hours on a UTC server.

    python -m benchmarks.hours PEOPLE.jsonl

A row is one person: `times`, the epoch seconds at which they wrote. Each line from a person's fourth day on that is
followed by an hour of silence is answered by the bot, and Grillo may write 12 hours later, knowing only the lines so
far. A send is asleep in the six hours of the day in which the person wrote least over their whole record. It is timely
if they wrote from 30 minutes before it to 90 minutes after. The numbers in `chats/hours.py` were chosen on the `tuning`
part: every other person.
"""

import argparse
import json
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from random import Random
from statistics import fmean

from grillo_tasks.chats import hours
from grillo_tasks.chats.hours import DAY, HOUR

Rule = Callable[[bytes, float, float], float]
"""From what is learnt, the first time allowed and the second of each hour at which the observer runs, to the send."""


def quiet_hours(learnt: bytes, allowed: float, run_second: float) -> float:
    return hours.next_window(range(8, 22), allowed).start


def usual_hours(learnt: bytes, allowed: float, run_second: float) -> float:
    return hours.next_window(hours.usual(learnt), allowed).start


def at_hourly_runs(learnt: bytes, allowed: float, run_second: float) -> float:
    run = allowed + (run_second - allowed) % HOUR
    usual = hours.usual(learnt)
    while run // HOUR % DAY not in usual:
        run += HOUR
    return run


RULES: dict[str, Rule] = {
    "Quiet hours on a UTC server": quiet_hours,
    "Usual hours": usual_hours,
    "Usual hours, at hourly runs": at_hourly_runs,
}


def sends(times: list[float], rule: Rule) -> Iterator[tuple[bool, bool, float]]:
    """For each send: whether it is asleep, whether it is timely, and its wait in hours."""
    counts = Counter(int(at // HOUR % DAY) for at in times)
    bedtime = min(range(DAY), key=lambda start: sum(counts[(start + hour) % DAY] for hour in range(6)))
    learnt, run_second = b"", Random(times[0]).uniform(0, HOUR)
    for at, following in pairwise(times):
        learnt = hours.learn(learnt, [at])
        if at < times[0] + 3 * DAY * HOUR or following < at + HOUR:
            continue
        allowed = at + 12 * HOUR
        if (sent := rule(learnt, allowed, run_second)) <= times[-1]:
            timely = times[bisect_left(times, sent - 30 * 60)] <= sent + 90 * 60
            yield (sent // HOUR - bedtime) % DAY < 6, timely, (sent - allowed) / HOUR


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("people", type=Path, metavar="PEOPLE.jsonl")
    with parser.parse_args().people.open(encoding="utf-8") as file:
        people = [sorted(json.loads(row)["times"]) for row in file if row.strip()]
    print("| Part | Rule | Sends | Asleep | Timely | Mean wait |\n|---|---|---|---|---|---|")
    for part, records in {"tuning": people[0::2], "unseen": people[1::2]}.items():
        for name, rule in RULES.items():
            asleep, timely, waits = zip(*(send for times in records for send in sends(times, rule)), strict=True)
            figures = f"{len(waits):,} | {fmean(asleep):.1%} | {fmean(timely):.1%} | {fmean(waits):.1f} h"
            print(f"| {part} | {name} | {figures} |")

    known = [(hours.learn(b"", times[:-1]), times[-1] + HOUR) for times in people]
    steps: dict[str, Callable[[bytes, float], object]] = {
        "learn a line": lambda learnt, at: hours.learn(learnt, [at]),
        "find the next window": lambda learnt, at: usual_hours(learnt, at, 0),
    }
    for work, step in steps.items():
        began = time.process_time()
        for learnt, at in known * 10:
            step(learnt, at)
        print(f"\nCPU to {work}: {(time.process_time() - began) / len(known) * 1e5:.0f} µs a chat")


if __name__ == "__main__":
    main()
