-- A fortnight of chats, all inside the activity window, written in the order of time.
-- Of each 20: 9 Telegram DMs (2 with an alias path), 3 Telegram groups, 5 local chats, and 3 with no transport.

CREATE TEMP TABLE chat AS
SELECT n,
       CASE WHEN n %% 20 < 9 THEN 'telegram_bot/' || 500000000 + n
            WHEN n %% 20 < 11 THEN 'telegram_bot/-100' || 7000000 + n
            WHEN n %% 20 < 12 THEN 'telegram_bot/-100' || 7000000 + n || '/12'
            WHEN n %% 20 < 15 THEN 'local/chat-' || n
            WHEN n %% 20 < 17 THEN 'synth_webui/' || md5(n::text)
            WHEN n %% 20 < 19 THEN 'discord_bot/' || 900000000000 + n
            ELSE 'matrix/!room' || n || ':example.org' END AS path,
       n %% 20 < 2 AS aliased,
       n %% 20 IN (9, 10, 11, 19) AS public,
       n %% 3 = 0 AS reached,  -- its last line is an outreach
       now() - power(n * 7919 %% 1009 / 1009.0, 2) * interval '6 days' - n * interval '1 microsecond' AS last_at,
       (1 + n %% 97) * interval '5 minutes' AS pace
FROM generate_series(1::bigint, %(chats)s) AS n;

CREATE TEMP TABLE phrase AS SELECT k - 1 AS k, text FROM unnest(%(texts)s) WITH ORDINALITY AS phrase (text, k);
ANALYZE chat, phrase;

INSERT INTO chat_history_cache (interface_path, created_at, sender_id, sender_name, message_text)
SELECT path || CASE WHEN aliased AND back %% 5 = 2 THEN '/41' ELSE '' END, last_at - back * pace,
       CASE WHEN own THEN 'self' ELSE (500000000 + n + public::int * (back %% 3))::text END,
       CASE WHEN own THEN 'self' ELSE 'Ada' END,
       CASE WHEN n %% 499 = 0 AND back < 2 AND NOT own THEN '/stop' ELSE text END
FROM chat CROSS JOIN generate_series(0, %(lines)s - 1) AS back
CROSS JOIN LATERAL (SELECT (back %% 2 = 0) = (reached OR n %% 7 = 0) AS own) AS speaker
JOIN phrase ON k = (n * %(lines)s + back) %% 5003
ORDER BY 2;

INSERT INTO grillo.chats (chat, tried_at, muted, timezone, crowd)
SELECT path, CASE WHEN reached THEN last_at END, n %% 101 = 0,
       (ARRAY['Europe/Rome', 'Asia/Tokyo', 'America/Chicago'])[n %% 11], public
FROM chat WHERE reached OR n %% 2 = 0;

WITH draft AS (
    INSERT INTO grillo.drafts (chat, status, reactive, created_at, settled_at, attempt, model_calls, prompt_tokens)
    SELECT path, 'drafted', false, at, at, 1, 1, 600
    FROM chat, LATERAL (VALUES (last_at), (last_at - 2 * pace)) AS sent (at) WHERE reached ORDER BY at
    RETURNING id, chat, settled_at
)
INSERT INTO grillo.outbox (chat, path, text, beat_type, status, draft_id, created_at, said_at, settled_at, attempt)
SELECT chat, chat, text, 'observer', 'sent', id, settled_at, settled_at, settled_at, 1
FROM draft JOIN phrase ON k = id %% 5003 ORDER BY id;
