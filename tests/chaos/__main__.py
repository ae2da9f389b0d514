"""`python -m tests.chaos`: exits 1 if a promise was broken."""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from tests.chaos.plan import FULL, SHORT
from tests.chaos.points import GUARDS
from tests.chaos.run import run

SHOWN = 5


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description="A storm of faults on a real fleet.")
    parser.add_argument("--seed", type=int, default=1, help="fixes the work, and the order and times of the faults")
    parser.add_argument("--short", action="store_true", help="about 90 s, in place of 6 minutes")
    parser.add_argument(
        "--break", dest="guard", choices=GUARDS, help="take a guard out of the workers, to see the run fail"
    )
    parser.add_argument("--keep", action="store_true", help="keep the logs and the store of a run that passed too")
    options = parser.parse_args()
    folder, start = Path(tempfile.mkdtemp(prefix="grillo-chaos-")), time.monotonic()

    def say(text):
        print(f"[{time.monotonic() - start:3.0f} s] {text}", flush=True)

    say(f"Seed {options.seed}, logs in {folder / 'logs'}")
    figures, findings = run(SHORT if options.short else FULL, options.seed, folder, options.guard, say)
    for name, figure in figures.items():
        print(f"{name:38} {figure}")
    for promise, broken in findings.items():
        print(f"FAILED  {promise} ({len(broken)})" if broken else f"ok      {promise}")
        for line in broken[:SHOWN]:
            print(f"          {line}")
    failed = any(findings.values())
    say("Failed" if failed else "Passed")
    if not failed and not options.keep:
        shutil.rmtree(folder)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
