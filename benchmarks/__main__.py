"""Grillo's speed on real workers, Postgres and Valkey with a scripted model, each figure beside its baseline.

A missed target is a result. The exit status is 1 only if a row could not do its work.
"""

import argparse
import json
import os
import platform
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import (
    commands,
    compaction,
    context,
    delivery,
    idle,
    imports,
    intake,
    observer,
    pages,
    prose,
    readings,
    recovery,
    shapes,
    year,
)
from benchmarks.figures import Figure
from benchmarks.rig import PEERS, Rig
from tests.support.fleet import Fleet
from tests.support.platforms import Telegram

ROWS: dict[str, Callable[[Rig], Iterator[Figure]]] = {
    "observer": observer.many_chats,
    "history": observer.long_history,
    "compaction": compaction.slow_model,
    "deployed": compaction.beside_deployed_mem0,
    "unchecked": compaction.beside_local_peers,
    "readings": readings.many_readings,
    "failures": recovery.many_failures,
    "posted": recovery.posted_failure,
    "delivery": delivery.local_chats,
    "scan": idle.recovery_scan,
    "lines": intake.posted_lines,
    "import": imports.million_lines,
    "context": context.long_and_short,
    "search": context.beside_mem0,
    "pages": pages.every_page,
    "commands": commands.every_command,
    "memory": idle.up_memory,
    "year": year.a_year,
    "long-chat": shapes.long_chat,
    "long-day": shapes.long_day,
    "backlog": shapes.backlog,
}


def arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; all by default")
    parser.add_argument("--diary", type=Path, metavar="FILE", help="JSON Lines, with each day's words as `text`")
    parser.add_argument("--scale", type=float, default=1, help="a share of the full sizes, such as 0.1")
    parser.add_argument("--json", action="store_true", help="print only JSON on standard output")
    parser.add_argument("--profile", type=Path, metavar="FOLDER", help="write py-spy's stacks of a worker for each row")
    args = parser.parse_args()
    if unknown := [row for row in args.rows if row not in ROWS]:
        parser.error(f"no row is called {unknown[0]}; choose from {', '.join(ROWS)}")
    if not 0 < args.scale <= 10:
        parser.error("--scale must be above 0, and at most 10")
    if args.profile and not (PEERS / "py-spy").exists():
        parser.error("--profile needs py-spy; run `make .peers/.installed`")
    try:
        diary = prose.diary(args.diary)
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot read {args.diary} as JSON Lines with a `text`: {error!r}")
    if len(diary) < 200:
        parser.error(f"{args.diary} has {len(diary)} days, and a rate needs 200 or more")
    return args, diary


def main() -> int:
    args, diary = arguments()
    out = sys.stderr if args.json else sys.stdout
    setting = (
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()},"
        f" load {os.getloadavg()[0]:.1f}. Scale {args.scale:g}."
        f" Diary: {len(diary):,} days of {args.diary or 'generated prose, as none was given'}."
        + " The profiler slows the workers."
        * bool(args.profile)
    )
    print(setting, file=out)
    if args.profile:
        args.profile.mkdir(parents=True, exist_ok=True)
    figures: list[tuple[str, Figure]] = []
    failed, began = [], time.monotonic()
    with Fleet(durable=True) as fleet, Telegram() as telegram:
        rig = Rig(fleet, telegram, diary, args.scale, args.profile)
        for row in args.rows or ROWS:
            print(f"\n{row}, from {time.monotonic() - began:.0f} s", file=out, flush=True)
            try:
                for figure in ROWS[row](rig):
                    figures.append((row, figure))
                    print(figure, file=out, flush=True)
            except Exception:
                failed.append(row)
                traceback.print_exc()
            print(f"        The load is {os.getloadavg()[0]:.1f}.", file=out)
            rig.clear()
    met = [figure.met for _, figure in figures]
    ending = f" FAILED to run: {', '.join(failed)}." if failed else ""
    print(f"\n{met.count(True)} met, {met.count(False)} MISSED, in {time.monotonic() - began:.0f} s.{ending}", file=out)
    if args.json:
        listed = [{"row": row, **figure.as_json()} for row, figure in figures]
        print(json.dumps({"setting": setting, "figures": listed, "failed": failed}, indent=2))
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
