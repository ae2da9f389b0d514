"""The database, and the host's tables in it."""

from collections.abc import Iterator

from grillo_tasks.operations.doctor.finding import Finding
from grillo_tasks.store import host
from grillo_tasks.store.db import transaction
from grillo_tasks.store.migrate import check_shapes, check_store, connected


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
    days = "" if bot.own else f". The diary's days end at midnight in {bot.diary_zone.key}, as SyntH's database has it"
    yield Finding("schema", "ok", f"up to date. The store is {owner}'s, and the time zone is {bot.zone.key}{days}")
