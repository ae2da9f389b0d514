"""One chat, one prompt: the persona, that chat's lines, and what is recalled of that chat. Nothing else gets in."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from grillo_tasks.chats import records
from grillo_tasks.chats.history import History, Line
from grillo_tasks.cortex import budget, prompts, written
from grillo_tasks.cortex.turns import Turn, plain_name
from grillo_tasks.cortex.written import NoMessage
from grillo_tasks.memory.recall.context import context
from grillo_tasks.store import host

LINES = 30

_RECENT = timedelta(hours=1)
"""An older line is shown with its age, so that its "tomorrow" is not taken for today's."""
_SPANS = (("days", 86400), ("hours", 3600), ("minutes", 60))


@dataclass(frozen=True)
class Scene:
    """A chat as a draft saw it."""

    name: str
    persona: str
    fallback_text: str
    now: datetime
    lines: list[Line]
    recalled: str = ""

    @classmethod
    def read(cls, history: History, lines: list[Line] | None = None, left_out: Sequence[Line] = ()) -> Scene:
        """The caller holds the chat's lock. By default the lines are its newest. Recall brings back none `left_out`."""
        db, bot, record = history.db, host.of(history.db), history.row
        lines = history.conversation(LINES) if lines is None else lines[-LINES:]
        persona, timezone = (record.persona, record.timezone) if record else (None, None)
        topic = " ".join([line.text[:1000] for line in reversed(lines) if not line.own][:3])
        in_view = {line.id for line in (*lines, *left_out)}
        recalled = context(history, topic, in_view=in_view, or_latest=True).text
        now = db.now.astimezone(ZoneInfo(timezone) if timezone else bot.zone)
        return cls(records.bot_name(db, record), persona or bot.persona, bot.fallback_text, now, lines, recalled)

    def context(self, person: str, window: int) -> str:
        """The opening of a system prompt. It takes at most about two fifths of the window."""
        return prompts.render(
            "context",
            name=self.name,
            persona=budget.clip(self.persona, window // 4),
            group=self.is_group,
            person=person,
            now=f"{self.now:%A %Y-%m-%d %H:%M} ({self.now.tzinfo})",
            recalled=budget.clip(self.recalled, window // 6),
        )

    @cached_property
    def is_group(self) -> bool:
        return len({line.speaker for line in self.lines if not line.own}) > 1

    def turn(self, line: Line, *, dated: bool = True) -> Turn:
        """The bot's own lines carry no name and no age, since a model copies the form of its earlier turns."""
        if line.own:
            return Turn(True, line.text)
        age = f"[{self.since(line)} ago] " if dated and self.now - line.at >= _RECENT else ""
        return Turn(False, age + line.text, line.speaker if self.is_group else "")

    def since(self, line: Line) -> str:
        seconds = max((self.now - line.at).total_seconds(), 0)
        unit, length = next(span for span in _SPANS if seconds >= 2 * span[1] or span is _SPANS[-1])
        return f"{seconds // length:.0f} {unit}"

    def message_in(self, text: str, *prompt_names: str) -> str | NoMessage:
        """What of the model's text may be sent to this chat."""
        speakers = {self.name, *(plain_name(line.speaker) for line in self.lines)}
        wording = "\n".join(map(prompts.wording, ("context", *prompt_names)))
        message = written.message_in(text, speakers=speakers, wording=wording)
        return NoMessage.UNFIT if message == self.fallback_text else message
