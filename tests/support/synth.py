"""Stores as SyntH leaves them. Nothing here comes from sql/host.sql, so a slip in one shows up against the other."""

import subprocess
from contextlib import closing
from uuid import uuid4

import psycopg2
from sqlalchemy import make_url

from grillo_tasks.store.pool import engine

KEYED = "id bigserial PRIMARY KEY, created_at timestamptz NOT NULL DEFAULT now()"
DIARY = """content text NOT NULL, personal_thought text, emotions text DEFAULT '[]', interaction_summary text,
    interface text, chat_id text, thread_id text, user_message text, context_tags text DEFAULT '[]',
    involved_users text DEFAULT '[]'"""

REQUIRED = f"""
    CREATE TABLE chat_history_cache ({KEYED}, interface_path text NOT NULL, sender_name text, sender_id text,
        message_text text NOT NULL, metadata text, UNIQUE (interface_path, created_at));
    CREATE INDEX ON chat_history_cache (interface_path);
    CREATE TABLE ai_diary ({KEYED}, {DIARY});
    CREATE TABLE ai_diary_archive ({KEYED}, {DIARY});
    CREATE TABLE memories (id bigserial PRIMARY KEY, created_at timestamptz NOT NULL, content text NOT NULL,
        author text, source text, tags text, scope text, emotion text, intensity integer, emotion_state text);
    CREATE TABLE archived_memories ({KEYED}, tag text, summary text NOT NULL, source_ids text, source_count integer,
        llm_model text, confidence float8, notes text, compaction_level integer DEFAULT 1, total_source_chars integer,
        summary_chars integer, created_by text DEFAULT 'grillo_compactor');
    CREATE TABLE llm_failure_log ({KEYED}, failure_code text NOT NULL, stage text NOT NULL, reason text NOT NULL,
        interface_path text, chat_id text, thread_id text, engine text, model text, message_id text,
        content_preview text, metadata text, is_test smallint NOT NULL DEFAULT 0);
"""
OPTIONAL = """
    CREATE TABLE config (config_key text PRIMARY KEY, value text, updated_at timestamptz DEFAULT now());
    CREATE TABLE grillo_activity_log (id bigserial PRIMARY KEY, beat_type text NOT NULL, prompt_text text NOT NULL,
        response_text text, executed_at timestamptz NOT NULL DEFAULT now(), metadata text,
        suppressed_count integer DEFAULT 0, diary_entry_id bigint REFERENCES ai_diary ON DELETE SET NULL);
    CREATE TABLE interface_paths (interface_path text PRIMARY KEY, last_used float8 NOT NULL);
    CREATE TABLE blocklist (user_id bigint PRIMARY KEY);
    CREATE TABLE delivery_dead_targets (id serial PRIMARY KEY, interface text NOT NULL, chat_id text NOT NULL,
        marked_dead_at timestamptz DEFAULT now());
"""


def jsonb(table, columns):
    change = "ALTER TABLE {0} ALTER {1} DROP DEFAULT, ALTER {1} TYPE jsonb USING {1}::jsonb;"
    return "".join(change.format(table, column) for column in columns.split())


JSONB_DIARY = jsonb("ai_diary", "emotions context_tags involved_users")
JSONB_ELSEWHERE = (
    jsonb("ai_diary_archive", "emotions context_tags involved_users")
    + jsonb("chat_history_cache", "metadata")
    + jsonb("memories", "tags emotion_state")
    + jsonb("archived_memories", "source_ids notes")
    + jsonb("llm_failure_log", "metadata")
    + jsonb("grillo_activity_log", "metadata")
)
NARROW = """ALTER TABLE memories ALTER emotion TYPE varchar(50), ALTER scope TYPE varchar(50),
    ALTER emotion_state TYPE varchar(50), ALTER author TYPE varchar(100), ALTER source TYPE varchar(100);"""
NO_IS_TEST = "ALTER TABLE llm_failure_log DROP is_test;"
OLD = f"""{NARROW}{NO_IS_TEST}
    ALTER TABLE ai_diary_archive DROP involved_users; ALTER TABLE chat_history_cache DROP metadata;"""

