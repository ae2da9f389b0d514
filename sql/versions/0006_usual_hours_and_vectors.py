"""A chat's usual hours and timed mute, and the vectors of what the bot has said."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE grillo.chats ADD hours bytea NOT NULL DEFAULT '', ADD muted_until timestamptz;
        CREATE TABLE grillo.vectors (
            chat text,
            digest uuid,
            vector bytea NOT NULL,
            created_at timestamptz NOT NULL,
            PRIMARY KEY (chat, digest)
        );
    """)
