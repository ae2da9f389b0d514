"""How often the context holds the answer, beside Mem0's search: `python -m benchmarks.recall CONVERSATIONS.json`.

docs/memories.md gives the method. Lines go in through the API, real workers compact them, and the model is scripted.
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import httpx2

from benchmarks import facts
from benchmarks.compaction import compact
from benchmarks.figures import confirm
from benchmarks.mem0_search import mem0_search
from benchmarks.rig import API, MEMORY, Rig
from tests.support.fleet import Fleet
from tests.support.model import Call, ScriptedModel
from tests.support.platforms import Telegram

CHARS = 2000


@dataclass
class Talk:
    name: str
    days: list[facts.Day]
    questions: list[tuple[str, set[str]]]
    """Each with its answer's words."""

    def lines(self) -> Iterator[dict[str, str]]:
        for day in self.days:
            for place, turn in enumerate(re.split(r"\n(?!  )", day.entry.content)):
                speaker, _, text = turn.partition(": ")
                at = (day.entry.at + timedelta(seconds=place)).isoformat()
                line = {"sender_id": speaker, "sender_name": speaker, "text": text, "created_at": at}
                yield {"interface_path": f"local/{self.name}", **line}


def read(path: Path) -> Iterator[Talk]:
    for sample in json.loads(path.read_bytes()):
        days = list(facts.sessions(sample))
        yield Talk(
            sample["sample_id"], days, [pair for day in days for pair in zip(day.questions, day.answers, strict=True)]
        )


def summarising(talks: list[Talk], call: Call) -> dict[str, Any]:
    """The set's own summary of the session in the prompt. The check finds nothing wrong."""
    if "summary" not in call.keys:
        return {"unsupported": []}
    known = (pair for talk in talks for day in talk.days for pair in day.summaries.items())
    summary = " ".join(text for passage, text in known if passage in call.user)
    return {"summary": summary, "tags": [], "feeling": "", "confidence": 0.95, "declined": not summary}


def context(web: httpx2.Client, chat: str, question: str) -> str:
    asked = {"interface_path": chat, "q": question, "chars": CHARS}
    return str(web.get(f"{API}/context", params=asked).raise_for_status().json()["text"])  # type: ignore[arg-type]


def whole_memories(web: httpx2.Client, chat: str, question: str) -> str:
    found = web.get(f"{API}/memories", params={"interface_path": chat, "q": question}).raise_for_status().json()
    return "\n".join(memory["content"] for memory in found["memories"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conversations", type=Path)
    parser.add_argument("--no-peer", action="store_true", help="leave Mem0 out")
    args = parser.parse_args()
    talks = list(read(args.conversations))
    with ExitStack() as stack:
        model = stack.enter_context(ScriptedModel(partial(summarising, talks)))
        rig = Rig(stack.enter_context(Fleet()), stack.enter_context(Telegram()), [], 1)
        web = stack.enter_context(rig.web(store := rig.empty()))
        for talk in talks:
            web.post(f"{API}/lines", json=list(talk.lines())).raise_for_status()
            for day in talk.days:
                entry = {"text": day.entry.content, "created_at": day.entry.at.isoformat()}
                web.post(f"{API}/diary", json=entry | {"interface_path": f"local/{talk.name}-diary"}).raise_for_status()
        rig.workers(store, f"celery,{MEMORY}", cortex=model.name, cortex_url=model.url)
        compact(rig, store)
        confirm("days left in the diary", store.value("SELECT count(*) FROM ai_diary"), 0)
        ways: dict[str, Callable[[str, str], str]] = {
            "GET /context": partial(context, web),
            "The same, with each day posted as a diary entry": lambda chat, asked: context(web, f"{chat}-diary", asked),
            "Whole memories, from GET /memories": partial(whole_memories, web),
        }
        if not args.no_peer:
            mem0 = stack.enter_context(mem0_search(store))
            lines = (line for talk in talks for line in talk.lines())
            mem0.add((line["interface_path"], f"{line['sender_name']}: {line['text']}") for line in lines)
            ways["Mem0's search"] = lambda chat, asked: "\n".join(mem0.search(chat, asked, count=40)[1])
        rows = []
        for name, ask in ways.items():
            found, asked = Counter[bool](), Counter[bool]()
            for talk in talks:
                for question, answer in talk.questions:
                    text = ask(f"local/{talk.name}", question)[:CHARS]
                    found[talk.name in facts.TUNED_ON] += facts.holds(facts.terms(text), answer)
                    asked[talk.name in facts.TUNED_ON] += 1
            shares = [(found[True], asked[True]), (found[False], asked[False]), (found.total(), asked.total())]
            rows.append([name, *(f"{some / total:.1%} of {total}" if total else "" for some, total in shares)])
    facts.show(f"Answers in {CHARS:,} characters", "Returned|Tuned on|Held out|All", rows)


if __name__ == "__main__":
    main()
