"""The database, the host's tables in it, and Grillo's rights on them."""

from collections.abc import Iterator

from grillo_tasks.operations.doctor.finding import Finding
from grillo_tasks.store import host
from grillo_tasks.store.db import transaction
from grillo_tasks.store.migrate import check_shapes, check_store, connected

_ALL = "SELECT INSERT UPDATE DELETE"
NEEDS = {
    "chat_history_cache": "SELECT INSERT DELETE",
    "ai_diary": _ALL,  # Locking a row takes UPDATE.
    "ai_diary_archive": _ALL,
    "memories": "SELECT INSERT DELETE",
    "archived_memories": "SELECT INSERT DELETE",
    "llm_failure_log": _ALL,
    "config": "SELECT",
    "grillo_activity_log": "SELECT INSERT DELETE",
    "interface_paths": "SELECT UPDATE",
    "blocklist": "SELECT",
    "delivery_dead_targets": "SELECT",
}
"""The rights that Grillo uses on each of the host's tables."""


def connection() -> Iterator[Finding]:
    with connected() as db:
        version, encoding, read_only = db.sql("""
            SELECT split_part(current_setting('server_version'), ' ', 1), current_setting('server_encoding'),
                   current_setting('transaction_read_only')::boolean
        """).one()
    if read_only:
        yield Finding("database", "fault", "GRILLO_DATABASE_URL: it is read-only; use the primary server")
    elif encoding != "UTF8":
        yield Finding("database", "fault", f"its encoding is {encoding}; move the data to a database in UTF8")
    else:
        yield Finding("database", "ok", f"PostgreSQL {version}")


def tables() -> Iterator[Finding]:
    with transaction() as db:
        found = host.columns(db)
    if not found.keys() & host.TABLES.keys():
        mend = "`grillo migrate` creates them; beside SyntH, point GRILLO_DATABASE_URL at SyntH's database instead"
        yield Finding("tables", "fault", f"this database has none of the host's tables. {mend}")
        return
    check_shapes(found)
    optional = ", ".join(table for table in host.OPTIONAL_TABLES if table in found) or "none"
    yield Finding("tables", "ok", f"all {len(host.TABLES)} are in shape. Optional ones: {optional}")


def schema() -> Iterator[Finding]:
    check_store()
    with transaction() as db:
        bot = host.of(db)
    owner = "Grillo" if bot.own else "SyntH"
    yield Finding("schema", "ok", f"up to date. The store is {owner}'s, and the time zone is {bot.zone.key}")


def rights() -> Iterator[Finding]:
    with transaction() as db:
        role = db.sql("SELECT quote_ident(current_user)").scalar_one()
        grants = (
            db.sql(
                """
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
            """,
                tables=list(NEEDS),
                rights=list(NEEDS.values()),
                all=_ALL,
            )
            .scalars()
            .all()
        )
    if grants:
        statements = " ".join(f"GRANT {grant} TO {role};" for grant in grants)
        yield Finding("rights", "fault", f"some are missing. As the tables' owner, run: {statements}")
    else:
        yield Finding("rights", "ok", f"the role {role} has all that Grillo uses")
