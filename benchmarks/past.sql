-- What else a store that chats.sql filled would hold. For each chat: a waiting day, a compacted day, 10 old failures.

INSERT INTO grillo.chats (chat, folded_id, folded_until)
SELECT path, (SELECT max(id) FROM chat_history_cache), current_date FROM chat
ON CONFLICT (chat) DO UPDATE SET folded_id = excluded.folded_id, folded_until = excluded.folded_until;
INSERT INTO grillo.received (digest) SELECT gen_random_uuid() AS digest FROM chat_history_cache ORDER BY digest;

CREATE TEMP TABLE page AS SELECT k - 1 AS k, text FROM unnest(%(days)s) WITH ORDINALITY AS page (text, k);

INSERT INTO grillo.runs (beat, slot, dry_run, started_at, finished_at, summary)
SELECT beat, 'past-' || back, false, now() - back * pace, now() - back * pace + interval '1 s', summary::jsonb
FROM (VALUES
    ('recovery', interval '2 minutes', '{"started": true, "dry_run": false, "failures": 0, "too_old": 0, "note": "no new failure"}')
) AS beats (beat, pace, summary), generate_series(%(chats)s / 10, 1, -1) AS back;

-- One waiting day in ten was kept raw, and so has a memory too.
CREATE TEMP TABLE entry AS
SELECT row_number() OVER (ORDER BY compacted DESC, n) AS id, path, text, compacted, compacted OR n %% 10 = 0 AS covered,
       current_date - (3 + n %% 10 + 10 * compacted::int)::int + time '12:00' AS at
FROM chat JOIN page ON k = n %% (SELECT count(*) FROM page), (VALUES (true), (false)) AS kinds (compacted);
SELECT setval('ai_diary_id_seq', max(id)) FROM entry;

INSERT INTO ai_diary (id, created_at, content, interface, chat_id)
SELECT id, at, text, 'grillo', path FROM entry WHERE NOT compacted;
INSERT INTO ai_diary_archive (id, created_at, content, interface, chat_id)
SELECT id, at, text, 'grillo', path FROM entry WHERE compacted;

INSERT INTO memories (id, created_at, content, author, source, tags, scope)
SELECT id, at, left(text, 300), 'grillo', 'compaction', '["home"]', path FROM entry WHERE covered;
INSERT INTO archived_memories (id, tag, summary, source_ids, source_count, confidence, notes)
SELECT id, 'home', left(text, 300), '[' || id || ']', 1, 0.95, json_build_object('path', 'day_unit', 'day', at::date)
FROM entry WHERE covered;
SELECT setval('memories_id_seq', max(id)), setval('archived_memories_id_seq', max(id)) FROM entry;

WITH pass AS (
    INSERT INTO grillo.runs (beat, dry_run, started_at, finished_at, summary)
    SELECT 'compaction', false, now() - interval '9 hours', now() - interval '8 hours', jsonb_build_object(
        'started', true, 'dry_run', false, 'planned', count(*), 'considered', count(*), 'model_calls', count(*),
        'persisted', sum(compacted::int), 'left_unchanged', sum((NOT compacted)::int), 'errors', 0,
        'skipped_covered', 0, 'skipped_failed', 0, 'covered_total', count(*), 'archive_unreadable', false,
        'outcomes', jsonb_build_object('persisted', sum(compacted::int), 'kept_raw', sum((NOT compacted)::int)),
        'error', NULL, 'note', NULL
    ) FROM entry WHERE covered RETURNING id AS run_id, finished_at
), days AS (
    INSERT INTO grillo.days (run_id, chat, status, settled_at, day, last_day, source_ids, cycle, attempt,
                             model_calls, source_chars, summary_chars)
    SELECT run_id, path, CASE WHEN compacted THEN 'persisted' ELSE 'kept_raw' END, finished_at, at, at, ARRAY[id],
           0, 1, 1, length(text), 300
    FROM entry, pass WHERE covered
), compaction AS (
    INSERT INTO grillo.compactions (run_id, chat, day, last_day, memory_id, index_id)
    SELECT run_id, path, at, at, id, id FROM entry, pass WHERE covered RETURNING id, memory_id, day
)
INSERT INTO grillo.sources (diary_id, compaction_id, day, archive_id, extra)
SELECT memory_id, id, day, CASE WHEN memory_id <= %(chats)s THEN memory_id END, '{}' FROM compaction;

INSERT INTO llm_failure_log (created_at, failure_code, stage, reason, interface_path, metadata)
SELECT now() - back * interval '30 days' + n * interval '1 s', 'timeout', 'llm_fallback', 'timed out', path,
       '{"processed_by_recovery": true, "grillo_outcome": "recovered"}'
FROM generate_series(10, 1, -1) AS back, chat ORDER BY 1;
