"""Beside SyntH: its own beats, its persona, and where its `config` disagrees with Grillo's settings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Any

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Text, cast, exists, func, select

from grillo_tasks.beats.recovery.marks import OUTCOME_KEY
from grillo_tasks.beats.registry import BEATS
from grillo_tasks.chats.facts import OUTREACH
from grillo_tasks.chats.forget import activity_note
from grillo_tasks.chats.history import OWN, fallback
from grillo_tasks.operations.doctor.finding import Finding
from grillo_tasks.settings import Settings, settings
from grillo_tasks.store import host, host_config
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.store.declared import Row
from grillo_tasks.store.host_tables import Activity, Failure, HistoryLine, IndexEntry
from grillo_tasks.store.ledgers import Message
from grillo_tasks.store.statuses import Status
from grillo_tasks.store.tables import Compaction

TRACE_AGE = timedelta(hours=26)
"""How far back SyntH's own work is looked for: a night, and some slack."""


@dataclass(frozen=True)
class SynthBeat:
    """SyntH's own version of a beat."""

    beat: str
    key: str
    off: str
    harm: str
    table: type[Row]
    last_at_work: Callable[[Db, datetime], datetime | None]
    """When it last left a trace in that table, after a given time."""
    certain: bool = True
    """Whether nothing else leaves such a trace."""


def _last_outreach(db: Db, since: datetime) -> datetime | None:
    its_own = (Activity.beat_type == OUTREACH) & Activity.prompt_text.not_like(activity_note("%"))
    return db.value(select(func.max(Activity.executed_at)).where(its_own, Activity.executed_at > since))


def _last_recovery(db: Db, since: datetime) -> datetime | None:
    """Its loop marks every failure even when it is off. The sign is an answer soon after one, not from Grillo."""
    later = (HistoryLine.interface_path == Failure.interface_path) & (HistoryLine.created_at > Failure.created_at)
    lines = select(HistoryLine.created_at, HistoryLine.message_text, OWN.label("own")).where(later, ~fallback(db))
    answer = lines.order_by(HistoryLine.created_at).limit(1).lateral()
    marks = cast(Failure.marks, Text)
    return db.value(
        select(func.max(answer.c.created_at))
        .join_from(Failure, answer, answer.c.own)
        .where(Failure.created_at > since, Failure.stage == "llm_fallback", marks.contains("processed_by_recovery"))
        .where(~marks.contains(f'"{OUTCOME_KEY}": "{Status.RECOVERED}"'))
        .where(answer.c.created_at < Failure.created_at + timedelta(minutes=10))
        .where(~exists().where(Message.said_at > since, func.starts_with(Message.text, answer.c.message_text)))
    )


def _last_compaction(db: Db, since: datetime) -> datetime | None:
    its_own = (IndexEntry.created_by == "grillo_compactor") & ~exists().where(Compaction.index_id == IndexEntry.id)
    return db.value(select(func.max(IndexEntry.created_at)).where(its_own, IndexEntry.created_at > since))


SYNTH_BEATS = (
    SynthBeat(
        "observer", "GRILLO_OBSERVER_ENABLED", "false", "people can get outreach from both", Activity, _last_outreach
    ),
    SynthBeat(
        "recovery",
        "GRILLO_FAILURE_RECOVERY_WINDOW_MIN",
        "0",
        "a failed turn can be answered twice",
        Failure,
        _last_recovery,
        certain=False,
    ),
    SynthBeat(
        "compaction", "GRILLO_COMPACT_ENABLED", "false", "a day can get two memories", IndexEntry, _last_compaction
    ),
)

_PERSONA = (
    ("SYNTH_NAME", "persona_name", "messages and memories will call the bot Synth"),
    ("SYNTH_PROFILE", "persona", "outreach and recovered replies will be in a neutral voice, and not in the bot's"),
)
_REFUSED = object()


def beats() -> Iterator[Finding]:
    with transaction() as db:
        findings = [] if host.of(db).own else [_judge(db, theirs) for theirs in SYNTH_BEATS]
    yield from findings


def _judge(db: Db, theirs: SynthBeat) -> Finding:
    bot, name = host.of(db), f"SyntH's {theirs.beat}"
    if not BEATS[theirs.beat].enabled():
        return Finding(name, "ok", "Grillo's is disabled, so SyntH's may run")
    row, changed_at = host_config.read(db, bot.columns).get(theirs.key, (None, None))
    mend = f"so {theirs.harm}. In SyntH's environment and its config, set {theirs.key}={theirs.off}, then restart it"
    if row is not None and _parsed(theirs.key, row) != _parsed(theirs.key, theirs.off):
        return Finding(name, "fault", f"on in its config, {mend}")
    # What SyntH did before its switch was turned off shows nothing.
    since = max(filter(None, (db.now - TRACE_AGE, changed_at)))
    seen = bot.has(theirs.table) and theirs.last_at_work(db, since)
    if seen:
        when = f"{seen.astimezone(bot.zone):%Y-%m-%d %H:%M %Z}"
        if not theirs.certain:
            return Finding(
                name, "note", f"SyntH wrote just after a failure, at {when}. It may be on, {mend}", costly=True
            )
        return Finding(name, "fault", f"{theirs.table.table().name} shows it at work at {when}, {mend}")
    if row is None:
        return Finding(name, "note", f"on by default, and its config does not turn it off, {mend}", costly=True)
    return Finding(name, "ok", "off in its config, with no later sign of it")


def persona() -> Iterator[Finding]:
    """SyntH can have these in its environment or a skin's files alone, where Grillo cannot see them."""
    with transaction() as db:
        bot = host.of(db)
        given = host_config.read(db, bot.columns)
    for key, setting, cost in _PERSONA:
        if not (bot.own or key in given or getattr(settings(), setting)):
            detail = f"SyntH's config has no {key}, so {cost}. Set GRILLO_{setting.upper()}"
            yield Finding("persona", "note", detail, costly=True)


def differences() -> Iterator[Finding]:
    """Grillo never reads these rows, so an owner who tuned SyntH must carry each one over."""
    with transaction() as db:
        given = host_config.read(db, host.of(db).columns)
    rows = {key: setting.value for key, setting in given.items() if key.startswith("GRILLO_")}
    s, unmatched = settings(), []
    for key in sorted(rows.keys() - {beat.key for beat in SYNTH_BEATS} - {"GRILLO_OBSERVER_LAST_RUN_TS"}):
        if (name := _field(key)) not in Settings.model_fields:
            unmatched.append(key)
            continue
        ours = s.compaction_age_days if name == "compact_day_age_days" else getattr(s, name)
        if (theirs := _parsed(key, rows[key])) is _REFUSED:
            yield Finding("SyntH's config", "note", f"{key} has a value there that Grillo would refuse")
        elif theirs != ours:
            values = "differs" if name == "persona" else f"is {_shown(theirs)} there, {_shown(ours)} here"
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
