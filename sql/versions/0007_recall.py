"""What edits, deletions and recall need."""

from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE grillo.received ADD line_id bigint;
        ALTER TABLE grillo.chats ADD unindexed_at timestamptz, ADD indexed_id bigint NOT NULL DEFAULT 0;

        CREATE TABLE grillo.segments (
            id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            chat text NOT NULL,
            shelf text NOT NULL,
            recipe bigint NOT NULL,
            last_id bigint NOT NULL,
            checksum bigint NOT NULL,
            size bigint NOT NULL,
            since timestamptz NOT NULL,
            until timestamptz NOT NULL,
            passages integer NOT NULL,
            offsets integer[] NOT NULL,
            postings bytea NOT NULL,
            places bytea NOT NULL
        );
        CREATE INDEX segments_chat ON grillo.segments (chat);
        -- Uncompressed, a part of a value can be read without the rest. The offsets stay in the row.
        ALTER TABLE grillo.segments
            ALTER postings SET STORAGE EXTERNAL, ALTER places SET STORAGE EXTERNAL, ALTER offsets SET STORAGE PLAIN;

        CREATE TABLE grillo.hidden_spans (
            chat text,
            since timestamptz,
            until timestamptz,
            day date,
            PRIMARY KEY (chat, since, until)
        );
    """)
