"""A compacted row remembers the entries of SyntH's activity log that pointed to it."""

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.execute("ALTER TABLE grillo.sources ADD activity_ids bigint[]")
