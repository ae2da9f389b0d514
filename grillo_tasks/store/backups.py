"""Keeping the host's backups working. `pg_dump` stops at the first table of the database that its role cannot read."""

from grillo_tasks.store import host
from grillo_tasks.store.db import Db

# A role that reads every one of the host's tables could dump the database before Grillo came.
_LOCKED_OUT = """
    SELECT quote_ident(rolname) FROM pg_roles AS role
    WHERE rolcanlogin AND rolname <> current_user AND to_regnamespace('grillo') IS NOT NULL
    AND (
        SELECT bool_and(has_table_privilege(role.oid, oid, 'SELECT')) FROM pg_class
        WHERE relnamespace = 'public'::regnamespace AND relname = ANY(:tables)
    )
    AND EXISTS (
        SELECT FROM pg_class WHERE relnamespace = to_regnamespace('grillo') AND relkind IN ('r', 'S')
        AND NOT (has_schema_privilege(role.oid, relnamespace, 'USAGE') AND has_table_privilege(role.oid, oid, 'SELECT'))
    )
    ORDER BY 1
"""


def locked_out(db: Db) -> list[str]:
    """The roles, quoted for SQL, whose dump of the whole database fails at Grillo's schema."""
    return list(db.sql(_LOCKED_OUT, tables=[*host.TABLES, *host.OPTIONAL_TABLES]).scalars())


def grants(role: str) -> str:
    return (
        f"GRANT USAGE ON SCHEMA grillo TO {role}; GRANT SELECT ON ALL TABLES IN SCHEMA grillo TO {role}; "
        f"GRANT SELECT ON ALL SEQUENCES IN SCHEMA grillo TO {role};"
    )
