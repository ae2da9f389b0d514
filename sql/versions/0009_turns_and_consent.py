"""Marks on lines, the turn that a reply is owed for, opt-outs in words, and messages for later."""

from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE grillo.line_marks (
            line_id bigint PRIMARY KEY,
            chat text NOT NULL,
            is_bot boolean NOT NULL DEFAULT false,
            is_fallback boolean NOT NULL DEFAULT false
        );
        CREATE INDEX line_marks_chat ON grillo.line_marks (chat);

        ALTER TABLE grillo.chats ADD bot_name text, ADD said_stop_at timestamptz, ADD said_start_at timestamptz,
            ADD whole_group text GENERATED ALWAYS
                AS (substring(chat, '^(telegram_bot/-[^/]*|discord_bot/[^/]+/[^/]+|matrix/[^/]*)')) STORED;
        CREATE INDEX chats_of_a_group ON grillo.chats (whole_group) WHERE whole_group IS NOT NULL;

        ALTER TABLE grillo.replies ADD posted boolean NOT NULL DEFAULT false, ADD line_id bigint, ADD asker_id text;
        UPDATE grillo.replies SET posted = true WHERE run_id IS NULL;

        ALTER TABLE grillo.outbox ADD line_id bigint, ADD posted_id text;
        CREATE UNIQUE INDEX outbox_one_posting ON grillo.outbox (chat, posted_id) WHERE posted_id IS NOT NULL;
    """)
