"""Grillo's own schema."""

from alembic import op

revision = "0001"
down_revision = None


def _ledger(name: str, columns: str) -> None:
    """A table of owed work. A row is open until `settled_at` is set; with no `due_at` it waits for something else."""
    op.execute(f"""
        CREATE TABLE grillo.{name} (
            id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            run_id bigint,
            chat text NOT NULL,
            status text NOT NULL DEFAULT 'pending',
            detail text,
            created_at timestamptz NOT NULL DEFAULT now(),
            due_at timestamptz DEFAULT now(),
            expires_at timestamptz,
            lease_until timestamptz,
            running boolean NOT NULL DEFAULT false,
            attempt integer NOT NULL DEFAULT 0,
            crashes integer NOT NULL DEFAULT 0,
            settled_at timestamptz,
            model_calls integer NOT NULL DEFAULT 0,
            prompt_tokens bigint NOT NULL DEFAULT 0,
            completion_tokens bigint NOT NULL DEFAULT 0,
            {columns}
        );
        CREATE INDEX {name}_due ON grillo.{name} (due_at, id) WHERE settled_at IS NULL;
        CREATE INDEX {name}_leased ON grillo.{name} (lease_until) WHERE lease_until IS NOT NULL;
        CREATE INDEX {name}_settled ON grillo.{name} (settled_at) WHERE settled_at IS NOT NULL;
        CREATE INDEX {name}_run ON grillo.{name} (run_id) WHERE run_id IS NOT NULL;
        CREATE INDEX {name}_chat ON grillo.{name} (chat, id);
    """)


