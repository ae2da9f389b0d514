"""What this host is like: the shapes of its tables, and the defaults in its `config`."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import tzlocal
from pydantic_core import from_json

from grillo_tasks.settings import GrilloError, settings, zone_name
from grillo_tasks.store import host_config, host_tables, state
from grillo_tasks.store.db import Column, Db
from grillo_tasks.store.declared import Row
from grillo_tasks.store.host_tables import Failure

TABLES = {
    declared.table().name: [column.name for column in declared.table().c if not column.info.get("optional")]
    for declared in host_tables.REQUIRED
}
"""The host's tables, with the columns that Grillo needs."""
OPTIONAL_TABLES = [declared.table().name for declared in host_tables.OPTIONAL]

_TEST_PATHS = ["telegram_bot/1", "telegram_bot/123", "telegram_bot/5551234567", "synth_webui/42", "synth_webui/sid"]
OLD_TEST_ROW = (
    Failure.interface_path.ilike("fake%") | Failure.interface_path.in_(_TEST_PATHS) | (Failure.reason == "test reason")
)
"""A failure that SyntH's own tests logged before they had `is_test`."""

NEUTRAL_PERSONA = "You are friendly and attentive, and you write briefly, as a person does in a chat."
_FRESH_SECONDS = 60
# As Postgres ranks them for the diary's owner. Grillo's own session may have been given another zone.
_DEFAULT_ZONE = """
    SELECT coalesce((
        SELECT split_part(setting, '=', 2) FROM pg_db_role_setting, unnest(setconfig) AS setting
        WHERE setting ILIKE 'timezone=%'
        AND setrole IN (0, (SELECT relowner FROM pg_class WHERE oid = to_regclass('public.ai_diary')))
        AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
        ORDER BY setrole = 0, setdatabase = 0 LIMIT 1
    ), reset_val) FROM pg_settings WHERE name = 'TimeZone'
"""


@dataclass(frozen=True)
class Host:
    columns: Mapping[str, Mapping[str, str]]
    """Each table that is present, with its columns' types."""
    own: bool
    """Whether Grillo created this store. Only then can a diary row belong to a chat."""
    name: str
    persona: str
    zone: ZoneInfo
    diary_zone: ZoneInfo
    """Where the diary's days begin and end, but for those of a chat that has a zone of its own."""
    fallback_text: str

    def has(self, declared: type[Row], column: Column | None = None) -> bool:
        """Whether this store has an optional table, or an optional column of one."""
        found = self.columns.get(declared.table().name)
        return found is not None and (column is None or column.name in found)

    def fit(self, table: str, values: Mapping[str, object]) -> dict[str, object]:
        """The values that `table` has columns for. Text that a JSON column would refuse becomes a JSON string."""
        types = self.columns[table]
        return {
            name: _as_json(value) if types[name].startswith("json") and isinstance(value, str) else value
            for name, value in values.items()
            if name in types
        }


_known: list[tuple[float, Host]] = []


def of(db: Db) -> Host:
    """The host as it was at most a minute ago."""
    for read_at, host in _known:
        if time.monotonic() - read_at < _FRESH_SECONDS:
            return host
    _known[:] = [(time.monotonic(), host := _read(db))]
    return host


def refresh() -> None:
    _known.clear()


def columns(db: Db) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for table, column, kind in db.sql(
        """
        SELECT relname, attname, format_type(atttypid, atttypmod)
        FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
        WHERE relnamespace = 'public'::regnamespace AND relname = ANY(:tables) AND attnum > 0 AND NOT attisdropped
        ORDER BY attnum
        """,
        tables=[*TABLES, *OPTIONAL_TABLES],
    ):
        found.setdefault(table, {})[column] = kind
    return found


def _read(db: Db) -> Host:
    s, tables = settings(), columns(db)
    given = {key: setting.value for key, setting in host_config.read(db, tables).items()}
    try:
        zone = s.timezone or zone_name(given.get("TZ") or tzlocal.get_localzone_name() or "UTC")
    except ValueError, LookupError:
        source = "TZ in the host's config table" if "TZ" in given else "this system's zone"
        raise GrilloError(f"GRILLO_TIMEZONE: set it, as {source} is not a name such as Europe/Rome") from None
    own = bool(state.get(db, state.Key.OWN_STORE))
    return Host(
        columns=tables,
        own=own,
        name=s.persona_name or given.get("SYNTH_NAME", "Synth"),
        persona=s.persona or given.get("SYNTH_PROFILE", NEUTRAL_PERSONA),
        zone=ZoneInfo(zone),
        diary_zone=ZoneInfo(zone if own else _zone_of_database(db) or zone),
        fallback_text=s.fallback_text or given.get("FAILED_MESSAGE_TEXT", "😵"),
    )


def _zone_of_database(db: Db) -> str | None:
    """SyntH dates a diary row in its sessions' default zone, whatever its TZ. None if that zone has no IANA name."""
    try:
        return zone_name(db.sql(_DEFAULT_ZONE).scalar_one())
    except ValueError:
        return None


def _as_json(text: str) -> str:
    try:  # Postgres refuses NaN, NUL, lone surrogates and deep nesting, all of which `json.loads` takes.
        sound = "\\u0000" not in json.dumps(from_json(text), allow_nan=False)
    except ValueError:
        sound = False
    return text if sound else json.dumps(text)
