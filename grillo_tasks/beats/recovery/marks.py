"""Ending replies whose message has settled, and marking the host's failure rows."""

import json
from collections.abc import Mapping
from typing import Any

from grillo_tasks.store import host
from grillo_tasks.store.db import Db, transaction

OUTCOME_KEY = "grillo_outcome"
BATCH = 2000


def wrap_up() -> None:
    """Safe at any time, in any process: the sweep does it too, for tasks that died before they could."""
    while True:
        with transaction() as db:
            _follow_messages(db)
            ended = db.rows(
                f"""
                UPDATE grillo.replies SET marked = true WHERE id = ANY(ARRAY(
                    SELECT id FROM grillo.replies WHERE settled_at IS NOT NULL AND NOT marked
                    LIMIT {BATCH} FOR UPDATE SKIP LOCKED
                )) RETURNING failure_id, status
                """
            )
            mark(db, {reply.failure_id: reply.status for reply in ended})
        if len(ended) < BATCH:
            return


def _follow_messages(db: Db) -> None:
    db.run(
        """
        UPDATE grillo.replies AS reply SET
            settled_at = clock_timestamp(),
            status = CASE
                WHEN message.status = 'sent' THEN 'recovered'
                WHEN message.status = 'stale' THEN 'superseded'
                WHEN message.status IN ('expired', 'duplicate') THEN message.status
                WHEN message.status = 'rejected' AND message.detail ^@ 'unroutable' THEN 'unroutable'
                ELSE 'failed' END,
            detail = CASE WHEN message.status = 'uncertain' THEN 'it may have arrived, and is not sent again: '
                          ELSE '' END || message.detail
        FROM grillo.outbox AS message
        WHERE message.reply_id = reply.id AND reply.id = ANY(ARRAY(
            SELECT id FROM grillo.replies AS parked WHERE settled_at IS NULL AND due_at IS NULL
            AND (SELECT settled_at FROM grillo.outbox WHERE reply_id = parked.id) IS NOT NULL FOR UPDATE SKIP LOCKED
        ))
        """
    )


def mark(db: Db, outcomes: Mapping[int, str]) -> None:
    """Merge each failure's outcome into its `metadata`, keeping what was there."""
    if not outcomes:
        return
    sql = "SELECT id, metadata::text FROM llm_failure_log WHERE id = ANY(:ids) ORDER BY id FOR UPDATE"
    rows = db.rows(sql, ids=list(outcomes))
    marks = [{**_kept(old), "processed_by_recovery": True, OUTCOME_KEY: outcomes[row_id]} for row_id, old in rows]
    db.run(
        f"""
        UPDATE llm_failure_log SET metadata = mark::{host.of(db).columns["llm_failure_log"]["metadata"]}
        FROM unnest(CAST(:ids AS bigint[]), CAST(:marks AS text[])) AS marks (failure_id, mark) WHERE id = failure_id
        """,
        ids=[row.id for row in rows],
        marks=[json.dumps(mark) for mark in marks],
    )


def _kept(metadata: str | None) -> dict[str, Any]:
    try:
        old = json.loads(metadata or "null")
    except (ValueError, RecursionError):
        old = metadata
    return old if isinstance(old, dict) else {} if old is None else {"original_metadata": old}
