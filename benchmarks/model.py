"""The scripted model, in a process of its own. A model's name is its delay: `after-500` answers in 500 ms."""

import json
import re
import threading
import time
from typing import Any

from benchmarks import prose
from tests.support.model import Call, Response, ScriptedModel, plausible

TALLY = "tally"
"""Asking this model gives the calls answered since it was last asked, and the most that were in flight."""

_messages, _lock = prose.lines("model"), threading.Lock()


def opening(day: str) -> str:
    """An honest summary: the day's first words, up to a seventh of it."""
    day = re.sub(r"^\[.*\]\n", "", day)  # The heading that Grillo adds.
    return day[: min(max(len(day) // 7, 60), 400)].rpartition(" ")[0].rstrip(",;:.") + "."


def script(call: Call) -> Any:
    if call.body["model"] == TALLY:
        tally = {"calls": len(model.calls) - 1, "peak": model.peak}
        model.reset()
        return Response(body=tally)
    time.sleep(int(call.body["model"].removeprefix("after-")) / 1000)
    if "summary" in call.keys:
        return {"summary": opening(call.user), "tags": [], "feeling": "calm", "confidence": 0.95, "declined": False}
    if call.keys == ["notes"]:
        said = call.user.rpartition("\n")[2].partition(": ")[2]
        return {"notes": [{"quote": said, "kind": "fact", "text": said}]}
    if call.keys:
        return plausible(call)
    if "tools" in call.body:
        return _for_langmem(call)
    if "response_format" not in call.body:
        with _lock:
            return next(_messages)
    return {"memory": [{"id": "0", "text": opening(_day_in(call.user, r"## New Messages\s+user: (.*?)\n\n## "))}]}


def _day_in(prompt: str, pattern: str) -> str:
    return str(re.findall(pattern, prompt, re.DOTALL)[-1])


def _for_langmem(call: Call) -> Response:
    memory = {"content": opening(_day_in(call.user, r"Human Message =+\s+(.*?)\n</session"))}
    tool = {"id": "call", "type": "function", "function": {"name": "Memory", "arguments": json.dumps(memory)}}
    choice = {"index": 0, "message": {"role": "assistant", "tool_calls": [tool]}, "finish_reason": "tool_calls"}
    return Response(body={"id": "scripted", "object": "chat.completion", "model": "scripted", "choices": [choice]})


if __name__ == "__main__":
    with ScriptedModel(script) as model:
        next(_messages)
        print(model.url, flush=True)
        threading.Event().wait()
