-- The host's tables, for a database that has none. They have SyntH's shapes.

CREATE TABLE chat_history_cache (
    id BIGSERIAL PRIMARY KEY,
    created_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    interface_path TEXT NOT NULL,
    sender_name TEXT,
    sender_id TEXT,
    message_text TEXT NOT NULL,
    metadata TEXT,
    UNIQUE (interface_path, created_at)
);
CREATE INDEX ON chat_history_cache (interface_path);
CREATE INDEX ON chat_history_cache (created_at);

CREATE TABLE ai_diary (
    id BIGSERIAL PRIMARY KEY,
    created_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    content TEXT NOT NULL,
    personal_thought TEXT,
    emotions TEXT DEFAULT '[]',
    interaction_summary TEXT,
    interface TEXT,
    chat_id TEXT,
    thread_id TEXT,
    user_message TEXT,
    context_tags TEXT DEFAULT '[]',
    involved_users TEXT DEFAULT '[]'
);
CREATE INDEX ON ai_diary (chat_id);

-- It shares the diary's sequence, as rows keep their ids here.
CREATE TABLE ai_diary_archive (LIKE ai_diary INCLUDING ALL);

CREATE TABLE memories (
    id BIGSERIAL PRIMARY KEY,
    created_at TIMESTAMPTZ NOT NULL,
    content TEXT NOT NULL,
    author TEXT,
    source TEXT,
    tags TEXT,
    scope TEXT,
    emotion TEXT,
    intensity INTEGER,
    emotion_state TEXT
);
CREATE INDEX ON memories (scope, created_at);

CREATE TABLE archived_memories (
    id BIGSERIAL PRIMARY KEY,
    created_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    tag TEXT,
    summary TEXT NOT NULL,
    source_ids TEXT,
    source_count INTEGER,
    llm_model TEXT,
    confidence DOUBLE PRECISION,
    notes TEXT,
    compaction_level INTEGER DEFAULT 1,
    total_source_chars INTEGER,
    summary_chars INTEGER,
    created_by TEXT DEFAULT 'grillo_compactor'
);

CREATE TABLE llm_failure_log (
    id BIGSERIAL PRIMARY KEY,
    created_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    failure_code TEXT NOT NULL,
    stage TEXT NOT NULL,
    reason TEXT NOT NULL,
    interface_path TEXT,
    chat_id TEXT,
    thread_id TEXT,
    engine TEXT,
    model TEXT,
    message_id TEXT,
    content_preview TEXT,
    metadata TEXT,
    is_test SMALLINT NOT NULL DEFAULT 0
);
CREATE INDEX ON llm_failure_log (interface_path);
