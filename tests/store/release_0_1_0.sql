-- A store that release 0.1.0 made, at 2027-01-02 14:42:22 UTC, as pg_dump gave it. Never edit it.
CREATE SCHEMA grillo;
CREATE TABLE grillo.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE grillo.chats (
    chat text NOT NULL,
    muted boolean DEFAULT false NOT NULL,
    timezone text,
    persona text,
    crowd boolean DEFAULT false NOT NULL,
    tried_at timestamp with time zone,
    stop_at timestamp with time zone,
    start_at timestamp with time zone,
    left_alone_at timestamp with time zone,
    closed_at timestamp with time zone,
    closed_reason text,
    forgotten_at timestamp with time zone
);
CREATE TABLE grillo.compactions (
    id bigint NOT NULL,
    run_id bigint NOT NULL,
    chat text NOT NULL,
    day date NOT NULL,
    last_day date NOT NULL,
    memory_id bigint NOT NULL,
    index_id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    restored_at timestamp with time zone
);
ALTER TABLE grillo.compactions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME grillo.compactions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE grillo.days (
    id bigint NOT NULL,
    run_id bigint,
    chat text NOT NULL,
    status text DEFAULT 'pending'::text NOT NULL,
    detail text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    due_at timestamp with time zone DEFAULT now(),
    expires_at timestamp with time zone,
    lease_until timestamp with time zone,
    running boolean DEFAULT false NOT NULL,
    attempt integer DEFAULT 0 NOT NULL,
    crashes integer DEFAULT 0 NOT NULL,
    settled_at timestamp with time zone,
    model_calls integer DEFAULT 0 NOT NULL,
    prompt_tokens bigint DEFAULT 0 NOT NULL,
    completion_tokens bigint DEFAULT 0 NOT NULL,
    day date NOT NULL,
    last_day date NOT NULL,
    tag text,
    source_ids bigint[] NOT NULL,
    cycle integer NOT NULL,
    tried boolean DEFAULT false NOT NULL,
    source_chars integer DEFAULT 0 NOT NULL,
    summary_chars integer DEFAULT 0 NOT NULL,
    memory_content text
);
ALTER TABLE grillo.days ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME grillo.days_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE grillo.drafts (
    id bigint NOT NULL,
    run_id bigint,
    chat text NOT NULL,
    status text DEFAULT 'pending'::text NOT NULL,
    detail text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    due_at timestamp with time zone DEFAULT now(),
    expires_at timestamp with time zone,
    lease_until timestamp with time zone,
    running boolean DEFAULT false NOT NULL,
    attempt integer DEFAULT 0 NOT NULL,
    crashes integer DEFAULT 0 NOT NULL,
    settled_at timestamp with time zone,
    model_calls integer DEFAULT 0 NOT NULL,
    prompt_tokens bigint DEFAULT 0 NOT NULL,
    completion_tokens bigint DEFAULT 0 NOT NULL,
    reactive boolean NOT NULL
);
ALTER TABLE grillo.drafts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME grillo.drafts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE grillo.folded_lines (
    line_id bigint NOT NULL
);
CREATE TABLE grillo.holds (
    scope text NOT NULL,
    until timestamp with time zone NOT NULL,
    asked_until timestamp with time zone NOT NULL,
    strikes integer DEFAULT 1 NOT NULL,
    probing boolean DEFAULT false NOT NULL,
    struck_at timestamp with time zone DEFAULT now() NOT NULL,
    reason text NOT NULL
);
CREATE TABLE grillo.noted_lines (
    line_id bigint NOT NULL
);
CREATE TABLE grillo.outbox (
    id bigint NOT NULL,
    run_id bigint,
    chat text NOT NULL,
    status text DEFAULT 'pending'::text NOT NULL,
    detail text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    due_at timestamp with time zone DEFAULT now(),
    expires_at timestamp with time zone,
    lease_until timestamp with time zone,
    running boolean DEFAULT false NOT NULL,
    attempt integer DEFAULT 0 NOT NULL,
    crashes integer DEFAULT 0 NOT NULL,
    settled_at timestamp with time zone,
    model_calls integer DEFAULT 0 NOT NULL,
    prompt_tokens bigint DEFAULT 0 NOT NULL,
    completion_tokens bigint DEFAULT 0 NOT NULL,
    path text NOT NULL,
    text text NOT NULL,
    beat_type text NOT NULL,
    key uuid DEFAULT gen_random_uuid() NOT NULL,
    draft_id bigint,
    reply_id bigint,
    seen_id bigint,
    seen_at timestamp with time zone,
    said_at timestamp with time zone,
    parts_sent integer DEFAULT 0 NOT NULL,
    doubt_since timestamp with time zone,
    matched text
);
ALTER TABLE grillo.outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME grillo.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE grillo.received (
    digest uuid NOT NULL
);
CREATE TABLE grillo.replies (
    id bigint NOT NULL,
    run_id bigint,
    chat text NOT NULL,
    status text DEFAULT 'pending'::text NOT NULL,
    detail text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    due_at timestamp with time zone DEFAULT now(),
    expires_at timestamp with time zone,
    lease_until timestamp with time zone,
    running boolean DEFAULT false NOT NULL,
    attempt integer DEFAULT 0 NOT NULL,
    crashes integer DEFAULT 0 NOT NULL,
    settled_at timestamp with time zone,
    model_calls integer DEFAULT 0 NOT NULL,
    prompt_tokens bigint DEFAULT 0 NOT NULL,
    completion_tokens bigint DEFAULT 0 NOT NULL,
    failure_id bigint NOT NULL,
    failed_at timestamp with time zone NOT NULL,
    marked boolean DEFAULT false NOT NULL
);
ALTER TABLE grillo.replies ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME grillo.replies_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE grillo.runs (
    id bigint NOT NULL,
    beat text NOT NULL,
    slot text,
    dry_run boolean NOT NULL,
    task_id text,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    finished_at timestamp with time zone,
    error text,
    summary jsonb DEFAULT '{}'::jsonb NOT NULL
);
ALTER TABLE grillo.runs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME grillo.runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE grillo.sources (
    diary_id bigint NOT NULL,
    compaction_id bigint NOT NULL,
    day date NOT NULL,
    archive_id bigint,
    extra jsonb NOT NULL,
    restored boolean DEFAULT false NOT NULL
);
CREATE TABLE grillo.state (
    key text NOT NULL,
    value jsonb NOT NULL
);
CREATE TABLE grillo.tallies (
    hour timestamp with time zone NOT NULL,
    ledger text NOT NULL,
    outcome text NOT NULL,
    count bigint NOT NULL,
    model_calls bigint NOT NULL,
    prompt_tokens bigint NOT NULL,
    completion_tokens bigint NOT NULL
);
CREATE TABLE public.ai_diary (
    id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    content text NOT NULL,
    personal_thought text,
    emotions text DEFAULT '[]'::text,
    interaction_summary text,
    interface text,
    chat_id text,
    thread_id text,
    user_message text,
    context_tags text DEFAULT '[]'::text,
    involved_users text DEFAULT '[]'::text
);
CREATE SEQUENCE public.ai_diary_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.ai_diary_id_seq OWNED BY public.ai_diary.id;
CREATE TABLE public.ai_diary_archive (
    id bigint DEFAULT nextval('public.ai_diary_id_seq'::regclass) CONSTRAINT ai_diary_id_not_null NOT NULL,
    created_at timestamp with time zone DEFAULT now() CONSTRAINT ai_diary_created_at_not_null NOT NULL,
    content text CONSTRAINT ai_diary_content_not_null NOT NULL,
    personal_thought text,
    emotions text DEFAULT '[]'::text,
    interaction_summary text,
    interface text,
    chat_id text,
    thread_id text,
    user_message text,
    context_tags text DEFAULT '[]'::text,
    involved_users text DEFAULT '[]'::text
);
CREATE TABLE public.archived_memories (
    id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    tag text,
    summary text NOT NULL,
    source_ids text,
    source_count integer,
    llm_model text,
    confidence double precision,
    notes text,
    compaction_level integer DEFAULT 1,
    total_source_chars integer,
    summary_chars integer,
    created_by text DEFAULT 'grillo_compactor'::text
);
CREATE SEQUENCE public.archived_memories_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.archived_memories_id_seq OWNED BY public.archived_memories.id;
CREATE TABLE public.chat_history_cache (
    id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    interface_path text NOT NULL,
    sender_name text,
    sender_id text,
    message_text text NOT NULL,
    metadata text
);
CREATE SEQUENCE public.chat_history_cache_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.chat_history_cache_id_seq OWNED BY public.chat_history_cache.id;
CREATE TABLE public.llm_failure_log (
    id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    failure_code text NOT NULL,
    stage text NOT NULL,
    reason text NOT NULL,
    interface_path text,
    chat_id text,
    thread_id text,
    engine text,
    model text,
    message_id text,
    content_preview text,
    metadata text,
    is_test smallint DEFAULT 0 NOT NULL
);
CREATE SEQUENCE public.llm_failure_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.llm_failure_log_id_seq OWNED BY public.llm_failure_log.id;
CREATE TABLE public.memories (
    id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    content text NOT NULL,
    author text,
    source text,
    tags text,
    scope text,
    emotion text,
    intensity integer,
    emotion_state text
);
CREATE SEQUENCE public.memories_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.memories_id_seq OWNED BY public.memories.id;
ALTER TABLE ONLY public.ai_diary ALTER COLUMN id SET DEFAULT nextval('public.ai_diary_id_seq'::regclass);
ALTER TABLE ONLY public.archived_memories ALTER COLUMN id SET DEFAULT nextval('public.archived_memories_id_seq'::regclass);
ALTER TABLE ONLY public.chat_history_cache ALTER COLUMN id SET DEFAULT nextval('public.chat_history_cache_id_seq'::regclass);
ALTER TABLE ONLY public.llm_failure_log ALTER COLUMN id SET DEFAULT nextval('public.llm_failure_log_id_seq'::regclass);
ALTER TABLE ONLY public.memories ALTER COLUMN id SET DEFAULT nextval('public.memories_id_seq'::regclass);
INSERT INTO grillo.alembic_version VALUES
	('0001');
