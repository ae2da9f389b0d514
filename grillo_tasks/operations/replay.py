"""Playing chats on a simulated clock, through the real observer. The caller provides a scratch store."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import batched
from typing import NamedTuple

from sqlalchemy import func, select, update

from grillo_tasks.beats.declaration import Call
from grillo_tasks.beats.observer.beat import BEAT
from grillo_tasks.beats.upkeep import run_to_rest
from grillo_tasks.chats import facts, records
from grillo_tasks.chats.facts import OUTREACH
from grillo_tasks.chats.history import History
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.chats.verdicts import Rules
from grillo_tasks.delivery import outbox
from grillo_tasks.operations import intake
from grillo_tasks.operations.inputs import NewLine
from grillo_tasks.settings import GrilloError, adopt, settings
from grillo_tasks.store import clock
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.store.ledgers import Draft, Message
from grillo_tasks.store.statuses import Outcome, Standing, Status
from grillo_tasks.store.tables import Chat

AFTERWARDS = timedelta(days=14)
"""The clock runs on for so long after the last line, to show what silence brings."""
LINES_AT_ONCE = 5000


class Held(NamedTuple):
    since: datetime
    verdict: Standing


@dataclass
class Choice:
    """A run chose this chat."""

    at: datetime
    status: Outcome
    detail: str | None
    text: str | None
    last_human_at: datetime
    next_human_at: datetime | None
    waited_for: Standing | None
    """The verdict that held the chat until this run."""
    follow_up: bool


@dataclass
class Story:
    """What happened in one chat."""

    chat: str
    human_times: list[datetime] = field(default_factory=list)
    verdicts: list[Held] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    usual_hours: list[int] = field(default_factory=list)
    """In UTC, as they were learnt by the end."""


class Replay:
    def __init__(self, lines: Iterable[NewLine], *, days: int | None, write: bool) -> None:
        """With `days`, only so many days before the last line are played. Earlier lines are history from the start."""
        self.write = write
        self.stories: dict[str, Story] = {}
        """By the path in the scratch store. Every such path is local, so nothing can be sent anywhere."""
        paths: dict[str, str] = {}
        self._lines: list[tuple[datetime, NewLine]] = []
        for line in lines:
            if line.created_at is None:
                raise GrilloError("a replay needs the time of every line, and one has no created_at")
            self._lines.append((line.created_at, line))
        if not self._lines:
            raise GrilloError("the file holds no line to replay")
        self._lines.sort(key=lambda timed: timed[0])
        for at, line in self._lines:
            chat = chat_key(line.interface_path)
            line.interface_path = paths.setdefault(chat, f"local/{len(paths)}")
            story = self.stories.setdefault(line.interface_path, Story(chat))
            if line.sender_id != "self" and not line.is_bot:
                story.human_times.append(at)
        first, last = self._lines[0][0], self._lines[-1][0]
        self.start = max(first, last - timedelta(days=days)) if days else first
        self.end = last + AFTERWARDS
        self._added = self._last_draft = 0

    def play(self, progress: Callable[[int, int], object]) -> list[Story]:
        """`progress` is called with the days played, and the days in all."""
        # In a real store the cap depends on all its other chats, which the file does not hold.
        switches = {"OBSERVER_ENABLED": "true", "OBSERVER_PROPOSE_ONLY": "false", "OUTREACH_MAX_PER_RUN": "0"}
        if not self.write:
            switches["OBSERVER_NOTES"] = "false"
        adopt({f"GRILLO_{key}": value for key, value in switches.items()})
        now = _run_after(self.start)
        while now <= self.end:
            self._run(now)
            now = _run_after(max(now, self._next_change(now) - timedelta.resolution))
            progress((min(now, self.end) - self.start).days, (self.end - self.start).days)
        with transaction() as db:
            for chat in facts.of_rows(db, db.rows(select(Chat))):
                self.stories[chat.chat].usual_hours = sorted(Rules.current(db).usual_hours(chat))
        return list(self.stories.values())

    def _run(self, now: datetime) -> None:
        clock.move_to(now)
        arrived = bisect_right(self._lines, now, key=lambda timed: timed[0])
        for batch in batched((line for _, line in self._lines[self._added : arrived]), LINES_AT_ONCE):
            with transaction() as db:
                intake.add_lines(db, batch)
        self._added = arrived
        BEAT.scan(Call(BEAT))
        if self.write:
            run_to_rest()
        with transaction() as db:
            if not self.write:
                _send_unwritten(db)
            self._note_choices(db, now)
            for path, verdict in db.tuples(select(Chat.chat, Chat.verdict)):
                seen = self.stories[path].verdicts
                if verdict and (not seen or seen[-1].verdict is not verdict):
                    seen.append(Held(now, verdict))

    def _next_change(self, now: datetime) -> datetime:
        """Runs before this would find nothing new, so they are left out."""
        with transaction() as db:
            review_at = db.value(select(func.min(Chat.review_at)))
            active = db.value(select(Chat.chat).where(Chat.verdict != Standing.INACTIVE).limit(1))
        if self.write and active:  # The reading of a chat can fall due at any run.
            return now
        next_line = self._lines[self._added][0] if self._added < len(self._lines) else None
        return min(filter(None, (review_at, next_line, self.end + timedelta.resolution)))

    def _note_choices(self, db: Db, now: datetime) -> None:
        for draft in db.rows(select(Draft).where(Draft.id > self._last_draft).order_by(Draft.id)):
            if draft.settled_at is None and not any(story.choices for story in self.stories.values()):
                raise GrilloError(f"--write: the model gave no answer: {draft.detail}")
            self._last_draft, story = draft.id, self.stories[draft.chat]
            message = db.row(select(Message).where(Message.draft_id == draft.id))
            place = bisect_right(story.human_times, now)
            last_human_at, next_human_at = [*story.human_times[place - 1 : place + 1], None][:2]
            assert last_human_at, "only an active chat is chosen"
            held = story.verdicts[-1].verdict if story.verdicts else None
            end, text = message or draft, message.text if message and self.write else None
            story.choices.append(
                Choice(now, end.status, end.detail, text, last_human_at, next_human_at, held, draft.follow_up)
            )


def _send_unwritten(db: Db) -> None:
    """Count each open draft as sent, so that the gates see what they would have seen."""
    done = {Draft.status: Status.DRAFTED, Draft.settled_at: db.now}
    for draft in db.rows(update(Draft).where(Draft.settled_at.is_(None)).values(done).returning(Draft)):
        sent = {Message.status: Status.SENT, Message.said_at: db.now, Message.settled_at: db.now}
        outbox.add(db, draft.chat, "(outreach)", OUTREACH, {**sent, Message.draft_id: draft.id})
        History(db, draft.chat).add_own(draft.chat, "(outreach)")
        records.change(db, draft.chat)


def _run_after(moment: datetime) -> datetime:
    interval = settings().observer_interval
    return datetime.fromtimestamp((moment.timestamp() // interval + 1) * interval, UTC)
