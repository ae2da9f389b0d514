"""Alembic's entry point. `grillo migrate` hands it an open transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table_schema="grillo")
context.run_migrations()
