"""One day, or one cluster, from its rows to its outcome."""

from contextlib import nullcontext
from functools import partial
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, bindparam, select
from sqlalchemy.exc import DBAPIError

from grillo_tasks.beats.compaction import diary, restore, sources
from grillo_tasks.beats.compaction.sources import WholeRow
from grillo_tasks.beats.compaction.unfinished import Progress
from grillo_tasks.beats.compaction.write import Changed, write
from grillo_tasks.chats import records
from grillo_tasks.cortex import fleet
from grillo_tasks.cortex.allowance import OverBudget
from grillo_tasks.cortex.errors import Misconfigured, Unavailable
from grillo_tasks.jobs import locks
from grillo_tasks.jobs.owed import Job
from grillo_tasks.logs import describe
from grillo_tasks.memory.summaries import Entry, Memory, NoMemory, make_memory, source_chars
from grillo_tasks.settings import settings
from grillo_tasks.store import bulk
from grillo_tasks.store.db import OUTAGES, Db, Values, persistently, transaction
from grillo_tasks.store.host_tables import DiaryEntry
from grillo_tasks.store.ledgers import Day
from grillo_tasks.store.statuses import Status
from grillo_tasks.store.tables import Compaction, Run

_IS_DRY = select(Run.dry_run).where(Run.id == bindparam("run_id"))


def compact_day(job: Job[Day]) -> None:
    with locks.claim(f"day:{job.row.source_ids[0]}") as free:
        if not free:
            return job.wait(2, "another task has this day")
        with transaction() as db:
            attempt = _Attempt(db, job)
        attempt.run()


class _Attempt:
    def __init__(self, db: Db, job: Job[Day]) -> None:
        self.job, self.day = job, job.row
        chat = records.find(db, self.day.chat) if self.day.chat else None
        self.author, self.zone = records.bot_name(db, chat), diary.zone_named(db, chat.timezone if chat else None)
        with restore.as_if_reopened(db, self.replaced) if self.day.replaces else nullcontext():
            self.rows = sources.read(db, DiaryEntry, self.day.source_ids)
        self.entries = [_entry(row, self.zone) for row in self.rows]
        self.dry_run = bool(db.value(_IS_DRY, run_id=self.day.run_id))
        self.progress = Progress(db, self.day, partial(fleet.ask, job))
        self.sizes: Values = {Day.source_chars: source_chars(self.entries)}

    @property
    def replaced(self) -> ColumnElement[bool]:
        return bulk.among(Compaction.id, self.day.replaces or ())

    def run(self) -> None:
        # The host moves a row's time when it appends to it.
        if len(self.rows) < len(self.day.source_ids) or self.entries[-1].at.date() > self.day.last_day:
            return self.job.end(Status.WRITE_FAILED, "the day changed after the pass began", self.sizes)
        try:
            memory = make_memory(self.entries, self.progress.ask, author=self.author)
            persistently(lambda db: self._store(db, memory))
        except NoMemory as refusal:
            self._fail(Status(refusal.outcome), refusal.detail, keep_answers=False)
        except (Unavailable, Misconfigured) as error:
            if isinstance(error, Unavailable) and error.asked:
                return self._fail(Status.MODEL_UNAVAILABLE, str(error), keep_answers=True)
            persistently(partial(self._wait, error))
        except Changed as change:
            self.job.end(Status.WRITE_FAILED, str(change), self.sizes)
        except DBAPIError as error:
            if isinstance(error, OUTAGES) and error.connection_invalidated:
                raise
            self._fail(Status.WRITE_FAILED, describe(error), keep_answers=True)

    def _store(self, db: Db, memory: Memory) -> None:
        keep_raw = memory.confidence < settings().compact_replace_min_confidence
        outcome = Status.KEPT_RAW if keep_raw else Status.PERSISTED
        shown = {Day.summary_chars: len(memory.content), Day.memory_content: memory.content if self.dry_run else None}
        if self.day.replaces and self.day.chat:
            records.lock(db, self.day.chat)
        # The fence comes before the write: it waits for a cancel or a forget that is under way, and then stops it.
        self.job.settle(db, outcome, _detail(memory, keep_raw=keep_raw), {**self.sizes, **shown})
        if not self.dry_run:
            if self.day.replaces:
                restore.reopen(db, self.replaced)
            write(db, self.day, self.rows, memory, self.zone, keep_raw=keep_raw)
            self.progress.finished(db)

    def _wait(self, error: Unavailable | Misconfigured, db: Db) -> None:
        if isinstance(error, OverBudget):  # The pass ends, and the next one takes the day.
            self.job.settle(db, Status.MODEL_UNAVAILABLE, str(error), self.sizes)
        else:
            fleet.wait(db, self.job, error)
        if self.job.spent[Day.model_calls]:
            self.progress.interrupted(db)

    def _fail(self, outcome: Status, detail: str, *, keep_answers: bool) -> None:
        def record(db: Db) -> None:
            self.job.settle(db, outcome, detail, self.sizes)
            if not self.dry_run:
                self.progress.failed(db, keep_answers=keep_answers)

        persistently(record)


def _detail(memory: Memory, *, keep_raw: bool) -> str | None:
    if keep_raw:
        return f"confidence {memory.confidence:.2f}"
    if not memory.content:
        return "it says nothing, so it has no memory"
    return "too short to shorten, so kept whole" if len(memory.content) >= memory.source_chars else None


def _entry(row: WholeRow, zone: ZoneInfo) -> Entry:
    """Everything that a row says in words, since the host searches none of it once it is archived."""
    content = row["content"]
    if (summary := (row["interaction_summary"] or "").strip()) not in content:
        content += f"\n{summary}"
    return Entry(row["created_at"].astimezone(zone), content, row["personal_thought"] or "", row["user_message"] or "")
