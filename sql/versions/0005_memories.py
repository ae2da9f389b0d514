"""A day that is done again names the memories that it replaces, and a day that says nothing has no memory."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.execute("ALTER TABLE grillo.days ADD replaces bigint[]")
    op.execute("ALTER TABLE grillo.compactions ALTER memory_id DROP NOT NULL")
