"""Notes, how far the observer has read each chat, and what came of each outreach."""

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
CREATE INDEX chats_to_read ON grillo.chats (human_at)
    WHERE read_until IS NULL OR human_at > read_until OR unread_ids <> '{}';

CREATE TABLE grillo.readings (LIKE grillo.drafts INCLUDING DEFAULTS INCLUDING IDENTITY, PRIMARY KEY (id));
ALTER TABLE grillo.readings DROP reactive;
CREATE INDEX readings_due ON grillo.readings (due_at, id) WHERE settled_at IS NULL;
CREATE INDEX readings_leased ON grillo.readings (lease_until) WHERE lease_until IS NOT NULL;
CREATE INDEX readings_settled ON grillo.readings (settled_at) WHERE settled_at IS NOT NULL;
CREATE INDEX readings_run ON grillo.readings (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX readings_chat ON grillo.readings (chat, id);
CREATE UNIQUE INDEX readings_one_open ON grillo.readings (chat) WHERE settled_at IS NULL;

ALTER TABLE grillo.drafts
    ADD follow_up boolean NOT NULL DEFAULT false, ADD reply_seconds bigint, ADD opted_out boolean;
"""


def upgrade() -> None:
    op.execute(NOTES)
