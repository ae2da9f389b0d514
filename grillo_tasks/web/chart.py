"""The last day's outcomes and tokens, as stacked bars by the hour."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from typing import Any

from grillo_tasks.beats.registry import LEDGERS
from grillo_tasks.jobs import tallies
from grillo_tasks.store.db import Db
from grillo_tasks.web.rendering import tone

HOURS = 24


def last_day(db: Db) -> dict[str, Any]:
    """`outcomes` and `tokens` give each hour's counts by series. `ledgers` gives the day's count of each outcome."""
    newest = db.now.replace(minute=0, second=0, microsecond=0)
    hours = [newest - timedelta(hours=back) for back in reversed(range(HOURS))]
    outcomes: defaultdict[datetime, Counter[str]] = defaultdict(Counter)
    tokens: defaultdict[datetime, Counter[str]] = defaultdict(Counter)
    ledgers: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for hour, ledger, outcome, count, _, prompt, completion in tallies.totals(db, LEDGERS, hours[0], hourly=True):
        outcomes[hour][tone(outcome)] += count
        tokens[hour].update(prompt=prompt, completion=completion)
        ledgers[ledger][outcome] += count
    return {
        "outcomes": {hour: outcomes[hour] for hour in hours},
        "tokens": {hour: tokens[hour] for hour in hours},
        "ledgers": dict(ledgers),
    }
