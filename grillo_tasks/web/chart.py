"""Bars by the hour: the last day's outcomes and tokens, and a chat's usual hours."""

from collections import Counter, defaultdict
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple

from grillo_tasks.beats.registry import LEDGERS
from grillo_tasks.jobs import tallies
from grillo_tasks.store.db import Db
from grillo_tasks.store.ledgers import DRY_RUN
from grillo_tasks.web.wording import tone

HOURS = 24


class Hour(NamedTuple):
    start: time
    height: int
    """From 0 to 97, which leaves room for a stub in the hours without a line."""
    usual: bool


def usual_hours(chat: dict[str, Any], local_now: datetime) -> list[Hour]:
    """From local midnight. A chat, as `operations.chats` shows it, counts its hours in UTC."""
    offset = local_now.utcoffset() or timedelta()
    return sorted(
        Hour((local_now.replace(hour=hour, minute=0) + offset).time(), 97 * height // 255, hour in chat["usual_hours"])
        for hour, height in enumerate(chat["hours"])
    )


def last_day(db: Db) -> dict[str, Any]:
    """`outcomes` and `tokens` give each hour's counts by series. `ledgers` gives the day's count of each outcome."""
    newest = db.now.replace(minute=0, second=0, microsecond=0)
    hours = [newest - timedelta(hours=back) for back in reversed(range(HOURS))]
    outcomes: defaultdict[datetime, Counter[str]] = defaultdict(Counter)
    tokens: defaultdict[datetime, Counter[str]] = defaultdict(Counter)
    ledgers: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for hour, ledger, outcome, count, _, prompt, completion in tallies.totals(db, LEDGERS, hours[0], hourly=True):
        tokens[hour].update(prompt=prompt, completion=completion)
        ledgers[ledger][outcome] += count
        if outcome != DRY_RUN:  # Its tokens were spent, but nothing was done.
            outcomes[hour][tone(outcome)] += count
    return {
        "outcomes": {hour: outcomes[hour] for hour in hours},
        "tokens": {hour: tokens[hour] for hour in hours},
        "ledgers": dict(ledgers),
    }
