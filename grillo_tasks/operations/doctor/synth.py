"""Beside SyntH: whether its own beats are off, and where its `config` disagrees with Grillo's settings."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Any

from pydantic import TypeAdapter, ValidationError

from grillo_tasks.beats import schedule
from grillo_tasks.beats.recovery.marks import OUTCOME_KEY
from grillo_tasks.beats.schedule import Beat
from grillo_tasks.chats.history import OWN
from grillo_tasks.delivery.record import activity_note
from grillo_tasks.operations.doctor.finding import Finding
from grillo_tasks.settings import Settings, settings
from grillo_tasks.store import host
from grillo_tasks.store.db import Db, transaction

TRACE_AGE = timedelta(hours=26)
"""How far back SyntH's own work is looked for: a night, and some slack."""


@dataclass(frozen=True)
class Twin:
    """SyntH's own version of a beat."""

    beat: Beat
    key: str
    off: str
    harm: str
    table: str
    trace: str
    """SQL for when it last did something after `:since`."""
    certain: bool = True
    """Whether nothing else leaves such a trace."""


TWINS = (
    Twin(
        "observer",
        "GRILLO_OBSERVER_ENABLED",
        "false",
        "people can get outreach from both",
        "grillo_activity_log",
        """
        SELECT max(executed_at) FROM grillo_activity_log AS entry WHERE beat_type = 'observer'
        AND executed_at > :since AND prompt_text NOT LIKE :note
        """,
    ),
    # Its loop marks every failure even when it is off. The sign is an answer soon after one, not from Grillo.
    Twin(
        "recovery",
        "GRILLO_FAILURE_RECOVERY_WINDOW_MIN",
        "0",
        "a failed turn can be answered twice",
        "llm_failure_log",
        f"""
        SELECT max(next.created_at) FROM llm_failure_log AS failure, LATERAL (
            SELECT created_at, message_text, {OWN} AS own FROM chat_history_cache
            WHERE interface_path = failure.interface_path AND created_at > failure.created_at
            AND btrim(message_text) <> :fallback ORDER BY created_at LIMIT 1
        ) AS next
        WHERE failure.created_at > :since AND stage = 'llm_fallback' AND metadata::text ~ 'processed_by_recovery'
        AND metadata::text !~ '"{OUTCOME_KEY}": "recovered"'
        AND own AND next.created_at < failure.created_at + interval '10 minutes'
        AND NOT EXISTS (SELECT FROM grillo.outbox WHERE said_at > :since AND text ^@ next.message_text)
        """,
        certain=False,
    ),
    Twin(
        "compaction",
        "GRILLO_COMPACT_ENABLED",
        "false",
        "a day can get two memories",
        "archived_memories",
        """
        SELECT max(created_at) FROM archived_memories AS entry WHERE created_at > :since
        AND created_by = 'grillo_compactor' AND NOT EXISTS (SELECT FROM grillo.compactions WHERE index_id = entry.id)
        """,
    ),
)

_REFUSED = object()


def beats() -> Iterator[Finding]:
    with transaction() as db:
        findings = [] if host.of(db).own else [_judge(db, twin) for twin in TWINS]
    yield from findings


def _judge(db: Db, twin: Twin) -> Finding:
    bot, name = host.of(db), f"SyntH's {twin.beat}"
    if not schedule.enabled(twin.beat):
        return Finding(name, "ok", "Grillo's is disabled, so SyntH's may run")
    row = host.config(db, bot.columns, f"^{twin.key}$").get(twin.key)
    mend = f"so {twin.harm}. In SyntH's environment and its config, set {twin.key}={twin.off}, then restart it"
    if row is not None and _parsed(twin.key, row) != _parsed(twin.key, twin.off):
        return Finding(name, "fault", f"on in its config, {mend}")
    since = max(filter(None, (db.now - TRACE_AGE, _changed_at(db, twin.key))))
    seen = twin.table in bot.columns and db.value(
        twin.trace, since=since, fallback=bot.fallback_text, note=activity_note("%")
    )
    if seen:
        when = f"{seen.astimezone(bot.zone):%Y-%m-%d %H:%M %Z}"
        if not twin.certain:
            return Finding(name, "note", f"SyntH wrote just after a failure, at {when}. It may be on, {mend}")
        return Finding(name, "fault", f"{twin.table} shows it at work at {when}, {mend}")
    if row is None:
        doubt = f"its config has no {twin.key}, so it is on unless SyntH's environment says {twin.off}"
        return Finding(name, "note", f"{doubt}. No sign of it in the last day")
    return Finding(name, "ok", "off in its config, with no later sign of it")


def _changed_at(db: Db, key: str) -> datetime | None:
    """What SyntH did before its switch was turned off shows nothing."""
    if "updated_at" not in host.of(db).columns.get("config", {}):
        return None
    at: datetime | None = db.value("SELECT max(updated_at)::timestamptz FROM config WHERE config_key = :key", key=key)
    return at


def differences() -> Iterator[Finding]:
    """Grillo never reads these rows, so an owner who tuned SyntH must carry each one over."""
    with transaction() as db:
        rows = host.config(db, host.of(db).columns, "^GRILLO_[A-Z0-9_]+$")
    s, unmatched = settings(), []
    for key in sorted(rows.keys() - {twin.key for twin in TWINS} - {"GRILLO_OBSERVER_LAST_RUN_TS"}):
        if (name := _field(key)) not in Settings.model_fields:
            unmatched.append(key)
            continue
        ours = s.compaction_age_days if name == "compact_day_age_days" else getattr(s, name)
        if (theirs := _parsed(key, rows[key])) is _REFUSED:
            yield Finding("SyntH's config", "note", f"{key} has a value there that Grillo would refuse")
        elif theirs != ours:
            values = (
                "differs" if name.endswith(("_url", "persona")) else f"is {_shown(theirs)} there, {_shown(ours)} here"
            )
            yield Finding("SyntH's config", "note", f"{key} {values}")
    if unmatched:
        yield Finding("SyntH's config", "note", f"Grillo has no such settings: {', '.join(unmatched)}")


def _field(key: str) -> str:
    return key.removeprefix("GRILLO_").lower()


def _parsed(key: str, text: str) -> Any:
    """The text as Grillo would read it for that key."""
    try:
        return TypeAdapter(Settings.model_fields[_field(key)].rebuild_annotation()).validate_python(text)
    except ValidationError:
        return _REFUSED


def _shown(value: object) -> str:
    """A secret shows as stars, by its type."""
    match value:
        case None | ():
            return "unset"
        case bool():
            return str(value).lower()
        case float():
            return f"{value:g}"
        case time():
            return f"{value:%H:%M}"
        case tuple():
            return ",".join(map(_shown, value))
    return str(value)
