"""What edits, deletions and recall need."""

from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.execute("ALTER TABLE grillo.received ADD line_id bigint")
