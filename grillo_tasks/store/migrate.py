"""Setting up a store, and checking that it is ready."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Executable, text, update
from sqlalchemy.exc import DBAPIError

from grillo_tasks.settings import GrilloError
from grillo_tasks.store import backups, host, state
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.store.host_tables import Failure
from grillo_tasks.store.state import Key

SQL = Path(__file__).parents[1] / "sql"

_CONNECTION_FAULTS = {
    "too many": "the server or the role has no connection to spare; raise its limit, or run fewer processes",
    "password": "the server refused the user or password",
    "does not exist": "the server has no such database or user",
    "pg_hba": "the server takes no connections from this host",
    "translate host name": "the host name is unknown",
}


def migrate() -> list[str]:
    """Bring the store up to date in one transaction. Gives notes on what changed."""
    # Alembic is slow to import, and every process imports this module to check its store.
    from alembic import command
    from alembic.config import Config

    with connected() as db:
        db.lock("migrate")
        tables, before = host.columns(db), _revision(db)
        own = not tables.keys() & host.TABLES.keys()
        if own:
            db.connection.exec_driver_sql((SQL / "host.sql").read_text("utf-8"))
            notes = ["Created the host's tables: this store is Grillo's own."]
        else:
            check_shapes(tables)
            notes = _align(db, tables)
        if not db.sql("SELECT to_regnamespace('grillo')").scalar():
            # IF NOT EXISTS would still need the right to create one.
            db.sql("CREATE SCHEMA grillo")
        config = Config(attributes={"connection": db.connection})
        config.set_main_option("script_location", str(SQL).replace("%", "%%"))
        command.upgrade(config, "head")
        if before is None:
            state.put(db, Key.OWN_STORE, own)
            state.put_time(db, Key.CREATED_AT, db.now)
            state.put(db, Key.PAUSED, not own)
        if before != _head():
            notes.append(f"Grillo's schema is at revision {_head()}.")
        notes += _let_backups_in(db)
        host.refresh()
        host.of(db)
    return notes


def check_store() -> None:
    """Raise a GrilloError unless the database answers and is migrated."""
    with connected() as db:
        if _revision(db) != _head():
            raise GrilloError("GRILLO_DATABASE_URL: this database is not set up for this version; run `grillo migrate`")
        host.of(db)


def identity() -> str:
    """Tells this database from any other, whatever URL each process reaches it by. A failover does not change it."""
    with transaction() as db:
        cluster, name = db.sql("SELECT system_identifier, md5(current_database()) FROM pg_control_system()").one()
    return f"{cluster}-{name}"


@contextmanager
def connected() -> Iterator[Db]:
    try:
        with transaction() as db:
            yield db
    except DBAPIError as error:
        # The driver's own words can quote the URL, so they only pick one of ours.
        if error.statement is None:
            causes = (ours for theirs, ours in _CONNECTION_FAULTS.items() if theirs in str(error.orig))
            cause = next(causes, "Postgres does not answer there")
        else:
            cause = _said(error)
        raise GrilloError(f"GRILLO_DATABASE_URL: {cause}") from None


def _said(error: DBAPIError) -> str:
    """The server's first line, which for a statement about the schema quotes no row."""
    return str(error.orig).partition("\n")[0]


def _head() -> str:
    return max(path.name.partition("_")[0] for path in (SQL / "versions").glob("*.py"))


def _revision(db: Db) -> str | None:
    if not db.sql("SELECT to_regclass('grillo.alembic_version')").scalar():
        return None
    revision: str = db.sql("SELECT version_num FROM grillo.alembic_version").scalar_one()
    if revision > _head():
        raise GrilloError(f"GRILLO_DATABASE_URL: a newer Grillo set this database up (revision {revision}); upgrade")
    return revision


def check_shapes(tables: Mapping[str, Mapping[str, str]]) -> None:
    for table in sorted(host.TABLES, key=lambda name: name not in tables):
        found = tables.get(table, {})
        missing = [name for name in host.TABLES[table] if name not in found]
        if not found:
            fault = "is missing, though the host's other tables are here. Start a current SyntH once to create it"
        elif missing == ["created_at"] and "timestamp" in found:
            fault = "still calls its time column `timestamp`. Start a current SyntH once, which renames it"
        elif missing:
            fault = f"is not the host's: it has no {', '.join(missing)}. Give Grillo a database of its own"
        elif found["created_at"] != "timestamp with time zone" or found["id"] not in ("bigint", "integer"):
            fault = "is not the host's: `id` must be an integer, and `created_at` a timestamp with time zone"
        else:
            continue
        raise GrilloError(f"GRILLO_DATABASE_URL: table {table} {fault}. Nothing was changed")


def _align(db: Db, tables: Mapping[str, Mapping[str, str]]) -> list[str]:
    """The only changes that Grillo makes to a host's tables. It also works without them, so none may stop it."""
    steps: dict[str, list[Executable]] = {
        f"Widen memories.{column} to TEXT": [text(f"ALTER TABLE memories ALTER {column} TYPE text")]
        for column in ("content", "author", "source", "tags", "scope", "emotion", "emotion_state")
        if tables["memories"].get(column, "").startswith("character varying(")
    }
    if "is_test" not in tables["llm_failure_log"]:
        steps["Add llm_failure_log.is_test, and flag old test rows"] = [
            text("ALTER TABLE llm_failure_log ADD is_test SMALLINT NOT NULL DEFAULT 0"),
            update(Failure).where(host.OLD_TEST_ROW).values({Failure.is_test: 1}),
        ]
    return _try_each(db, steps)


def _let_backups_in(db: Db) -> list[str]:
    """At every migration, as each new table would stop them again."""
    step = "Let the role {} read the schema grillo, which its pg_dump needs"
    grants = {role: backups.grants(role).replace(":", r"\:") for role in backups.locked_out(db)}
    return _try_each(db, {step.format(role): [text(sql)] for role, sql in grants.items()})


def _try_each(db: Db, steps: Mapping[str, list[Executable]]) -> list[str]:
    notes = []
    for step, statements in steps.items():
        try:
            with db.connection.begin_nested():
                db.sql("SET LOCAL lock_timeout = '5s'")
                for statement in statements:
                    db.run(statement)
            notes.append(f"{step}: done.")
        except DBAPIError as error:
            notes.append(f"{step}: skipped, as Postgres says: {_said(error)}.")
    return notes
