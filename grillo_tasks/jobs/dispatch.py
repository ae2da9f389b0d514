"""Which owed work to queue next. Postgres alone decides, and only a window of each kind is ever queued."""

from grillo_tasks.jobs import holds
from grillo_tasks.jobs.owed import DAYS, DRAFTS, LEDGERS, OUTBOX, REPLIES, Ledger
from grillo_tasks.settings import SWEEP_INTERVAL, settings
from grillo_tasks.store.db import Db, Row

DELIVERY_WINDOW = 24

REPLIES_OWED = """EXISTS (
    SELECT FROM grillo.replies WHERE settled_at IS NULL AND due_at IS NOT NULL AND crashes = 0 AND NOT EXISTS (
        SELECT FROM grillo.outbox WHERE chat = replies.chat AND reply_id IS NOT NULL AND settled_at IS NULL
    )
)"""
"""SQL for whether outreach must wait: not for a reply that crashes its task, or whose chat waits on its platform."""


def window(ledger: Ledger) -> int:
    """How many rows may be queued or running. A few more than the call limit, so that a freed slot is taken at once."""
    calls = settings().cortex_concurrency
    return DELIVERY_WINDOW if ledger is OUTBOX else calls + max(2, calls // 4)


def take(db: Db, ledgers: tuple[Ledger, ...], hold: Row | None) -> list[tuple[Ledger, int]]:
    """Lease the rows of these ledgers that should be queued now, given the hold on the cortex."""
    if hold:
        ledgers = tuple(ledger for ledger in ledgers if ledger is OUTBOX)
    taken = [(ledger, row_id) for ledger in ledgers for row_id in ledger.take(db, _room(ledger))]
    if hold and hold.wait <= 0:  # One row probes the cortex, and an owed reply has the first claim.
        for ledger in REPLIES, DRAFTS, DAYS:
            if probe := ledger.take(db, f"least(1, {_room(ledger)})"):
                return [*taken, (ledger, probe[0])]
    return taken


def next_due(db: Db) -> float | None:
    """The epoch time at which a wait ends, if one does before the next sweep."""
    soon = f"BETWEEN now() AND now() + interval '{SWEEP_INTERVAL} s'"
    times = [
        f"(SELECT min(due_at) FROM grillo.{ledger.name} WHERE settled_at IS NULL AND due_at {soon})"
        for ledger in LEDGERS
    ]
    times.append(f"(SELECT until FROM grillo.holds WHERE scope = '{holds.CORTEX}' AND until {soon})")
    due: float | None = db.value(f"SELECT date_part('epoch', least({', '.join(times)}))")
    return due


def _room(ledger: Ledger) -> str:
    room = f"{window(ledger)} - {ledger.in_flight()}"
    return f"CASE WHEN {REPLIES_OWED} THEN 0 ELSE {room} END" if ledger is DRAFTS else room
