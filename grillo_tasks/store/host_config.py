"""SyntH's `config` table. Older versions keep secrets there, so Grillo's role is given its own rows and no others."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from grillo_tasks.store.db import Db

FUNCTION = "public.grillo_config()"

_ROWS = (
    "SELECT config_key::text, value::text, (to_jsonb(config) ->> 'updated_at')::timestamptz FROM public.config "
    "WHERE config_key ~ '^(SYNTH_NAME|SYNTH_PROFILE|TZ|FAILED_MESSAGE_TEXT|GRILLO_[A-Z0-9_]+)$' "
    "AND config_key !~ '_(TOKEN|KEY|SECRET|PASSWORD|URL)$'"
)
# A view would stop SyntH from altering its table, and row security would break a backup made by any role but the owner.
CREATE_FUNCTION = (
    f"CREATE OR REPLACE FUNCTION {FUNCTION} RETURNS TABLE (key text, setting text, changed_at timestamptz) "
    f"LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $rows$ {_ROWS} $rows$; "
    f"REVOKE ALL ON FUNCTION {FUNCTION} FROM PUBLIC;"
)
"""For the table's owner to run."""
_MAY_CALL = """
    SELECT has_function_privilege(oid, 'EXECUTE') FROM pg_proc
    WHERE proname = 'grillo_config' AND pronamespace = 'public'::regnamespace
"""


class Setting(NamedTuple):
    value: str
    changed_at: datetime | None


def exists(tables: Mapping[str, Mapping[str, str]]) -> bool:
    return {"config_key", "value"} <= tables.get("config", {}).keys()


def has_function(db: Db) -> bool:
    """Whether the function is there, and Grillo may call it."""
    return bool(db.sql(_MAY_CALL).scalar())


def read(db: Db, tables: Mapping[str, Mapping[str, str]]) -> dict[str, Setting]:
    """The rows that Grillo uses, by key. Blank ones count as absent."""
    if not exists(tables):
        return {}
    rows = db.sql(f"SELECT * FROM {FUNCTION}" if has_function(db) else _ROWS)
    return {key: Setting(value.strip(), changed_at) for key, value, changed_at in rows if value and value.strip()}
