"""The model and the chat servers: slow during the storm, failing when a fault is dealt, and keeping count."""

import random
import re
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Collection
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from grillo_tasks.delivery.transports.platform import SEND_SECONDS
from tests.chaos.host import EDITED_AWAY, PLAN, babble
from tests.chaos.plan import MODEL_TIMEOUT
from tests.support import platforms
from tests.support.model import Response, ScriptedModel
from tests.support.world import ago, memory


@dataclass
class Asked:
    mark: str
    worker: str
    start: float
    keys: Collection[str]
    """Of the reply that was asked for: "notes" in a reading, and "unsupported" in the check of a summary."""
    end: float | None = None


class Outside(ExitStack):
    """Set `host` before any worker starts."""

    def __init__(self, seed):
        super().__init__()
        self.seed, self.host, self.slow = seed, None, True
        self.model = self.enter_context(ScriptedModel(self._answer))
        self.fallback = self.enter_context(ScriptedModel(self._answer_as_fallback))
        self.fallback_calls = 0
        self.answering = threading.Lock()
        kinds = platforms.Telegram, platforms.Discord, platforms.Matrix, platforms.Webhook
        self.servers = [self.enter_context(kind()) for kind in kinds]
        self.dealt = {server: deque() for server in (self.model, *self.servers)}
        """The faults that each server's coming requests will meet."""
        self.met = Counter()
        self.down, self.calls_while_down = False, 0
        self.calls: list[Asked] = []
        self.written = defaultdict(list)
        """The model's messages, by the chat that its prompt was about."""
        self.first_tries = {}
        """When anything first came to a server, by path."""
        self.tries = defaultdict(list)
        """The times at which each part came, by path and key. A 429 is left out, since it leaves no doubt."""
        self.unanswered = set()
        """The paths of the sends that got no clear answer."""
        self.refused = set()
        self.hung = {}
        """Until when a server answers nothing."""
        self.asked_about_plan = set()
        self.environment = {"GRILLO_CORTEX": self.model.name, "GRILLO_CORTEX_URL": self.model.url}
        self.environment |= {"GRILLO_CORTEX_FALLBACK": "spare", "GRILLO_CORTEX_FALLBACK_URL": self.fallback.url}
        for server in self.servers:
            server.script = partial(self._take, server)
            self.environment |= server.environment

    def open_calls(self, worker=None):
        return [call for call in self.calls[-1000:] if call.end is None and worker in (None, call.worker)]

    def _next_fault(self, server):
        """Most requests get through. If each probe of a held server met a fault, the storm would be one long outage."""
        if random.random() > 1 / 3:
            return None
        with suppress(IndexError):
            self.met[fault := self.dealt[server].popleft()] += 1
            return fault
        return None

    def _answer_as_fallback(self, call):
        self.fallback_calls += not self.down
        return self._answer(call, self.fallback)

    def _answer(self, call, server=None):
        if self.down:
            self.calls_while_down += 1
            return Response(503)
        prompt = call.prompt
        mark = re.search(r"\b[cd]1\d{5}\b", prompt)[0]
        chat = self.host.chats.get(mark)
        # Each worker has its name for an API key.
        asked = Asked(mark, call.headers["authorization"].split()[-1], time.time(), call.keys)
        self.calls.append(asked)
        rng = random.Random(f"{self.seed} {mark} {asked.start}")
        try:
            if self.slow and chat and chat.kind == "bad_prompt":
                return Response(500)
            match None if server else self._next_fault(self.model):
                case "model_fails":
                    return Response(rng.choice([500, 502, 503]))
                case "model_429":
                    return Response(429, headers={"Retry-After": "2"})
                case "model_hangs":
                    time.sleep(MODEL_TIMEOUT + 1)
            time.sleep(self.slow * rng.uniform(0.3, 2.5 if mark in self.host.days else 1.2))
        finally:
            with self.answering:
                asked.end = time.time()
        if "unsupported" in call.keys:
            return {"unsupported": []}
        if "summary" in call.keys:
            return memory(confidence=0.5 if mark.endswith("7") else 0.95)  # A tenth of the days stay raw.
        if "notes" in call.keys:
            return {"notes": self._notes(prompt, mark)}
        if chat.kind == "speechless":
            return ""
        if "Ada has a violin exam" in prompt:
            self.asked_about_plan.add(mark)
        self.written[mark].append(text := f"{babble(rng, 12)} {mark}" + " Bertram" * (EDITED_AWAY in prompt))
        return text

    def _notes(self, prompt, mark):
        day = (ago(days=3).astimezone(self.host.zone).date() + timedelta(days=1)).isoformat()
        notes = [
            {"quote": PLAN, "kind": "plan", "text": "Ada has a violin exam.", "date": day},
            {"quote": EDITED_AWAY, "kind": "fact", "text": "Ada's walrus is called Bertram."},
            {"quote": f"My locker is {mark}", "kind": "fact", "text": f"Ada's locker is {mark}."},
        ]
        return [note for note in notes if note["quote"] in prompt]

    def _take(self, server, message):
        self.first_tries.setdefault(message.path, now := time.time())
        if self.host.by_path[message.path].kind == "blocked":
            self.refused.add(message.path)
            return platforms.Blocked()
        rng = random.Random(f"{self.seed} {message.path} {now}")
        time.sleep(self.slow * rng.uniform(0.1, 0.9))
        fault = "chat_hangs" if time.time() < self.hung.get(server, 0) else self._next_fault(server)
        if fault == "chat_429":
            return platforms.RateLimit(rng.randint(1, 3), platform=rng.random() < 0.3)
        self.tries[message.path, message.key].append(now)
        if fault:
            self.unanswered.add(message.path)
        if fault == "chat_hangs":
            hang = platforms.TakeAndHang()
            timer = threading.Timer(SEND_SECONDS + 2, hang.event.set)
            timer.daemon = True
            timer.start()
            return hang
        if fault == "chat_takes_and_fails":
            return rng.choice([platforms.TakeAndDrop(), platforms.ServerError(take=True)])
        return platforms.ServerError() if fault else None