GRANTS = """
    GRANT CREATE ON DATABASE {database} TO {role};
    GRANT USAGE ON SCHEMA public TO {role};
    GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role};
    GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO {role};
"""


class Synth:
    """Builds SyntH's store under the `grillo` fixture, as the tables' owner, and says whom Grillo connects as."""

    def __init__(self, grillo, postgres):
        self.grillo, self.postgres = grillo, postgres
        self.owner = self.superuser = make_url(postgres.url)
        self.role = None

    def build(self, changes="", *, optional=True, guest=False, migrated=True):
        """With `guest`, Grillo gets a role that may read and write the tables, and does not own them."""
        self.sql(f"DROP SCHEMA IF EXISTS grillo, public CASCADE; CREATE SCHEMA public; {REQUIRED}{OPTIONAL * optional}")
        if changes:
            self.sql(changes)
        if guest:
            self.role = f"guest_{uuid4().hex}"
            self.sql(f"CREATE ROLE {self.role} LOGIN PASSWORD 'guest-MARKED'")
            self.sql(GRANTS.format(database=self.owner.database, role=self.role))
            self.connect_as(self.role, "guest-MARKED")
        if migrated:
            return self.grillo.json("migrate")

    def move_to_database(self, options):
        name = f"synth_{uuid4().hex}"
        self.sql(f"CREATE DATABASE {name} TEMPLATE template0 {options}")
        self.owner, self.superuser = self.owner.set(database=name), self.superuser.set(database=name)
        self._connect(self.owner)

    def install_natively(self):
        """SyntH's role owns its database and is no superuser, and an older version has left a secret in `config`."""
        role = f"synth_{uuid4().hex}"
        self.sql(f"CREATE ROLE {role} LOGIN PASSWORD 'synth-MARKED'")
        self.move_to_database(f"OWNER {role}")
        self.owner = self.owner.set(username=role, password="synth-MARKED")
        self.build("INSERT INTO config VALUES ('BOTFATHER_TOKEN', '1:MARKED')", migrated=False)

    def connect_as(self, role, password):
        self.role = role
        self._connect(self.owner.set(username=role, password=password))

    def back_up(self):
        """SyntH's daily dump of the whole database. Gives its errors."""
        dump = [self.postgres._bin / "pg_dump", self.owner.render_as_string(hide_password=False)]
        return subprocess.run(dump, capture_output=True, text=True).stderr

    def unarchive(self, row_id):
        """SyntH's button. It leaves the memory and the index row."""
        move = "WITH moved AS (DELETE FROM ai_diary_archive WHERE id = %s RETURNING *) INSERT INTO ai_diary TABLE moved"
        self.sql(move, row_id)

    def sql(self, statement, *values, superuser=False):
        url = self.superuser if superuser else self.owner
        with closing(psycopg2.connect(url.render_as_string(hide_password=False))) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    def config(self, **rows):
        for row in rows.items():
            self.sql(
                "INSERT INTO config VALUES (%s, %s) ON CONFLICT (config_key) DO UPDATE SET value = excluded.value", *row
            )
        self.grillo.set()

    def rows(self, table):
        return [row for (row,) in self.sql(f"SELECT to_jsonb(t) FROM {table} AS t ORDER BY 1")]

    def snapshot(self):
        """Every column, index and row in `public`."""
        columns = self.sql("""
            SELECT table_name, column_name, data_type, character_maximum_length, is_nullable, column_default
            FROM information_schema.columns WHERE table_schema = 'public'
        """)
        return {
            "columns": set(columns),
            "indexes": set(self.sql("SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'")),
            **{table: self.rows(table) for table in {column[0] for column in columns}},
        }

    def _connect(self, url):
        self.grillo.set(database_url=url.render_as_string(hide_password=False))
        reconnect()


def reconnect():
    """The engine is made once a process, from the settings of that moment."""
    if engine.cache_info().currsize:
        engine().dispose()
    engine.cache_clear()


def beside_synth(grillo, postgres):
    """A fixture: `synth = pytest.fixture(beside_synth)`."""
    yield Synth(grillo, postgres)
    grillo.set(database_url=postgres.url)
    reconnect()
    engine()
