"""Who may read and write what: Grillo in the host's tables, and the host's backup in Grillo's."""

from collections.abc import Iterator

from grillo_tasks.operations.doctor.finding import Finding
from grillo_tasks.store import backups, host, host_config
from grillo_tasks.store.db import transaction

_ALL = "SELECT INSERT UPDATE DELETE"
NEEDS = {
    "chat_history_cache": _ALL,
    "ai_diary": _ALL,  # Locking a row takes UPDATE.
    "ai_diary_archive": _ALL,
    "memories": _ALL,
    "archived_memories": _ALL,
    "llm_failure_log": _ALL,
    "grillo_activity_log": _ALL,
    "interface_paths": "SELECT UPDATE",
    "blocklist": "SELECT",
    "delivery_dead_targets": "SELECT",
}
"""The rights that Grillo uses on each of the host's tables. It reads `config` through a function."""

_MISSING = """
    WITH needs AS (
        SELECT pg_class.oid, nspname, format('%I.%I', nspname, relname) AS name,
               string_to_array(coalesce(rights, :all), ' ') AS rights
        FROM pg_class JOIN pg_namespace ON relnamespace = pg_namespace.oid
        LEFT JOIN unnest(CAST(:tables AS text[]), CAST(:rights AS text[])) AS host (table_name, rights)
            ON nspname = 'public' AND relname = table_name
        WHERE rights IS NOT NULL OR nspname = 'grillo' AND relkind = 'r'
    )
    SELECT 'USAGE ON SCHEMA ' || nspname FROM needs WHERE NOT has_schema_privilege(nspname, 'USAGE')
    UNION SELECT string_agg(needed, ', ') || ' ON ' || name FROM needs, unnest(rights) AS needed
    WHERE NOT has_table_privilege(oid, needed) GROUP BY name
    -- The sequences that column defaults draw on. An identity column's needs no right.
    UNION SELECT 'USAGE ON SEQUENCE ' || refobjid::regclass
    FROM needs JOIN pg_attrdef ON adrelid = needs.oid
    JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = pg_attrdef.oid
    JOIN pg_sequence ON seqrelid = refobjid
    WHERE 'INSERT' = ANY(rights) AND NOT has_sequence_privilege(seqrelid, 'USAGE, UPDATE')
    ORDER BY 1
"""
_ON_CONFIG = """
    SELECT has_table_privilege(oid, 'SELECT'), pg_has_role(relowner, 'USAGE') FROM pg_class
    WHERE relnamespace = 'public'::regnamespace AND relname = 'config'
"""


def grillos() -> Iterator[Finding]:
    with transaction() as db:
        role = db.sql("SELECT quote_ident(current_user)").scalar_one()
        grants = db.sql(_MISSING, tables=list(NEEDS), rights=list(NEEDS.values()), all=_ALL).scalars()
        missing = [f"GRANT {grant} TO {role};" for grant in grants]
        only_its_rows = f"{host_config.CREATE_FUNCTION} GRANT EXECUTE ON FUNCTION {host_config.FUNCTION} TO {role};"
        reads_config = owns_config = False
        if host_config.exists(host.columns(db)):
            reads_config, owns_config = db.sql(_ON_CONFIG).one()
            if not (reads_config or host_config.has_function(db)):
                missing.append(only_its_rows)
    if missing:
        yield Finding("rights", "fault", f"some are missing. As the tables' owner, run: {' '.join(missing)}")
    else:
        yield Finding("rights", "ok", f"the role {role} has all that Grillo uses")
    if reads_config:
        narrow = f"As the tables' owner, run: {only_its_rows} REVOKE ALL ON public.config FROM {role};"
        mend = "Give Grillo a role of its own" if owns_config else narrow
        detail = f"the role {role} can read all of config, where SyntH may keep secrets. {mend}"
        yield Finding("secrets", "note", detail, costly=True)


def backup() -> Iterator[Finding]:
    """It does not wait for the schema to be up to date: a store that an older Grillo set up has this fault."""
    with transaction() as db:
        roles = backups.locked_out(db)
    for role in roles:
        harm = f"the role {role} cannot read the schema grillo, so its pg_dump of this database fails"
        mend = f"Run `grillo migrate`, or as the schema's owner, run: {backups.grants(role)}"
        yield Finding("backup", "fault", f"{harm}, and SyntH's daily backup with it. {mend}")
    if not roles:
        yield Finding("backup", "ok", "Grillo's schema does not stand in the way of pg_dump")
