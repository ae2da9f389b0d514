"""Carrying the edit or deletion of a line into the diary day that was made of it."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import delete, select, update

from grillo_tasks.beats.compaction import diary, restore
from grillo_tasks.chats.credits import credit, credited
from grillo_tasks.chats.forget import OWN_DIARY
from grillo_tasks.chats.paths import paths_of
from grillo_tasks.memory.recall.shelves import FOLDED, made_of_lines
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import ArchivedEntry, DiaryColumns, DiaryEntry, HistoryLine
from grillo_tasks.store.ledgers import Day
from grillo_tasks.store.tables import Chat, Compaction, Source, UnfinishedDay

_LONGEST_DAY = timedelta(hours=26)
_NEXT_SPEAKER = re.compile(r"\n(?!  )")


def change(db: Db, chat: Chat, line: HistoryLine, text: str | None) -> None:
    """Call it under the chat's lock, before the history changes. With no `text`, the line goes.

    A memory of the old words would be false, or would keep what was deleted, so it goes at once. Its day is then raw in
    the diary again, and the next pass compacts it.
    """
    # The diary comes first: a compaction that is moving the row to the archive has finished once the row is locked.
    days = [(table, row) for table in (DiaryEntry, ArchivedEntry) for row in _days_after(db, table, chat.chat, line)]
    for table, row in sorted(days, key=lambda day: day[1].created_at):  # The next day may hold the same words.
        if (changed := _changed(row.content, line, text)) is not None:
            return _rewrite(db, chat.chat, table, row.id, changed)


def _days_after(db: Db, table: type[DiaryColumns], chat: str, line: HistoryLine) -> Sequence[Any]:
    """The rows that may hold the line. Each has the time of its own last line."""
    rows = select(table.id, table.created_at, table.content).where(
        table.interface == OWN_DIARY,
        table.chat_id == chat,
        table.created_at.between(line.created_at, line.created_at + _LONGEST_DAY),
        made_of_lines(table),
    )
    return db.tuples(rows.order_by(table.created_at).with_for_update(of=table), paths=paths_of(db, chat))


def _changed(content: str, line: HistoryLine, text: str | None) -> str | None:
    """None if the day does not hold the line. The bot may have had another name then."""
    turns = _NEXT_SPEAKER.split(content)
    said, speaker = credited("", line.message_text), credit(line.sender_name or line.sender_id or "", "", own=False)
    names = {at: turn.removesuffix(said) for at, turn in enumerate(turns) if turn[turn.find(": ") :] == said}
    if not names:
        return None
    at = max(names, key=lambda at: (names[at] == speaker, -at))
    turns[at : at + 1] = [] if text is None else [credited(names[at], text)]
    return "\n".join(turns)


def _rewrite(db: Db, chat: str, table: type[DiaryColumns], row_id: int, content: str) -> None:
    row = update(table).where(table.id == row_id).values({table.content: content, table.thread_id: FOLDED})
    day = db.one(row.returning(table.created_at)).astimezone(diary.zone_of(db, chat)).date()
    source = db.row(select(Source).where((Source.diary_id if table is DiaryEntry else Source.archive_id) == row_id))
    if source and not source.restored:
        restore.reopen(db, Compaction.id == source.compaction_id)
        table, row_id = DiaryEntry, source.diary_id
    if not content:
        db.run(delete(table).where(table.id == row_id))
    # What the model said of the day on a try that did not finish, or in a dry run.
    db.run(delete(UnfinishedDay).where(UnfinishedDay.chat == chat, UnfinishedDay.day == day))
    shown = (Day.chat == chat) & (Day.day <= day) & (Day.last_day >= day) & Day.memory_content.is_not(None)
    db.run(update(Day).where(shown).values({Day.memory_content: ""}))
