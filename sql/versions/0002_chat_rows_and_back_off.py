"""One row a chat, kept up from the history, and a back-off of its own for each row of owed work."""

from alembic import op

revision = "0002"
down_revision = "0001"

_CHAT_OF_LINE = r"""
    coalesce(substring(interface_path FROM '^(telegram_bot/[0-9]+)(?:/|$)'),
             regexp_replace(interface_path, '^matrix_chat/', 'matrix/'))
"""


def upgrade() -> None:
    for ledger in "drafts", "replies", "days", "outbox":
        op.execute(f"ALTER TABLE grillo.{ledger} ADD failures integer NOT NULL DEFAULT 0")
    op.execute("ALTER TABLE grillo.holds ADD suspect text, ADD misconfigured boolean NOT NULL DEFAULT false")
    _name_the_reasons()
    _keep_unfinished_days()
    _widen_chats()


def _name_the_reasons() -> None:
    """Revision 0001 kept these in sentences."""
    op.execute("""
        ALTER TABLE grillo.outbox ADD platform text NOT NULL DEFAULT '', ADD cause text;
        UPDATE grillo.outbox SET
            platform = CASE split_part(path, '/', 1)
                WHEN 'telegram_bot' THEN 'Telegram' WHEN 'discord_bot' THEN 'Discord' WHEN 'webhook' THEN 'Webhook'
                WHEN 'matrix' THEN 'Matrix' WHEN 'matrix_chat' THEN 'Matrix' ELSE '' END,
            cause = CASE
                WHEN detail = 'waiting for an earlier message to this chat' THEN 'in_line'
                WHEN detail = 'rejected by the operator' THEN 'operator'
                WHEN detail ^@ 'unroutable' THEN 'unroutable' END;
        CREATE INDEX outbox_due_by_platform ON grillo.outbox (platform, due_at, id) WHERE settled_at IS NULL;

        ALTER TABLE grillo.runs ADD ending text;
        UPDATE grillo.runs SET ending = replace(split_part(error, ':', 1), ' ', '_')
        WHERE split_part(error, ':', 1) IN ('cancelled', 'stood down', 'stopped early');
    """)


def _keep_unfinished_days() -> None:
    op.execute("""
        CREATE TABLE grillo.unfinished_days (
            chat text,
            day date,
            tried_at timestamptz NOT NULL,
            tried_with text NOT NULL DEFAULT '',
            failures integer NOT NULL DEFAULT 0,
            nights_to_skip integer NOT NULL DEFAULT 0,
            answers jsonb NOT NULL DEFAULT '{}',
            PRIMARY KEY (chat, day)
        );
        INSERT INTO grillo.unfinished_days (chat, day, tried_at)
        SELECT chat, day, max(settled_at) FROM grillo.days WHERE tried AND settled_at IS NOT NULL
        GROUP BY chat, day HAVING NOT bool_or(status IN ('persisted', 'kept_raw'));
        ALTER TABLE grillo.days DROP tried;
    """)


def _widen_chats() -> None:
    """The first catching up fills most of these. Two marks a chat replace the list of every folded line."""
    op.execute(f"""
        ALTER TABLE grillo.chats
            ADD paths text[] NOT NULL DEFAULT '{{}}', ADD name text, ADD person_id text,
            ADD human_at timestamptz, ADD own_at timestamptz, ADD verdict text, ADD review_at timestamptz,
            ADD folded_id bigint NOT NULL DEFAULT 0, ADD folded_until timestamptz, ADD unfolded_at timestamptz;
        CREATE INDEX chats_to_review ON grillo.chats (review_at) WHERE review_at IS NOT NULL;
        CREATE INDEX chats_to_fold ON grillo.chats (unfolded_at) WHERE unfolded_at IS NOT NULL;

        INSERT INTO grillo.chats (chat, folded_id, folded_until)
        SELECT {_CHAT_OF_LINE}, max(id), max(created_at) + interval '1 us'
        FROM chat_history_cache JOIN grillo.folded_lines ON line_id = id GROUP BY 1
        ON CONFLICT (chat) DO UPDATE SET folded_id = excluded.folded_id, folded_until = excluded.folded_until;
    """)
    # A line that came late can lie inside the marks without having been folded. It becomes a diary row of its own.
    op.execute(rf"""
        INSERT INTO ai_diary (interface, chat_id, created_at, content)
        SELECT 'grillo', chat, created_at,
               coalesce(nullif(sender_name, ''), sender_id, 'Someone') || ': ' || replace(message_text, E'\n', E'\n  ')
        FROM chat_history_cache AS line JOIN grillo.chats ON chat = {_CHAT_OF_LINE}
        WHERE id <= folded_id AND created_at < folded_until
        AND NOT EXISTS (SELECT FROM grillo.folded_lines WHERE line_id = line.id);
        DROP TABLE grillo.folded_lines;
    """)
