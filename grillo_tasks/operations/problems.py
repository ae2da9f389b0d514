"""Whatever keeps failing, each in one sentence with its remedy."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from sqlalchemy import func, select

from grillo_tasks.beats.registry import BEATS, LEDGERS
from grillo_tasks.chats.routes import ROUTES
from grillo_tasks.cortex import allowance, models
from grillo_tasks.jobs import holds
from grillo_tasks.jobs.owed import MAX_CRASHES, Ledger
from grillo_tasks.store.db import Db
from grillo_tasks.store.ledgers import Owed

TIMES = 3
"""So many failures in a row are no accident."""
LATELY = timedelta(days=1)


def in_the_store(db: Db) -> Iterator[str]:
    yield from _held_services(db)
    if over_budget := allowance.used_up(db):
        yield f"{over_budget}. If that recurs, raise it, or set a cheaper GRILLO_CORTEX_MEMORY"
    for ledger in LEDGERS:
        yield from _failing_rows(db, ledger)
    for beat in BEATS.values():
        if beat.enabled():
            yield from beat.problems(db)


def _held_services(db: Db) -> Iterator[str]:
    faults = {route.scope: f"the last send to {route.name} failed" for route in ROUTES}
    faults |= {model.hold: f"the model's last call failed ({model.keys.name})" for model in models.in_use()}
    scopes = [scope for ledger in LEDGERS for lane in ledger.lanes() for scope in lane.scopes]
    for scope, hold in sorted(holds.in_force(db, scopes).items()):
        if hold.misconfigured:
            remedy = "Mend that, and restart the workers if a setting changed"
        elif hold.asked_until > hold.struck_at:
            remedy = (
                f"It asked for a wait until {hold.asked_until:%Y-%m-%d %H:%M:%S} UTC; if that recurs, raise its limits"
            )
        else:
            remedy = "Check that it is up, and can be reached from the workers"
        yield f"{faults[scope]}: {hold.reason}. {remedy}. Its work waits meanwhile"


def _failing_rows(db: Db, ledger: Ledger[Any]) -> Iterator[str]:
    table: type[Owed] = ledger.table
    label, lately = ledger.label.lower(), table.settled_at > db.now - LATELY
    for test, fault, remedy in (
        (
            table.settled_at.is_(None) & (table.failures >= TIMES),
            "keep failing",
            "Each backs off alone, and is tried again; `grillo doctor` checks what they need",
        ),
        (
            lately & (table.crashes >= MAX_CRASHES),
            "were set aside in the last day",
            "Report this, with the workers' logs",
        ),
    ):
        newest = select(func.count().over(), table.chat, table.detail).where(test).order_by(table.id.desc()).limit(1)
        for count, chat, detail in db.tuples(newest):
            yield f"{label} {fault} ({count:,}), such as one for {chat or 'the shared diary'}: {detail}. {remedy}"
    last = select(table.went_wrong(), table.detail).where(lately).order_by(table.settled_at.desc()).limit(TIMES)
    if len(ended := db.tuples(last)) == TIMES and all(wrong for wrong, _ in ended):
        yield f"the last {TIMES} {label} all failed: {ended[0][1]}. `grillo doctor` checks the model and the platforms"