INSERT INTO grillo.chats VALUES
	('local/muted', true, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('local/proposed', false, NULL, NULL, false, '2027-01-02 14:42:20.515375+00', NULL, NULL, NULL, NULL, NULL, NULL),
	('local/quiet', false, NULL, NULL, false, '2027-01-02 14:42:21.5549+00', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO grillo.compactions OVERRIDING SYSTEM VALUE VALUES
	(1, 1, 'telegram_bot/7', '2026-12-28', '2026-12-28', 1, 1, '2027-01-02 14:42:07.542129+00', NULL),
	(2, 1, '', '2026-12-27', '2026-12-27', 2, 2, '2027-01-02 14:42:19.835267+00', NULL),
	(3, 2, '', '2026-12-25', '2026-12-25', 3, 3, '2027-01-02 14:42:20.196922+00', NULL);
INSERT INTO grillo.days OVERRIDING SYSTEM VALUE VALUES
	(2, 1, 'telegram_bot/7', 'persisted', NULL, '2027-01-02 14:42:07.463824+00', '2027-01-02 14:42:07.463824+00', NULL, NULL, false, 1, 0, '2027-01-02 14:42:07.542291+00', 0, 0, 0, '2026-12-28', '2026-12-28', NULL, '{2}', 0, true, 38, 50, NULL),
	(1, 1, '', 'persisted', NULL, '2027-01-02 14:42:07.463824+00', '2027-01-02 14:42:07.463824+00', NULL, NULL, false, 1, 0, '2027-01-02 14:42:19.836174+00', 1, 536, 61, '2026-12-27', '2026-12-27', NULL, '{1}', 0, true, 749, 337, NULL),
	(3, 2, '', 'kept_raw', 'confidence 0.50', '2027-01-02 14:42:19.996464+00', '2027-01-02 14:42:19.996464+00', NULL, NULL, false, 1, 0, '2027-01-02 14:42:20.22352+00', 1, 519, 60, '2026-12-25', '2026-12-25', NULL, '{4}', 0, true, 732, 337, NULL),
	(4, 6, '', 'pending', NULL, '2027-01-02 14:42:21.915324+00', '2027-01-02 14:42:21.915324+00', NULL, NULL, false, 0, 0, NULL, 0, 0, 0, '2026-12-24', '2026-12-24', NULL, '{5}', 0, false, 0, 0, NULL),
	(5, 6, 'telegram_bot/7', 'pending', NULL, '2027-01-02 14:42:21.915324+00', '2027-01-02 14:42:21.915324+00', NULL, NULL, false, 0, 0, NULL, 0, 0, 0, '2026-12-29', '2026-12-29', NULL, '{6}', 0, false, 0, 0, NULL);
INSERT INTO grillo.drafts OVERRIDING SYSTEM VALUE VALUES
	(1, 3, 'local/proposed', 'drafted', NULL, '2027-01-02 14:42:20.515375+00', '2027-01-02 14:42:20.515375+00', '2027-01-02 15:42:20.515807+00', NULL, false, 1, 0, '2027-01-02 14:42:20.852532+00', 1, 273, 17, false),
	(2, 4, 'local/quiet', 'pending', 'cannot connect to the model at GRILLO_CORTEX_URL', '2027-01-02 14:42:21.5549+00', '2027-01-02 14:42:21.745303+00', '2027-01-02 15:42:21.555928+00', NULL, false, 1, 0, NULL, 0, 0, 0, false);
INSERT INTO grillo.folded_lines VALUES
	(1),
	(4),
	(2),
	(3);
INSERT INTO grillo.holds VALUES
	('chat:telegram_bot/8', '2027-01-02 14:43:21.408875+00', '2027-01-02 14:43:21.408875+00', 1, false, '2027-01-02 14:42:21.408875+00', 'Telegram asks for a pause of 60 s'),
	('cortex', '2027-01-02 14:42:51.986521+00', '2027-01-02 14:42:21.743853+00', 1, false, '2027-01-02 14:42:21.743853+00', 'cannot connect to the model at GRILLO_CORTEX_URL');
INSERT INTO grillo.outbox OVERRIDING SYSTEM VALUE VALUES
	(1, 3, 'local/proposed', 'proposed', NULL, '2027-01-02 14:42:20.847056+00', NULL, '2027-01-03 14:42:20.851563+00', NULL, false, 0, 0, NULL, 0, 0, 0, 'local/proposed', 'Did the seedlings survive the frost?', 'observer', 'd78ae227-6a4c-4cc9-b160-6bb40b2ba78f', 1, NULL, 7, '2027-01-02 14:42:20.615156+00', NULL, 0, NULL, NULL),
	(2, NULL, 'telegram_bot/8', 'pending', 'Telegram asks for a pause of 60 s', '2027-01-02 14:42:21.04351+00', '2027-01-02 14:43:21.409347+00', '2027-01-02 15:42:21.043765+00', NULL, false, 1, 0, NULL, 0, 0, 0, 'telegram_bot/8', 'The parcel has come.', 'manual', '4d41fcea-3652-4e1e-82d1-c17293eb5870', NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL),
	(3, NULL, 'telegram_bot/8', 'pending', 'waiting for an earlier message to this chat', '2027-01-02 14:42:21.464822+00', '2027-01-02 14:42:36.496862+00', '2027-01-02 15:42:21.464889+00', NULL, false, 1, 0, NULL, 0, 0, 0, 'telegram_bot/8', 'Otters hold hands.', 'manual', 'd32caf2e-a363-4c2c-96a1-62da2b7cf218', NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL);
INSERT INTO grillo.received VALUES
	('6dbcc87d-1ef9-5d07-2e4a-7bb54da8950e'),
	('781bf24a-eee9-7d3d-8a29-0ce0d3d05c22'),
	('92ad1fca-3846-35a4-2b11-2d5783c6dbe7');
INSERT INTO grillo.replies OVERRIDING SYSTEM VALUE VALUES
	(1, 5, 'local/failed', 'pending', NULL, '2027-01-02 14:42:21.816405+00', '2027-01-02 14:42:21.816405+00', '2027-01-02 15:12:21.793704+00', NULL, false, 0, 0, NULL, 0, 0, 0, 1, '2027-01-02 14:42:21.793704+00', false);
INSERT INTO grillo.runs OVERRIDING SYSTEM VALUE VALUES
	(1, 'compaction', NULL, false, NULL, '2027-01-02 14:42:07.463824+00', '2027-01-02 14:42:19.89553+00', NULL, '{"note": null, "error": null, "errors": 0, "run_id": 1, "dry_run": false, "planned": 2, "started": true, "outcomes": {"persisted": 2}, "persisted": 2, "considered": 2, "model_calls": 1, "covered_total": 2, "left_unchanged": 0, "skipped_failed": 0, "skipped_covered": 0, "archive_unreadable": false}'),
	(2, 'compaction', NULL, false, NULL, '2027-01-02 14:42:19.996464+00', '2027-01-02 14:42:20.258444+00', NULL, '{"note": null, "error": null, "errors": 0, "run_id": 2, "dry_run": false, "planned": 1, "started": true, "outcomes": {"kept_raw": 1}, "persisted": 0, "considered": 1, "model_calls": 1, "covered_total": 3, "left_unchanged": 1, "skipped_failed": 0, "skipped_covered": 0, "archive_unreadable": false}'),
	(3, 'observer', NULL, false, NULL, '2027-01-02 14:42:20.515375+00', '2027-01-02 14:42:20.579459+00', NULL, '{"mode": "decay", "note": null, "chats": [{"chat": "local/proposed", "until": null, "chosen": true, "reason": "no gate holds it", "verdict": "eligible"}, {"chat": "local/muted", "until": null, "chosen": false, "reason": "muted by the operator", "verdict": "muted"}, {"chat": "local/stopped", "until": null, "chosen": false, "reason": "a person wrote /stop; held until /start", "verdict": "muted"}, {"chat": "telegram_bot/7", "until": null, "chosen": false, "reason": "no gate holds it", "verdict": "eligible"}], "active": 4, "drafts": 1, "run_id": 3, "dry_run": false, "started": true, "memories": 0, "verdicts": {"muted": 2, "eligible": 2}, "last_run_ts": 1798900940.515807}'),
	(4, 'observer', NULL, false, NULL, '2027-01-02 14:42:21.5549+00', '2027-01-02 14:42:21.61136+00', NULL, '{"mode": "decay", "note": null, "chats": [{"chat": "local/quiet", "until": null, "chosen": true, "reason": "no gate holds it", "verdict": "eligible"}, {"chat": "local/proposed", "until": null, "chosen": false, "reason": "a draft is open, or a reply is owed", "verdict": "busy"}, {"chat": "local/muted", "until": null, "chosen": false, "reason": "muted by the operator", "verdict": "muted"}, {"chat": "local/stopped", "until": null, "chosen": false, "reason": "a person wrote /stop; held until /start", "verdict": "muted"}, {"chat": "telegram_bot/7", "until": null, "chosen": false, "reason": "no gate holds it", "verdict": "eligible"}], "active": 5, "drafts": 1, "run_id": 4, "dry_run": false, "started": true, "memories": 0, "verdicts": {"busy": 1, "muted": 2, "eligible": 2}, "last_run_ts": 1798900941.555928}'),
	(5, 'recovery', NULL, false, NULL, '2027-01-02 14:42:21.816405+00', '2027-01-02 14:42:21.848815+00', NULL, '{"note": null, "run_id": 5, "dry_run": false, "started": true, "too_old": 0, "failures": 1}'),
	(6, 'compaction', NULL, false, '0abb333b-e3ed-45a2-b42c-e137d30ac02b', '2027-01-02 14:42:21.915324+00', NULL, NULL, '{"cycles": 1, "skipped_covered": 1}');
INSERT INTO grillo.sources VALUES
	(2, 1, '2026-12-28', 2, '{}', false),
	(1, 2, '2026-12-27', 1, '{}', false),
	(4, 3, '2026-12-25', NULL, '{}', false);
INSERT INTO grillo.state VALUES
	('own_store', 'true'),
	('created_at', '1798900927.162453'),
	('paused', 'true'),
	('observer_last_run_ts', '1798900941.555928'),
	('recovery_last_id', '1');
INSERT INTO public.ai_diary VALUES
	(3, '2027-01-01 14:42:07.362926+00', 'Ada: She is eating again.', NULL, '[]', NULL, 'grillo', 'telegram_bot/7', NULL, NULL, '[]', '[]'),
	(4, '2026-12-25 12:00:19.962274+00', 'Marta came by in the morning with seedlings for the balcony, and we talked about her move to Lisbon. After lunch I repaired the kitchen tap, which had dripped all week, and then walked to the harbour. The ferry was late, so I read on the quay until the rain began. Doctor Okafor rang to say that the dose is now 40 mg. In the evening I cooked lentil soup, wrote two letters and sorted the photographs from the summer. The neighbours played music until late, but I did not mind, and slept well for the first time in days. Before bed I made a list of what the garden still needs, and decided that the fence can wait until spring. It was an ordinary day on the whole, and a good one, with enough work in it to make the evening welcome.', NULL, '[]', NULL, NULL, NULL, NULL, NULL, '[]', '[]'),
	(5, '2026-12-24 12:00:21.877363+00', 'Marta came by in the morning with seedlings for the balcony, and we talked about her move to Lisbon. After lunch I repaired the kitchen tap, which had dripped all week, and then walked to the harbour. The ferry was late, so I read on the quay until the rain began. Doctor Okafor rang to say that the dose is now 40 mg. In the evening I cooked lentil soup, wrote two letters and sorted the photographs from the summer. The neighbours played music until late, but I did not mind, and slept well for the first time in days. Before bed I made a list of what the garden still needs, and decided that the fence can wait until spring. It was an ordinary day on the whole, and a good one, with enough work in it to make the evening welcome.', NULL, '[]', NULL, NULL, NULL, NULL, NULL, '[]', '[]'),
	(6, '2026-12-29 14:42:20.29662+00', 'Ada: The vet is on Mill Lane.', NULL, '[]', NULL, 'grillo', 'telegram_bot/7', NULL, NULL, '[]', '[]');
INSERT INTO public.ai_diary_archive VALUES
	(2, '2026-12-28 14:42:12.359221+00', 'Ada: My cat is ill.
Synth: Poor thing.', NULL, '[]', NULL, 'grillo', 'telegram_bot/7', NULL, NULL, '[]', '[]'),
	(1, '2026-12-27 12:00:07.36423+00', 'Marta came by in the morning with seedlings for the balcony, and we talked about her move to Lisbon. After lunch I repaired the kitchen tap, which had dripped all week, and then walked to the harbour. The ferry was late, so I read on the quay until the rain began. Doctor Okafor rang to say that the dose is now 40 mg. In the evening I cooked lentil soup, wrote two letters and sorted the photographs from the summer. The neighbours played music until late, but I did not mind, and slept well for the first time in days. Before bed I made a list of what the garden still needs, and decided that the fence can wait until spring. It was an ordinary day on the whole, and a good one, with enough work in it to make the evening welcome.', 'I was glad of it.', '[]', NULL, NULL, NULL, NULL, NULL, '[]', '["Marta"]');
INSERT INTO public.archived_memories VALUES
	(1, '2027-01-02 14:42:07.542129+00', NULL, '2026-12-28: Ada: My cat is ill.
Synth: Poor thing.', '[2]', 1, NULL, 1, '{"path": "day_unit", "day": "2026-12-28", "feeling": ""}', 1, 38, 50, 'grillo_compactor'),
	(2, '2027-01-02 14:42:19.835267+00', 'home', '2026-12-27: Marta came by with seedlings, and I repaired the kitchen tap and walked to the harbour.
“…move to Lisbon.” “The ferry was late, so I read on the quay until the rain began. Doctor Okafor rang to say that the dose is now 40 mg. In the evening I cooked lentil soup, wrote two letters and sorted the photographs from the summer.”', '[1]', 1, 'scripted', 0.95, '{"path": "day_unit", "day": "2026-12-27", "feeling": "content"}', 1, 749, 337, 'grillo_compactor'),
	(3, '2027-01-02 14:42:20.196922+00', 'home', '2026-12-25: Marta came by with seedlings, and I repaired the kitchen tap and walked to the harbour.
“…move to Lisbon.” “The ferry was late, so I read on the quay until the rain began. Doctor Okafor rang to say that the dose is now 40 mg. In the evening I cooked lentil soup, wrote two letters and sorted the photographs from the summer.”', '[4]', 1, 'scripted', 0.5, '{"path": "day_unit", "day": "2026-12-25", "feeling": "content", "kept_raw": true}', 1, 732, 337, 'grillo_compactor');
INSERT INTO public.chat_history_cache VALUES
	(1, '2026-12-28 14:42:07.338654+00', 'telegram_bot/7', 'Ada', '7', 'My cat is ill.', NULL),
	(2, '2026-12-28 14:42:12.359221+00', 'telegram_bot/7/3', 'self', 'self', 'Poor thing.', NULL),
	(4, '2027-01-01 14:42:07.362926+00', 'telegram_bot/7', 'Ada', '7', 'She is eating again.', NULL),
	(3, '2026-12-29 14:42:20.29662+00', 'telegram_bot/7', 'Ada', '7', 'The vet is on Mill Lane.', NULL),
	(5, '2027-01-02 11:42:20.322128+00', 'local/muted', 'Ada', '7', 'I planted the seedlings today.', NULL),
	(6, '2027-01-02 10:42:20.427438+00', 'local/stopped', 'Ada', '7', '/stop', NULL),
	(7, '2027-01-02 11:42:20.431139+00', 'local/proposed', 'Ada', '7', 'I planted the seedlings today.', NULL),
	(8, '2027-01-02 12:42:21.525658+00', 'local/quiet', 'Ada', '7', 'I planted the seedlings today.', NULL),
	(9, '2027-01-02 14:40:21.793041+00', 'local/failed', 'Ada', '7', 'When does the ferry leave?', NULL);
INSERT INTO public.llm_failure_log VALUES
	(1, '2027-01-02 14:42:21.793704+00', 'timeout', 'llm_fallback', 'timed out', 'local/failed', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);
INSERT INTO public.memories VALUES
	(1, '2026-12-28 14:42:12.359221+00', '2026-12-28: Ada: My cat is ill.
Synth: Poor thing.', 'grillo', 'compaction', '[]', 'telegram_bot/7', NULL, NULL, NULL),
	(2, '2026-12-27 12:00:07.36423+00', '2026-12-27: Marta came by with seedlings, and I repaired the kitchen tap and walked to the harbour.
“…move to Lisbon.” “The ferry was late, so I read on the quay until the rain began. Doctor Okafor rang to say that the dose is now 40 mg. In the evening I cooked lentil soup, wrote two letters and sorted the photographs from the summer.”', 'grillo', 'compaction', '["home"]', NULL, 'content', NULL, NULL),
	(3, '2026-12-25 12:00:19.962274+00', '2026-12-25: Marta came by with seedlings, and I repaired the kitchen tap and walked to the harbour.
“…move to Lisbon.” “The ferry was late, so I read on the quay until the rain began. Doctor Okafor rang to say that the dose is now 40 mg. In the evening I cooked lentil soup, wrote two letters and sorted the photographs from the summer.”', 'grillo', 'compaction', '["home"]', NULL, 'content', NULL, NULL);
SELECT pg_catalog.setval('grillo.compactions_id_seq', 3, true);
SELECT pg_catalog.setval('grillo.days_id_seq', 5, true);
SELECT pg_catalog.setval('grillo.drafts_id_seq', 2, true);
SELECT pg_catalog.setval('grillo.outbox_id_seq', 3, true);
SELECT pg_catalog.setval('grillo.replies_id_seq', 1, true);
SELECT pg_catalog.setval('grillo.runs_id_seq', 6, true);
SELECT pg_catalog.setval('public.ai_diary_id_seq', 6, true);
SELECT pg_catalog.setval('public.archived_memories_id_seq', 3, true);
SELECT pg_catalog.setval('public.chat_history_cache_id_seq', 9, true);
SELECT pg_catalog.setval('public.llm_failure_log_id_seq', 1, true);
SELECT pg_catalog.setval('public.memories_id_seq', 3, true);
ALTER TABLE ONLY grillo.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY grillo.chats
    ADD CONSTRAINT chats_pkey PRIMARY KEY (chat);
ALTER TABLE ONLY grillo.compactions
    ADD CONSTRAINT compactions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY grillo.days
    ADD CONSTRAINT days_pkey PRIMARY KEY (id);
ALTER TABLE ONLY grillo.drafts
    ADD CONSTRAINT drafts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY grillo.folded_lines
    ADD CONSTRAINT folded_lines_pkey PRIMARY KEY (line_id);
ALTER TABLE ONLY grillo.holds
    ADD CONSTRAINT holds_pkey PRIMARY KEY (scope);
ALTER TABLE ONLY grillo.noted_lines
    ADD CONSTRAINT noted_lines_pkey PRIMARY KEY (line_id);
ALTER TABLE ONLY grillo.outbox
    ADD CONSTRAINT outbox_draft_id_key UNIQUE (draft_id);
ALTER TABLE ONLY grillo.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY grillo.outbox
    ADD CONSTRAINT outbox_reply_id_key UNIQUE (reply_id);
ALTER TABLE ONLY grillo.received
    ADD CONSTRAINT received_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY grillo.replies
    ADD CONSTRAINT replies_failure_id_key UNIQUE (failure_id);
ALTER TABLE ONLY grillo.replies
    ADD CONSTRAINT replies_pkey PRIMARY KEY (id);
ALTER TABLE ONLY grillo.runs
    ADD CONSTRAINT runs_beat_slot_key UNIQUE (beat, slot);
ALTER TABLE ONLY grillo.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY grillo.sources
    ADD CONSTRAINT sources_pkey PRIMARY KEY (diary_id);
ALTER TABLE ONLY grillo.state
    ADD CONSTRAINT state_pkey PRIMARY KEY (key);
ALTER TABLE ONLY grillo.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (hour, ledger, outcome);
ALTER TABLE ONLY public.ai_diary_archive
    ADD CONSTRAINT ai_diary_archive_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.ai_diary
    ADD CONSTRAINT ai_diary_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.archived_memories
    ADD CONSTRAINT archived_memories_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.chat_history_cache
    ADD CONSTRAINT chat_history_cache_interface_path_created_at_key UNIQUE (interface_path, created_at);
ALTER TABLE ONLY public.chat_history_cache
    ADD CONSTRAINT chat_history_cache_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.llm_failure_log
    ADD CONSTRAINT llm_failure_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.memories
    ADD CONSTRAINT memories_pkey PRIMARY KEY (id);
CREATE INDEX compactions_day ON grillo.compactions USING btree (chat, day);
CREATE INDEX compactions_run ON grillo.compactions USING btree (run_id);
CREATE INDEX days_chat ON grillo.days USING btree (chat, id);
CREATE INDEX days_due ON grillo.days USING btree (due_at, id) WHERE (settled_at IS NULL);
CREATE INDEX days_leased ON grillo.days USING btree (lease_until) WHERE (lease_until IS NOT NULL);
CREATE INDEX days_run ON grillo.days USING btree (run_id) WHERE (run_id IS NOT NULL);
CREATE INDEX days_settled ON grillo.days USING btree (settled_at) WHERE (settled_at IS NOT NULL);
CREATE INDEX drafts_chat ON grillo.drafts USING btree (chat, id);
CREATE INDEX drafts_due ON grillo.drafts USING btree (due_at, id) WHERE (settled_at IS NULL);
CREATE INDEX drafts_leased ON grillo.drafts USING btree (lease_until) WHERE (lease_until IS NOT NULL);
CREATE UNIQUE INDEX drafts_one_open ON grillo.drafts USING btree (chat) WHERE (settled_at IS NULL);
CREATE INDEX drafts_run ON grillo.drafts USING btree (run_id) WHERE (run_id IS NOT NULL);
CREATE INDEX drafts_settled ON grillo.drafts USING btree (settled_at) WHERE (settled_at IS NOT NULL);
CREATE INDEX outbox_chat ON grillo.outbox USING btree (chat, id);
CREATE INDEX outbox_due ON grillo.outbox USING btree (due_at, id) WHERE (settled_at IS NULL);
CREATE INDEX outbox_leased ON grillo.outbox USING btree (lease_until) WHERE (lease_until IS NOT NULL);
CREATE UNIQUE INDEX outbox_one_outreach ON grillo.outbox USING btree (chat) WHERE ((settled_at IS NULL) AND (draft_id IS NOT NULL));
CREATE UNIQUE INDEX outbox_one_reply ON grillo.outbox USING btree (chat) WHERE ((settled_at IS NULL) AND (reply_id IS NOT NULL));
CREATE UNIQUE INDEX outbox_one_sending ON grillo.outbox USING btree (chat) WHERE (status = 'sending'::text);
CREATE INDEX outbox_open ON grillo.outbox USING btree (chat, id) WHERE (settled_at IS NULL);
CREATE INDEX outbox_run ON grillo.outbox USING btree (run_id) WHERE (run_id IS NOT NULL);
CREATE INDEX outbox_settled ON grillo.outbox USING btree (settled_at) WHERE (settled_at IS NOT NULL);
CREATE INDEX outbox_unconfirmed ON grillo.outbox USING btree (chat) WHERE (status = ANY (ARRAY['sending'::text, 'uncertain'::text]));
CREATE INDEX replies_chat ON grillo.replies USING btree (chat, id);
CREATE INDEX replies_due ON grillo.replies USING btree (due_at, id) WHERE (settled_at IS NULL);
CREATE INDEX replies_leased ON grillo.replies USING btree (lease_until) WHERE (lease_until IS NOT NULL);
CREATE INDEX replies_run ON grillo.replies USING btree (run_id) WHERE (run_id IS NOT NULL);
CREATE INDEX replies_settled ON grillo.replies USING btree (settled_at) WHERE (settled_at IS NOT NULL);
CREATE INDEX replies_unmarked ON grillo.replies USING btree (id) WHERE ((settled_at IS NOT NULL) AND (NOT marked));
CREATE INDEX runs_awaited ON grillo.runs USING btree (id) WHERE (task_id IS NOT NULL);
CREATE INDEX runs_newest ON grillo.runs USING btree (beat, id);
CREATE UNIQUE INDEX runs_one_open_pass ON grillo.runs USING btree (beat) WHERE ((beat = 'compaction'::text) AND (finished_at IS NULL));
CREATE INDEX sources_compaction ON grillo.sources USING btree (compaction_id);
CREATE INDEX ai_diary_archive_chat_id_idx ON public.ai_diary_archive USING btree (chat_id);
CREATE INDEX ai_diary_chat_id_idx ON public.ai_diary USING btree (chat_id);
CREATE INDEX chat_history_cache_created_at_idx ON public.chat_history_cache USING btree (created_at);
CREATE INDEX chat_history_cache_interface_path_idx ON public.chat_history_cache USING btree (interface_path);
CREATE INDEX llm_failure_log_interface_path_idx ON public.llm_failure_log USING btree (interface_path);
CREATE INDEX memories_scope_created_at_idx ON public.memories USING btree (scope, created_at);
ALTER TABLE ONLY grillo.sources
    ADD CONSTRAINT sources_compaction_id_fkey FOREIGN KEY (compaction_id) REFERENCES grillo.compactions(id) ON DELETE CASCADE;
