"""An index of the chats among which an observer run chooses."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.execute("CREATE INDEX chats_eligible ON grillo.chats (tried_at) WHERE verdict = 'eligible'")
