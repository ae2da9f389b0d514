"""Notes, and how far the observer has read each chat."""

from alembic import op

revision = "0004"
down_revision = "0003"

NOTES = """
CREATE TABLE grillo.notes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    chat text NOT NULL,
    kind text NOT NULL,
    text text NOT NULL,
    date date,
    line_id bigint,
    quote text,
    speaker text,
    said_at timestamptz NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    ended_at timestamptz,
    replaced_by bigint,
    message_id bigint,
    tries integer NOT NULL DEFAULT 0,
    tried_at timestamptz
);
CREATE INDEX notes_chat ON grillo.notes (chat, id);
CREATE INDEX notes_plans ON grillo.notes (date) WHERE kind = 'plan' AND ended_at IS NULL;

ALTER TABLE grillo.chats
    ADD read_id bigint NOT NULL DEFAULT 0,
    ADD read_until timestamptz,
    ADD read_failures integer NOT NULL DEFAULT 0,
    ADD unread_ids bigint[] NOT NULL DEFAULT '{}';
"""


def upgrade() -> None:
    op.execute(NOTES)