def upgrade() -> None:
    op.execute("""
        CREATE TABLE grillo.state (key text PRIMARY KEY, value jsonb NOT NULL);

        CREATE TABLE grillo.chats (
            chat text PRIMARY KEY,
            muted boolean NOT NULL DEFAULT false,
            timezone text,
            persona text,
            crowd boolean NOT NULL DEFAULT false,  -- more than one person has written
            tried_at timestamptz,                  -- the observer last picked it
            stop_at timestamptz,                   -- the newest /stop, kept for when it has left the activity window
            start_at timestamptz,
            left_alone_at timestamptz,             -- the human line in which the model read a wish to be left alone
            closed_at timestamptz,                 -- the platform said that the bot cannot write here
            closed_reason text,
            forgotten_at timestamptz
        );

        -- The fleet leaves a scope (the cortex, a platform, a chat) alone until then.
        CREATE TABLE grillo.holds (
            scope text PRIMARY KEY,
            until timestamptz NOT NULL,
            asked_until timestamptz NOT NULL,      -- the part of the hold that the other side asked for
            strikes integer NOT NULL DEFAULT 1,
            probing boolean NOT NULL DEFAULT false,
            struck_at timestamptz NOT NULL DEFAULT now(),
            reason text NOT NULL
        );

        CREATE TABLE grillo.runs (
            id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            beat text NOT NULL,
            slot text,                             -- null for a manual run
            dry_run boolean NOT NULL,
            task_id text,                          -- the task that still waits for this run's summary
            started_at timestamptz NOT NULL DEFAULT now(),
            finished_at timestamptz,
            error text,
            summary jsonb NOT NULL DEFAULT '{}',
            UNIQUE (beat, slot)
        );
        CREATE UNIQUE INDEX runs_one_open_pass ON grillo.runs (beat) WHERE beat = 'compaction' AND finished_at IS NULL;
        CREATE INDEX runs_newest ON grillo.runs (beat, id);
        CREATE INDEX runs_awaited ON grillo.runs (id) WHERE task_id IS NOT NULL;

        CREATE TABLE grillo.compactions (
            id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            run_id bigint NOT NULL,
            chat text NOT NULL,                    -- the owner; empty for the shared diary
            day date NOT NULL,
            last_day date NOT NULL,
            memory_id bigint NOT NULL,
            index_id bigint NOT NULL,
            created_at timestamptz NOT NULL DEFAULT now(),
            restored_at timestamptz
        );
        CREATE INDEX compactions_day ON grillo.compactions (chat, day);
        CREATE INDEX compactions_run ON grillo.compactions (run_id);

        -- The primary key is "one memory a set of rows". A restored row stays here, which keeps it raw.
        CREATE TABLE grillo.sources (
            diary_id bigint PRIMARY KEY,
            compaction_id bigint NOT NULL REFERENCES grillo.compactions ON DELETE CASCADE,
            day date NOT NULL,
            archive_id bigint,                     -- null while the row is in the diary
            extra jsonb NOT NULL,                  -- the columns that the archive cannot hold as they were
            restored boolean NOT NULL DEFAULT false
        );
        CREATE INDEX sources_compaction ON grillo.sources (compaction_id);

        -- Digests of the lines and diary rows that were posted or imported.
        CREATE TABLE grillo.received (digest uuid PRIMARY KEY);

        -- The history lines that became part of a diary day, or a passive memory.
        CREATE TABLE grillo.folded_lines (line_id bigint PRIMARY KEY);
        CREATE TABLE grillo.noted_lines (line_id bigint PRIMARY KEY);

        CREATE TABLE grillo.tallies (
            hour timestamptz,
            ledger text,
            outcome text,
            count bigint NOT NULL,
            model_calls bigint NOT NULL,
            prompt_tokens bigint NOT NULL,
            completion_tokens bigint NOT NULL,
            PRIMARY KEY (hour, ledger, outcome)
        );
    """)
    _ledger("drafts", "reactive boolean NOT NULL")
    _ledger(
        "replies",
        "failure_id bigint NOT NULL UNIQUE, failed_at timestamptz NOT NULL, marked boolean NOT NULL DEFAULT false",
    )
    _ledger(
        "days",
        """
        day date NOT NULL,
        last_day date NOT NULL,
        tag text,                                  -- set for a cluster
        source_ids bigint[] NOT NULL,
        cycle integer NOT NULL,
        tried boolean NOT NULL DEFAULT false,
        source_chars integer NOT NULL DEFAULT 0,
        summary_chars integer NOT NULL DEFAULT 0,
        memory_content text                        -- kept for a dry run alone
        """,
    )
    _ledger(
        "outbox",
        """
        path text NOT NULL,
        text text NOT NULL,
        beat_type text NOT NULL,
        key uuid NOT NULL DEFAULT gen_random_uuid(),
        draft_id bigint UNIQUE,
        reply_id bigint UNIQUE,
        seen_id bigint,                            -- the newest history id that its draft saw, and when
        seen_at timestamptz,
        said_at timestamptz,                       -- set while any of it may have reached the chat
        parts_sent integer NOT NULL DEFAULT 0,
        doubt_since timestamptz,                   -- the next part went out then, and no answer is on record
        matched text                               -- the line that a duplicate repeated
        """,
    )
    op.execute("""
        CREATE UNIQUE INDEX drafts_one_open ON grillo.drafts (chat) WHERE settled_at IS NULL;
        CREATE INDEX replies_unmarked ON grillo.replies (id) WHERE settled_at IS NOT NULL AND NOT marked;
        CREATE UNIQUE INDEX outbox_one_sending ON grillo.outbox (chat) WHERE status = 'sending';
        CREATE UNIQUE INDEX outbox_one_outreach ON grillo.outbox (chat)
            WHERE settled_at IS NULL AND draft_id IS NOT NULL;
        CREATE UNIQUE INDEX outbox_one_reply ON grillo.outbox (chat) WHERE settled_at IS NULL AND reply_id IS NOT NULL;
        CREATE INDEX outbox_open ON grillo.outbox (chat, id) WHERE settled_at IS NULL;
        CREATE INDEX outbox_unconfirmed ON grillo.outbox (chat) WHERE status IN ('sending', 'uncertain');
    """)
