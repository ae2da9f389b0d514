"""Days that were tried and have no memory: what the model has said of them so far, and when to try them again."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from hashlib import sha256
from typing import Any

from sqlalchemy import bindparam, delete, select, update
from sqlalchemy.dialects.postgresql import insert

from grillo_tasks.beats.compaction import diary
from grillo_tasks.cortex import models
from grillo_tasks.cortex.client import Ask
from grillo_tasks.cortex.replies import Reply
from grillo_tasks.store.db import Db, Values
from grillo_tasks.store.ledgers import Day
from grillo_tasks.store.tables import UnfinishedDay
from grillo_tasks.text.counting import some

MAX_FAILURES = 5
"""A day is then set aside. Before that it sits out 0, 1, 3 and 7 nights."""

_OF_DAY = (UnfinishedDay.chat == bindparam("chat")) & (UnfinishedDay.day == bindparam("day"))
_EARLIER = select(UnfinishedDay).where(_OF_DAY)


class Progress:
    """One try of a day. A prompt that the model has already answered is not paid for again."""

    def __init__(self, db: Db, day: Day, ask: Ask) -> None:
        self._day, self._ask = day, ask
        earlier = db.row(_EARLIER, chat=day.chat, day=day.day)
        self._known = earlier is not None
        same = earlier if earlier and earlier.tried_with == _tried_with(day.source_ids) else None
        self._failures = same.failures if same else 0
        self._answers: dict[str, Any] = dict(same.answers) if same else {}

    def ask[R: Reply](
        self,
        system: str,
        user: str,
        reply: type[R],
        *,
        max_tokens: int,
        temperature: float,
        max_chars: Mapping[str, int] = {},
    ) -> R:
        key = sha256(f"{system}\0{user}".encode(errors="replace")).hexdigest()
        if key in self._answers:
            return reply.model_validate(self._answers[key])
        answer = self._ask(system, user, reply, max_tokens=max_tokens, temperature=temperature, max_chars=max_chars)
        self._answers[key] = answer.model_dump(mode="json")
        return answer

    # The caller writes the day's own row first, so that a day which was cancelled or forgotten stores nothing.

    def interrupted(self, db: Db) -> None:
        """The day is not at fault. The next try goes on from here."""
        self._store(db, self._failures, self._answers)

    def failed(self, db: Db, *, keep_answers: bool) -> None:
        self._store(db, self._failures + 1, self._answers if keep_answers else {})

    def finished(self, db: Db) -> None:
        if self._known:
            db.run(delete(UnfinishedDay).where(_OF_DAY), chat=self._day.chat, day=self._day.day)

    def _store(self, db: Db, failures: int, answers: dict[str, Any]) -> None:
        values: Values = {
            UnfinishedDay.tried_at: db.now,
            UnfinishedDay.tried_with: _tried_with(self._day.source_ids),
            UnfinishedDay.failures: failures,
            UnfinishedDay.nights_to_skip: 2 ** (failures - 1) - 1 if self._failures < failures < MAX_FAILURES else 0,
            UnfinishedDay.answers: answers,
        }
        new = insert(UnfinishedDay).values(
            {UnfinishedDay.chat: self._day.chat, UnfinishedDay.day: self._day.day, **values}
        )
        db.run(new.on_conflict_do_update(index_elements=[UnfinishedDay.chat, UnfinishedDay.day], set_=values))


def by_day(db: Db) -> dict[tuple[str, date], UnfinishedDay]:
    return {(row.chat, row.day): row for row in db.rows(select(UnfinishedDay))}


def rests(day: UnfinishedDay | None, source_ids: Sequence[int], *, nightly: bool) -> bool:
    """Whether a pass leaves this day out. Another model, or another row of the day, gives it a fresh start."""
    if day is None or day.tried_with != _tried_with(source_ids):
        return False
    return day.failures >= MAX_FAILURES or (nightly and day.nights_to_skip > 0)


def count_a_night(db: Db) -> None:
    resting = update(UnfinishedDay).where(UnfinishedDay.nights_to_skip > 0)
    db.run(resting.values({UnfinishedDay.nights_to_skip: UnfinishedDay.nights_to_skip - 1}))


def drop_those_that_are_gone(db: Db, rows: list[diary.DiaryRow]) -> None:
    """The host may have deleted a day, or compacted it itself. `rows` is the whole diary."""
    raw = {(row.chat, row.day) for row in rows if not row.covered}
    for chat, day in by_day(db).keys() - raw:
        db.run(delete(UnfinishedDay).where(UnfinishedDay.chat == chat, UnfinishedDay.day == day))


def problems(db: Db) -> Iterator[str]:
    aside = select(UnfinishedDay.day, UnfinishedDay.chat).where(UnfinishedDay.failures >= MAX_FAILURES)
    if days := db.tuples(aside.order_by(UnfinishedDay.day)):
        day, chat = days[0]
        command = f"grillo compact --day {day}" + (f" --chat {chat}" if chat else "")
        yield (
            f"{some(len(days), 'day')} failed {MAX_FAILURES} times, and will stay raw in the diary: "
            f"try a larger model, or run `{command}` to see why"
        )


def _tried_with(source_ids: Sequence[int]) -> str:
    model = models.memory()
    return sha256(repr((model.name, model.window, list(source_ids))).encode()).hexdigest()
