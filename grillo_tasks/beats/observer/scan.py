"""An observer run: bring the verdicts up to date, and owe a draft to the eligible chats whose turn it is."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import func, select, update

from grillo_tasks.beats import runs
from grillo_tasks.beats.declaration import Call
from grillo_tasks.beats.observer import follow_ups, passive
from grillo_tasks.beats.observer.readings import owe_readings
from grillo_tasks.chats import facts, groups, records
from grillo_tasks.chats.facts import NEVER
from grillo_tasks.chats.review import review
from grillo_tasks.chats.verdicts import Rules
from grillo_tasks.delivery.username import learn_username
from grillo_tasks.settings import settings
from grillo_tasks.store import bulk, state
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.store.ledgers import Draft
from grillo_tasks.store.state import Key
from grillo_tasks.store.statuses import Standing
from grillo_tasks.store.tables import Chat

LISTED = 100
"""A summary counts every chat, and names this many: the chosen ones first."""
BUNCHING = 7
"""With saved turns, a run may write to this many times its share: a day's waking hours, over a narrow window's two."""


class _Turns(NamedTuple):
    now: int
    saved: int


def observe(call: Call) -> int:
    with transaction() as db:
        runs.admit(db, call)
    review()
    if learn_username():
        review()
    memories = 0 if call.dry_run else passive.store()
    with transaction() as db:
        db.lock("observer")  # Two runs at once would choose the same chats.
        run_id = runs.start(db, call)
        rules, last_run = Rules.current(db), state.get_time(db, Key.OBSERVER_LAST_RUN_TS)
        verdicts, active, newest_line = _census(db, db.now - rules.window)
        forbidden = settings().forbids("send_message")
        following = [] if forbidden else follow_ups.due(db, rules)
        turns = _turns(db, active, verdicts, len(following))
        chosen = [] if forbidden else list(groups.one_from_each([*following, *_choose(db, turns.now, following)]))
        listed = _listed(db, rules, chosen)
        # A line that is newer than the last run, but older than an interval, is no news after an outage.
        fresh_after = max(last_run or NEVER, db.now - timedelta(seconds=settings().observer_interval))
        expires_at, readings = db.now + timedelta(seconds=max(settings().observer_interval, 3600)), 0
        if not call.dry_run:
            _owe_drafts(db, run_id, chosen, set(following), fresh_after, expires_at)
            readings = 0 if forbidden else owe_readings(db, rules, run_id, active, expires_at)
            state.put(db, Key.OBSERVER_SAVED_TURNS, turns.saved)
            state.put_time(db, Key.OBSERVER_LAST_RUN_TS, last_run := db.now)
        summary = {
            "dry_run": call.dry_run,
            "mode": "reactive" if newest_line > fresh_after else "decay",
            "last_run_ts": last_run.timestamp() if last_run else 0,
            "active": active,
            "verdicts": verdicts,
            "drafts": len(chosen),
            "follow_ups": len(set(following).intersection(chosen)),
            "readings": readings,
            "memories": memories,
            "note": None if chosen else forbidden or ("every chat is held" if active else "no chat is active"),
            "chats": listed,
        }
        return runs.finish(db, run_id, summary)


def _census(db: Db, since: datetime) -> tuple[dict[str, int], int, datetime]:
    """Of the chats with a line since then: how many have each verdict, how many a person's line, and the newest."""
    groups = db.tuples(
        select(Chat.verdict, func.count(), func.count().filter(Chat.human_at > since), func.max(Chat.human_at))
        .where(func.greatest(Chat.human_at, Chat.own_at) > since, Chat.verdict.is_not(None))
        .group_by(Chat.verdict)
    )
    return (
        {str(verdict): count for verdict, count, _, _ in groups},
        sum(active for _, _, active, _ in groups),
        max((newest for _, _, _, newest in groups if newest), default=NEVER),
    )


def _turns(db: Db, active: int, verdicts: dict[str, int], following: int) -> _Turns:
    """How many chats this run may write to, beside those that get a follow-up.

    Many people share the same few hours. So the turns that go unused while chats wait for theirs are saved for them.
    """
    s, eligible = settings(), max(verdicts.get(Standing.ELIGIBLE, 0) - following, 0)
    if s.outreach_max_per_run is not None:
        return _Turns(s.outreach_max_per_run or eligible, 0)
    share = 1 + active // 50
    held = share + (state.get(db, Key.OBSERVER_SAVED_TURNS) or 0)
    spent = min(eligible, held, BUNCHING * share)
    waiting = eligible - spent + verdicts.get(Standing.UNUSUAL_HOUR, 0)
    return _Turns(spent, min(held - spent, waiting, share * 86400 // s.observer_interval))


def _choose(db: Db, count: int, besides: Sequence[str]) -> Sequence[str]:
    """Those that were tried least recently go first, so that each gets its turn even if another always fails.

    Among equals, first come those that the next run would find held.
    """
    last_chance = Chat.review_at <= db.now + timedelta(seconds=settings().observer_interval)
    eligible = select(Chat.chat).where(Chat.verdict == Standing.ELIGIBLE, ~bulk.among(Chat.chat, besides))
    in_turn = eligible.order_by(Chat.tried_at.nulls_first(), last_chance.desc(), Chat.human_at.desc())
    return db.column(in_turn.limit(count))


def _owe_drafts(
    db: Db, run_id: int, chosen: Sequence[str], following: set[str], fresh_after: datetime, expires_at: datetime
) -> None:
    locked = db.tuples(records.LOCK_KNOWN.with_only_columns(Chat.chat, Chat.human_at), chats=chosen)
    fresh = {chat for chat, human_at in locked if human_at and human_at > fresh_after}
    drafts = [(chat, chat in fresh, chat in following) for chat in chosen]
    shared = {Draft.run_id: run_id, Draft.created_at: db.now, Draft.due_at: db.now, Draft.expires_at: expires_at}
    db.run(bulk.insert([Draft.chat, Draft.reactive, Draft.follow_up], drafts, shared).on_conflict_do_nothing())
    tried = {Chat.tried_at: db.now, Chat.verdict: Standing.BUSY, Chat.review_at: db.now}
    db.run(update(Chat).where(bulk.among(Chat.chat, chosen)).values(tried))


def _listed(db: Db, rules: Rules, chosen: Sequence[str]) -> list[dict[str, object]]:
    first = db.rows(select(Chat).where(bulk.among(Chat.chat, chosen[:LISTED])).order_by(Chat.human_at.desc()))
    others = select(Chat).where(
        func.greatest(Chat.human_at, Chat.own_at) > db.now - rules.window, ~bulk.among(Chat.chat, chosen[:LISTED])
    )
    rest = db.rows(others.order_by(Chat.human_at.desc().nulls_last()).limit(LISTED - len(first)))
    return [
        {"chat": chat.chat, "chosen": place < len(first), **rules.verdict(chat).shown()}
        for place, chat in enumerate(facts.of_rows(db, [*first, *rest]))
    ]
