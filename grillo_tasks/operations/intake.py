"""Taking in lines and diary rows. Taking the same ones again adds nothing, even after they were archived."""

from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta
from hashlib import blake2b
from zoneinfo import ZoneInfo

from grillo_tasks.chats import records as chats
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.operations.inputs import NewDiary, NewLine
from grillo_tasks.settings import GrilloError
from grillo_tasks.store import host
from grillo_tasks.store.db import Db

BATCH = 2000
Slot = tuple[str, datetime]
"""A path and a time, which no two lines share."""

_TICK = timedelta(microseconds=1)


def counts(read: int, added: int) -> dict[str, int]:
    return {"read": read, "added": added, "skipped": read - added}


def add_lines(db: Db, lines: Sequence[NewLine]) -> int:
    """Gives how many were new."""
    forgotten = _forgotten(db, {line.interface_path for line in lines})
    lines = [line for line in lines if not _is_forgotten(forgotten, line.interface_path, line.created_at)]
    fresh = [line for line, new in zip(lines, _receive(db, [_identity(line) for line in lines]), strict=True) if new]
    # Of two lines that ask for one slot, the later moves on by a microsecond.
    slots: dict[Slot, NewLine] = {}
    last: dict[Slot, datetime] = {}
    for line in fresh:
        asked = (line.interface_path, line.created_at or db.now)
        at = last.get(asked, asked[1])
        while (line.interface_path, at) in slots:
            at += _TICK
        slots[line.interface_path, at], last[asked] = line, at
    added = 0
    while slots:
        keys = list(slots)
        clashes = [
            clash for start in range(0, len(keys), BATCH) for clash in _insert(db, keys[start : start + BATCH], slots)
        ]
        added += len(slots) - len(clashes)
        slots = _moved_on(db, {slot: slots[slot] for slot in clashes})
    return added


def _identity(line: NewLine) -> str | None:
    if line.id:
        return f"id\0{line.interface_path}\0{line.id}"
    if line.created_at:
        return f"line\0{line.interface_path}\0{line.created_at.timestamp()}\0{line.sender_id}\0{line.text}"
    return None


def _insert(db: Db, keys: list[Slot], slots: dict[Slot, NewLine]) -> list[Slot]:
    """Gives the slots that were taken."""
    lines = [slots[key] for key in keys]
    taken = db.column(
        """
        WITH new AS (
            SELECT * FROM unnest(
                CAST(:paths AS text[]), CAST(:times AS timestamptz[]), CAST(:ids AS text[]), CAST(:names AS text[]),
                CAST(:texts AS text[])
            ) WITH ORDINALITY AS new (path, at, sender_id, sender_name, text, place)
        ), added AS (
            INSERT INTO chat_history_cache (interface_path, created_at, sender_id, sender_name, message_text)
            SELECT path, at, sender_id, sender_name, text FROM new ORDER BY place
            ON CONFLICT DO NOTHING RETURNING interface_path AS path, created_at AS at
        )
        SELECT place FROM new LEFT JOIN added USING (path, at) WHERE added.at IS NULL ORDER BY place
        """,
        paths=[path for path, _ in keys],
        times=[at.isoformat() for _, at in keys],
        ids=[line.sender_id for line in lines],
        names=["self" if line.sender_id == "self" else line.sender_name for line in lines],
        texts=[line.text for line in lines],
    )
    return [keys[place - 1] for place in taken]


def _moved_on(db: Db, clashes: dict[Slot, NewLine]) -> dict[Slot, NewLine]:
    """New slots, just after the lines in the way. A line that the host has already stored itself is dropped."""
    slots: dict[Slot, NewLine] = {}
    for (path, at), line in clashes.items():
        newest, same = db.rows(
            """
            SELECT coalesce(max(created_at), :at),
                   bool_or(created_at = :at AND sender_id = :sender AND message_text = :text)
            FROM chat_history_cache WHERE interface_path = :path AND created_at BETWEEN :at AND :at + interval '10 ms'
            """,
            path=path,
            at=at,
            sender=line.sender_id,
            text=line.text,
        )[0]
        if line.id or not same:
            while (path, newest := newest + _TICK) in slots:
                pass
            slots[path, newest] = line
    return slots


def add_diary(db: Db, entries: Sequence[NewDiary]) -> int:
    """Gives how many were new."""
    bot = host.of(db)
    paths = {entry.interface_path for entry in entries if entry.interface_path}
    if paths and not bot.own:
        raise GrilloError(
            "interface_path: a chat cannot own diary rows in SyntH's store, where any chat would recall them"
        )
    forgotten = _forgotten(db, paths)
    rows = [(chat_key(entry.interface_path or ""), _written_at(entry, bot.zone), entry) for entry in entries]
    rows = [(chat, at, entry) for chat, at, entry in rows if not _is_forgotten(forgotten, chat, at)]
    # A date stands as it was given, so that a change of zone does not make an old import new.
    identities = [
        f"diary\0{chat}\0{at.timestamp() if entry.created_at else entry.date}\0{entry.text}" if at else None
        for chat, at, entry in rows
    ]
    rows = [row for row, new in zip(rows, _receive(db, identities), strict=True) if new]
    return db.run(
        """
        INSERT INTO ai_diary (interface, chat_id, created_at, content)
        SELECT CASE WHEN chat <> '' THEN 'grillo' END, nullif(chat, ''), at, text
        FROM unnest(CAST(:chats AS text[]), CAST(:times AS timestamptz[]), CAST(:texts AS text[]))
            AS new (chat, at, text)
        """,
        chats=[chat for chat, _, _ in rows],
        times=[(at or db.now).astimezone(UTC) for _, at, _ in rows],
        texts=[entry.text for _, _, entry in rows],
    ).rowcount


def _written_at(entry: NewDiary, zone: ZoneInfo) -> datetime | None:
    if entry.created_at or not entry.date:
        return entry.created_at
    at = entry.date if isinstance(entry.date, datetime) else datetime.combine(entry.date, time(12))
    return at if at.tzinfo else at.replace(tzinfo=zone)


def _receive(db: Db, identities: list[str | None]) -> list[bool]:
    """Whether each is seen for the first time. What has no identity is always new."""
    digests = [identity and blake2b(identity.encode(), digest_size=16).hexdigest() for identity in identities]
    sql = """
        INSERT INTO grillo.received SELECT unnest(CAST(:digests AS uuid[]))
        ON CONFLICT DO NOTHING RETURNING encode(uuid_send(digest), 'hex')
    """
    # Sorted, two batches that overlap cannot deadlock.
    new = dict.fromkeys(db.column(sql, digests="{" + ",".join(sorted(filter(None, digests))) + "}"), True)
    return [not digest or new.pop(digest, False) for digest in digests]


def _forgotten(db: Db, paths: set[str]) -> dict[str, datetime]:
    chats.hold_off_forgetting(db)
    sql = "SELECT chat, forgotten_at FROM grillo.chats WHERE chat = ANY(:chats) AND forgotten_at IS NOT NULL"
    return {row.chat: row.forgotten_at for row in db.rows(sql, chats=[chat_key(path) for path in paths])}


def _is_forgotten(forgotten: dict[str, datetime], path: str, at: datetime | None) -> bool:
    return bool(forgotten and at and (then := forgotten.get(chat_key(path))) and at <= then)
