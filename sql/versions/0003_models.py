"""The model that answered for each row of work, and when it last chose to say nothing to a chat."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for ledger in "drafts", "replies", "days", "outbox":
        op.execute(f"ALTER TABLE grillo.{ledger} ADD model text")
    op.execute("ALTER TABLE grillo.chats ADD silent_at timestamptz")
