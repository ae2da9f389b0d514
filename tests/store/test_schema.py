from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from grillo_tasks.store import host, host_tables
from grillo_tasks.store.db import transaction
from grillo_tasks.store.declared import OwnRow

INDEXES = "SELECT replace(indexdef, ' ON ' || schemaname, ' ON ') FROM pg_indexes WHERE schemaname = :schema ORDER BY 1"


def test_the_migrations_make_the_declared_tables(grillo, monkeypatch):
    options = {
        "include_schemas": True,
        "include_name": lambda name, kind, _: kind != "schema" or name == "grillo",
        "version_table_schema": "grillo",
        "compare_server_default": True,
    }
    with transaction() as db:
        # An engine that first connected while the schema existed took it, as the role's namesake, for the default.
        monkeypatch.setattr(db.connection.dialect, "default_schema_name", "public")
        assert compare_metadata(MigrationContext.configure(db.connection, opts=options), OwnRow.metadata) == []


def test_the_migrations_make_the_declared_indexes_with_their_conditions(grillo):
    with transaction() as db:
        db.sql("CREATE SCHEMA declared")
        OwnRow.metadata.create_all(db.connection.execution_options(schema_translate_map={"grillo": "declared"}))
        declared, migrated = (db.sql(INDEXES, schema=schema).scalars().all() for schema in ("declared", "grillo"))
        db.sql("DROP SCHEMA declared CASCADE")
    assert declared == [index for index in migrated if "alembic_version" not in index]


def test_a_new_store_has_every_declared_column_of_the_host(grillo):
    with transaction() as db:
        found = host.columns(db)
    for declared in host_tables.REQUIRED:
        assert {column.name for column in declared.table().c} <= found[declared.table().name].keys()
