"""A scripted reader of chats, and a clock that stands on a known Monday.

PYTEST_DONT_REWRITE: tests also import it, which comes first.
"""

from datetime import UTC, datetime

import pytest

from grillo_tasks.chats.history import History
from grillo_tasks.memory.notes import book
from grillo_tasks.store import clock
from grillo_tasks.store.db import transaction
from tests.support.world import answer

DM = "telegram_bot/700"
MONDAY, FRIDAY = datetime(2035, 1, 8, 12, tzinfo=UTC), "2035-01-12"
EXAM_LINE = "My exam is on Friday, ask me how it went"


def note(kind, text, quote, date="", replaces=""):
    return {"kind": kind, "text": text, "quote": quote, "date": date, "replaces": replaces}


EXAM = note("plan", "Ada has her statistics exam.", "My exam is on Friday", FRIDAY)


class Reader:
    """Gives each of its notes when the reading call shows it that note's quote."""

    def __init__(self, grillo):
        self.grillo, self.known = grillo, [EXAM]
        grillo.set(observer_notes=True)
        grillo.model.script = self
        clock.move_to(MONDAY)

    def __call__(self, call):
        if "notes" not in call.keys:
            return answer(call)
        return {"notes": [each for each in self.known if each["quote"] in call.user.partition("New lines:")[2]]}

    @property
    def readings(self):
        return [call for call in self.grillo.model.calls if "notes" in call.keys]

    @property
    def writings(self):
        return [call for call in self.grillo.model.calls if not call.schema]

    def says(self, text, chat=DM, **span):
        """A person's line, an hour ago unless told otherwise, and the bot's answer to it."""
        line_id = self.grillo.line(chat, text, **(span or {"hours": 1}))
        self.grillo.line(chat, "I see.", sender="self", **(span or {"hours": 1}))
        return line_id

    def run_at(self, day, hour):
        """An observer run on this day of January, in UTC."""
        clock.move_to(MONDAY.replace(day=day, hour=hour))
        return self.grillo.run("observe")

    def current(self, chat=DM):
        with transaction() as db:
            return [(each.kind, each.text) for each in book.current(History(db, chat))]

    def follow_ups(self):
        """The day of the month on which each was sent."""
        sent = "grillo.outbox m JOIN grillo.drafts d ON d.id = m.draft_id WHERE follow_up AND m.status = 'sent'"
        return [at.day for at in self.grillo.column(f"SELECT said_at FROM {sent} ORDER BY 1")]


@pytest.fixture
def reader(grillo):
    return Reader(grillo)
