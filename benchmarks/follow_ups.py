"""Whether a plan in a long chat is followed up on the right day, or rightly left.

    python -m benchmarks.follow_ups ANSWERS.jsonl [--model NAME --url URL | --prompts FILE] [--window TOKENS]

Each case of `cases/plans.jsonl` is padded with small talk to 100-200 lines, and played through the real observer, with
its default settings, on a moved clock. Only the reading calls are the model's. Its answers are kept in ANSWERS.jsonl as
{"id", "content"}, and used again. A prompt with no answer there goes to the model at --url, or else is written to
--prompts, and its case is left out. A later prompt depends on earlier answers, so such a file fills in rounds.

A plan that is kept or moved is right if it gets exactly one follow-up, on the day after its date in the chat's zone.
One that is cancelled, or that the person has already told of, is right if it gets none. A follow-up counts for the
plan if its note rests on one of the case's own lines, and is stray if it rests on the small talk.
`--no-notes` plays the rule without notes: a plan is right if an outreach of that day has a line of it in its prompt.
"""

import argparse
import json
import os
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from hashlib import sha256
from itertools import cycle
from pathlib import Path
from random import Random
from typing import Any
from zoneinfo import ZoneInfo

import httpx2
from sqlalchemy import func, select

from benchmarks import prose
from grillo_tasks.beats.declaration import Call
from grillo_tasks.beats.observer.beat import BEAT
from grillo_tasks.beats.upkeep import run_to_rest
from grillo_tasks.chats.forget import forget
from grillo_tasks.embedded.scratch import scratch_store
from grillo_tasks.operations import chats, intake
from grillo_tasks.operations.inputs import NewLine
from grillo_tasks.settings import adopt
from grillo_tasks.store import clock
from grillo_tasks.store.db import transaction
from grillo_tasks.store.host_tables import HistoryLine
from grillo_tasks.store.ledgers import Message
from grillo_tasks.store.notes import Note
from grillo_tasks.store.tables import Chat
from tests.support import model as scripted

CASES = Path(__file__).parent / "cases"
HOUR, DAY, GAP = timedelta(hours=1), timedelta(days=1), timedelta(seconds=15)
AFTERWARDS = timedelta(days=30)
"""The clock runs on for so long after the last line, and the plan's date."""

Case = dict[str, Any]
Timed = tuple[datetime, dict[str, str]]


