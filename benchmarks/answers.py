"""What recovery would send for each failed turn of a file, from a real model. It needs no store.

Set GRILLO_CORTEX and GRILLO_CORTEX_URL. Each line of output holds a turn, what an answer must address, and the reply,
for a reader to label. With --labels, it counts labelled output instead.
"""

import argparse
import json
import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from grillo_tasks.beats.recovery.answer import answer
from grillo_tasks.beats.scene import Scene
from grillo_tasks.chats.history import Line
from grillo_tasks.cortex import client, models
from grillo_tasks.cortex.errors import Unusable
from grillo_tasks.store.host import NEUTRAL_PERSONA

CASES = Path(__file__).with_name("cases") / "failed_turns.jsonl"
NOW = datetime(2027, 1, 2, 15, tzinfo=UTC)


def reply_to(case: dict) -> dict:
    """The failed turn is the last line that has the word "bot", or else the last line."""
    start = NOW - timedelta(seconds=20 * len(case["lines"]))
    lines = [
        Line(n, "local/x", line["sender_id"] == "self", line["sender_name"], line["text"], start + timedelta(0, 20 * n))
        for n, line in enumerate(case["lines"])
    ]
    asked = next((line for line in reversed(lines) if re.search(r"\bbot\b", line.text)), lines[-1])
    model, spent = models.main(), client.Usage()
    write = partial(client.write, model=model, spent=spent)
    try:
        reply = answer(Scene("Synth", NEUTRAL_PERSONA, "😵", NOW, lines), asked, write, model.window)
        result = {"sent": reply} if isinstance(reply, str) else {"sent": "", "why": reply.value}
    except Unusable as error:
        result = {"sent": "", "why": str(error)}
    return {**case, **result, "calls": spent.calls}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.answers", description=__doc__)
    parser.add_argument("cases", nargs="?", type=Path, default=CASES, help="JSON Lines, shaped as the default file")
    parser.add_argument("--labels", action="store_true", help="the file is this command's output, with a `label` added")
    args = parser.parse_args()
    cases = [json.loads(line) for line in args.cases.read_text("utf-8").splitlines()]
    if args.labels:
        counts = Counter((case.get("run", ""), case["language"], case["label"]) for case in cases)
        for key, count in sorted(counts.items()):
            print(*key, count, sep="\t")
    else:
        for case in cases:
            print(json.dumps(reply_to(case), ensure_ascii=False), flush=True)


if __name__ == "__main__":
    main()
