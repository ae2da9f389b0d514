"""An observer run: judge every active chat, and owe a draft to those whose turn it is."""

import heapq
from collections import Counter
from datetime import timedelta

from grillo_tasks.beats import runs
from grillo_tasks.beats.observer import passive
from grillo_tasks.beats.schedule import OBSERVER_CURSOR
from grillo_tasks.chats import facts
from grillo_tasks.chats import records as chats
from grillo_tasks.chats.facts import Facts
from grillo_tasks.delivery.gates.outreach import ELIGIBLE, Rules, Verdict
from grillo_tasks.settings import settings
from grillo_tasks.store.db import Db, transaction

LISTED = 100
"""A summary counts every chat, and names this many: the chosen ones first."""


def observe(*, scheduled: bool = False, dry_run: bool = False) -> runs.Summary:
    s = settings()
    with transaction() as db:
        db.lock("observer")  # Two runs at once would each spend the cap.
        run_id = runs.start(db, "observer", scheduled=scheduled, dry_run=dry_run)
        rules, cursor = Rules.current(db), db.state(OBSERVER_CURSOR) or 0
        seen = facts.of_active(db)
        judged = [(chat, rules.verdict(chat)) for chat in seen]
        eligible = [chat for chat, verdict in judged if verdict is ELIGIBLE]
        active = sum(chat.human_at > 0 for chat in seen)
        cap = 1 + active // 50 if s.outreach_max_per_run is None else s.outreach_max_per_run or len(eligible)
        forbidden = s.forbids("send_message")
        chosen = heapq.nsmallest(0 if forbidden else cap, eligible, key=lambda chat: (chat.tried_at, -chat.human_at))
        # A line that is newer than the cursor, but older than an interval, is no news after an outage.
        fresh_after = max(cursor, rules.now - s.observer_interval)
        if not dry_run:
            chats.hold_off_forgetting(db)
            _owe_drafts(db, run_id, chosen, fresh_after)
            facts.lift_stops(db, seen)
            db.set_state(OBSERVER_CURSOR, rules.now)
        return runs.finish(
            db,
            run_id,
            {
                "dry_run": dry_run,
                "mode": "reactive" if any(chat.human_at > fresh_after for chat in seen) else "decay",
                "last_run_ts": cursor if dry_run else rules.now,
                "active": active,
                "verdicts": Counter(verdict.name for _, verdict in judged),
                "drafts": len(chosen),
                "memories": 0 if dry_run else passive.store(db, seen),
                "note": None if chosen else forbidden or ("every chat is held" if active else "no chat is active"),
                "chats": _listed(chosen, judged),
            },
        )


def _owe_drafts(db: Db, run_id: int, chosen: list[Facts], fresh_after: float) -> None:
    db.run(
        """
        WITH drafted AS (
            INSERT INTO grillo.drafts (run_id, chat, reactive, expires_at)
            SELECT :run_id, *, :expires_at FROM unnest(CAST(:chats AS text[]), CAST(:reactive AS boolean[]))
            ON CONFLICT DO NOTHING RETURNING chat
        )
        INSERT INTO grillo.chats (chat, tried_at) SELECT chat, now() FROM drafted
        ON CONFLICT (chat) DO UPDATE SET tried_at = excluded.tried_at
        """,
        run_id=run_id,
        chats=[chat.chat for chat in chosen],
        reactive=[chat.human_at > fresh_after for chat in chosen],
        expires_at=db.now + timedelta(seconds=max(settings().observer_interval, 3600)),
    )


def _listed(chosen: list[Facts], judged: list[tuple[Facts, Verdict]]) -> list[dict[str, object]]:
    picked = {chat.chat for chat in chosen}
    first = heapq.nlargest(LISTED, judged, key=lambda pair: (pair[0].chat in picked, pair[0].human_at))
    return [{"chat": chat.chat, "chosen": chat.chat in picked, **verdict.shown()} for chat, verdict in first]