class Model:
    """Answers reading calls from the file or the real model, and writing calls with a line that repeats no other."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.lines = args, prose.lines("follow-ups")
        self.answers = {row["id"]: row["content"] for row in _rows(args.answers)} if args.answers.exists() else {}
        self.unanswered = False
        self.readings: list[int] = []
        """The characters that each sent, with its schema."""
        self.written: list[tuple[datetime, str]] = []

    def __call__(self, call: scripted.Call) -> object:
        if not call.schema:
            self.written.append((clock.now(), call.prompt))
            return next(self.lines)
        self.readings.append(len(call.prompt) + len(json.dumps(call.schema)))
        key = sha256(call.prompt.encode()).hexdigest()[:16]
        if key not in self.answers and self.args.url:
            asked = {**call.body, "model": self.args.model}
            given = httpx2.post(f"{self.args.url}/chat/completions", json=asked, timeout=900, trust_env=False)
            self.answers[key] = given.raise_for_status().json()["choices"][0]["message"]["content"]
            _append(self.args.answers, {"id": key, "content": self.answers[key]})
        if key not in self.answers and not self.unanswered:
            self.unanswered = True
            if self.args.prompts:
                _append(self.args.prompts, {"id": key, "messages": call.body["messages"], "schema": call.schema})
        return self.answers.get(key, {"notes": []})


def padded(case: Case, small_talk: list[dict[str, str]]) -> list[Timed]:
    """Each conversation gets an equal share of the small talk, split at random around its own lines."""
    random, zone = Random(case["id"]), ZoneInfo(case["timezone"])
    own = [line for conversation in case["conversations"] for line in conversation["lines"]]
    person = next(line for line in own if line["sender_id"] != "self")
    talk = cycle(random.sample(small_talk, len(small_talk)))
    share = (random.randint(104, 200) - len(own)) // (2 * len(case["conversations"]))
    lines = []
    for conversation in case["conversations"]:
        filler = [
            line
            for _, pair in zip(range(share), talk, strict=False)
            for line in ({**person, "text": pair["person"]}, {"sender_id": "self", "text": pair["bot"]})
        ]
        before = 2 * random.randint(0, share)
        start = datetime.fromisoformat(conversation["at"]).replace(tzinfo=zone).astimezone(UTC) - before * GAP
        whole = [*filler[:before], *conversation["lines"], *filler[before:]]
        lines += [(start + place * GAP, line) for place, line in enumerate(whole)]
    return lines


def play(case: Case, lines: list[Timed], model: Model) -> list[tuple[datetime, str]]:
    """Gives when each follow-up was sent, and the line on which its plan rests."""
    chat, waiting = f"local/{case['id']}", list(lines)
    planned = datetime.fromisoformat(case["date"]).replace(tzinfo=UTC) if case["date"] else lines[-1][0]
    now, end = lines[0][0], max(lines[-1][0], planned) + AFTERWARDS
    with transaction() as db:
        chats.change(db, chat, {Chat.timezone: case["timezone"]})
    while now < end and not model.unanswered:
        clock.move_to(now := now.replace(minute=0, second=0, microsecond=0) + HOUR)
        arrived, waiting = (
            [timed for timed in waiting if timed[0] < now],
            [timed for timed in waiting if timed[0] >= now],
        )
        with transaction() as db:
            intake.add_lines(db, [NewLine(interface_path=chat, created_at=at, **line) for at, line in arrived])
        BEAT.scan(Call(BEAT))
        worked = run_to_rest()
        with transaction() as db:
            review_at = db.value(select(func.min(Chat.review_at)))
        if not worked:  # The runs before the next change would find nothing new.
            now = max(now, min([review_at or end, *(at for at, _ in waiting[:1])]) - timedelta.resolution)
    with transaction() as db:
        asked = select(Message.said_at, HistoryLine.message_text).select_from(Note).where(Note.chat == chat)
        asked = asked.join(Message, Message.id == Note.message_id).join(HistoryLine, HistoryLine.id == Note.line_id)
        sent = [(at, text) for at, text in db.tuples(asked) if at]
        forget(db, chat)
    return sent


def judge(case: Case, days: list[date], *, once: bool) -> str:
    """`days` are those on which the plan was asked about."""
    if not case["date"]:
        return "asked, though it had ended" if days and once else "right"
    right = date.fromisoformat(case["date"]) + DAY
    if not once:
        return "right" if right in days else "missed"
    if not days:
        return "missed"
    return "early" if min(days) < right else "twice" if len(days) > 1 else "right" if days == [right] else "late"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("answers", type=Path, metavar="ANSWERS.jsonl")
    parser.add_argument("--model", metavar="NAME")
    parser.add_argument("--url", help="an OpenAI-compatible endpoint that needs no key")
    parser.add_argument("--prompts", type=Path, metavar="FILE")
    parser.add_argument("--window", default="4096", metavar="TOKENS")
    parser.add_argument("--no-notes", action="store_true")
    parser.add_argument("--cases", type=Path, default=CASES / "plans.jsonl", metavar="FILE")
    args = parser.parse_args()
    model, small_talk = Model(args), json.loads((CASES / "small_talk.json").read_text("utf-8"))
    for key in [key for key in os.environ if key.startswith("GRILLO_") and key != "GRILLO_HOME"]:
        del os.environ[key]
    results: Counter[str] = Counter()
    with scripted.ScriptedModel(model) as server:
        chosen = {"CORTEX": server.name, "CORTEX_URL": server.url, "CORTEX_CONTEXT_TOKENS": args.window}
        chosen |= {"CORTEX_TIMEOUT": "900", "OBSERVER_NOTES": str(not args.no_notes), "TIMEZONE": "UTC"}
        adopt({f"GRILLO_{key}": value for key, value in chosen.items()})
        with scratch_store():
            for case in _rows(args.cases):
                results[_result(case, small_talk[case["language"]], model, results)] += 1
    print(f"\n{dict(results)}\n{len(model.readings)} reading calls, of {sum(model.readings):,} characters in all")


def _result(case: Case, small_talk: list[dict[str, str]], model: Model, results: Counter[str]) -> str:
    model.unanswered, model.written = False, []
    sent = play(case, padded(case, small_talk), model)
    if model.unanswered:
        return "left out"
    own = {line["text"] for each in case["conversations"] for line in each["lines"] if line["sender_id"] != "self"}
    if model.args.no_notes:
        times = {at for at, prompt in model.written if any(text in prompt for text in own)}
    else:
        times = {at for at, text in sent if text in own}
        results["(stray follow-ups)"] += len({at for at, _ in sent} - times)
    days = sorted(at.astimezone(ZoneInfo(case["timezone"])).date() for at in times)
    result = judge(case, days, once=not model.args.no_notes)
    print(case["id"], case["fate"], case["date"], *days, result, sep="\t", flush=True)
    return result


def _rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(row) for row in path.read_text("utf-8").split("\n") if row.strip()]


def _append(path: Path, row: dict[str, Any]) -> None:
    with path.open("a", encoding="utf-8") as file:
        print(json.dumps(row, ensure_ascii=False), file=file)


if __name__ == "__main__":
    main()
