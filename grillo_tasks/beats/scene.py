"""One chat, one prompt: the persona, that chat's lines, and that chat's memories. Nothing else gets in."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import jinja2
from pydantic.json_schema import SkipJsonSchema

from grillo_tasks.chats import records
from grillo_tasks.chats.history import History, Line
from grillo_tasks.cortex import budget, fleet
from grillo_tasks.cortex.replies import Flag, Reply, Text
from grillo_tasks.cortex.speech import spoken
from grillo_tasks.jobs.owed import Job
from grillo_tasks.memory import search as memories
from grillo_tasks.settings import settings
from grillo_tasks.store import host

LINES = 30
MEMORIES = 3
LEAVE_ALONE = "leave_alone"

_CHAT = Path(__file__).with_name("chat.txt")


class Said(Reply):
    message: Text = ""
    leave_alone: SkipJsonSchema[Flag] = False
    """Read but not asked for: bound to a schema, a small model picks a flag's value at random."""


@dataclass(frozen=True)
class Scene:
    """A chat as a draft saw it."""

    name: str
    persona: str
    fallback_text: str
    now: datetime
    lines: list[Line]
    memories: list[str]

    @classmethod
    def read(cls, history: History) -> "Scene":
        """The caller holds the chat's lock."""
        db, bot = history.db, host.of(history.db)
        lines = history.conversation(LINES)
        record = records.find(db, history.chat)
        persona, timezone = (record.persona, record.timezone) if record else (None, None)
        topic = " ".join([line.text[:1000] for line in reversed(lines) if not line.own][:3])
        found = memories.search(db, history.chat, topic, MEMORIES) or memories.search(db, history.chat, limit=1)
        now = db.now.astimezone(ZoneInfo(timezone) if timezone else bot.zone)
        return cls(bot.name, persona or bot.persona, bot.fallback_text, now, lines, [m.content for m in found])

    def write(
        self, job: Job[Any], prompt: Path, *, max_chars: int, open_since: datetime | None = None, **values: object
    ) -> str:
        """Have the model write the bot's next line. Gives "" if it wrote nothing fit to send, or LEAVE_ALONE.

        An unanswered line from before `open_since` is marked as old.
        """
        window = settings().cortex_context_tokens
        reply_tokens = min(max_chars, window // 4)
        system = _template(prompt).render(name=self.name, persona=budget.clip(self.persona, window // 4), **values)
        room = budget.room(system, _source(_CHAT), reply_tokens=reply_tokens)
        recalled = [budget.clip(" ".join(memory.split()), room // (4 * MEMORIES)) for memory in self.memories]
        lines = self._transcript(room - sum(budget.tokens(memory) + 2 for memory in recalled), open_since)
        user = _template(_CHAT).render(
            now=f"{self.now:%A %Y-%m-%d %H:%M} ({self.now.tzinfo})", memories=recalled, lines=lines
        )
        said = fleet.ask(
            job, system, user, Said, max_tokens=reply_tokens, temperature=0.7, max_chars={"message": max_chars}
        )
        if said.leave_alone or said.message.lower().strip(" .\"'<>[]").startswith(LEAVE_ALONE):
            return LEAVE_ALONE
        speakers = {self.name, *(line.speaker for line in self.lines)}
        text = spoken(said.message, speakers=speakers, labels=[*_labels(prompt), *_labels(_CHAT)])
        return "" if self._parrots(text) or text == self.fallback_text or LEAVE_ALONE in text else text

    def _parrots(self, text: str) -> bool:
        """Whether the text only hands a person their own line, or their own question, back."""
        theirs = (line.text.strip() for line in self.lines if not line.own)
        return len(text) > 20 and any(text == line or (text.endswith("?") and text in line) for line in theirs)

    def _transcript(self, room: int, open_since: datetime | None) -> list[str]:
        """The newest lines that fit in so many tokens."""
        shown: list[str] = []
        answered = False
        for line in reversed(self.lines):
            speaker = f"{self.name} (you)" if line.own else " ".join(line.speaker.split())[:64]
            mark = _age((self.now - line.at).total_seconds())
            if not line.own:
                mark += ", answered" if answered else ", old" if open_since and line.at <= open_since else ""
            # Indented, a person's own line breaks cannot pass for someone else's line.
            whole = f"[{mark}] {speaker}: " + "\n  ".join(line.text.splitlines())
            text = budget.clip(whole, room // 2 if shown else room * 3 // 4)
            if shown and text != whole and room < 100:
                break
            shown.append(text if text == whole else f"{text} …")
            room -= budget.tokens(shown[-1]) + 1
            answered |= line.own
        return shown[::-1]


def _age(seconds: float) -> str:
    for unit, length, least in ("d", 86400, 2), ("h", 3600, 1), ("min", 60, 1):
        if seconds >= length * least:
            return f"{seconds // length:.0f} {unit} ago"
    return "just now"


@cache
def _source(path: Path) -> str:
    return path.read_text("utf-8")


@cache
def _template(path: Path) -> jinja2.Template:
    template: jinja2.Template = jinja2.Template(_source(path), trim_blocks=True, undefined=jinja2.StrictUndefined)
    return template


@cache
def _labels(path: Path) -> list[str]:
    """A prompt's fixed wording, which a weak model may echo."""
    lines = (line.partition("{")[0].strip() for line in _source(path).splitlines())
    return [sentence for line in lines if len(line) > 8 for sentence in (line, *line.split(". "))]
