"""The overview, with the card of compaction."""

from datetime import timedelta
from typing import Annotated, Any

from fastapi import Form, Header, Request, Response
from redis import RedisError

from grillo_tasks.beats.compaction.beat import BEAT as COMPACTION
from grillo_tasks.beats.compaction.report import report
from grillo_tasks.beats.observer import responses
from grillo_tasks.beats.registry import BEATS
from grillo_tasks.operations import beats, compaction, listings, notes, patience, status
from grillo_tasks.operations.browsing import chat, memories, outbox, people
from grillo_tasks.settings import GrilloError, settings
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.web import chart
from grillo_tasks.web.bodies import Id
from grillo_tasks.web.pages.common import BUSY, IDLE, Flag, form_router, go_to, page_router
from grillo_tasks.web.rendering import page

CARD_DAYS = 3
FOLLOW_UPS = 8
FAILURES = 5
HURRY_MS = 100
"""A first load waits this long for each count that grows with the store. A refresh waits as long as it takes."""

router, forms = page_router(), form_router()


@router.get("/")
def overview(request: Request, x_refresh: Annotated[bool, Header()] = False) -> Response:
    broker, unavailable = status.ask_the_broker(), _why_unavailable()
    # One snapshot, so that a pass which ends meanwhile is not running in one place and finished in another.
    with transaction(one_snapshot=True) as db:
        card, follow_ups = _card(db, hurried=not x_refresh), notes.coming(db, FOLLOW_UPS)
        outreach = patience.within(db, 0 if x_refresh else HURRY_MS, responses.figures)
        yesterday = db.now - timedelta(days=1)
        failed = chat.failed_since(db, yesterday, FAILURES)
        named = [*(row["chat"] for row in (*card["days"].items, *failed)), *(due.chat for due in follow_ups)]
        return page(
            request,
            "overview",
            db,
            state=status.read(db, broker),
            waits={name: beats.waiting_for(db, beat) for name, beat in BEATS.items()},
            in_doubt=outbox.count_in_doubt(db, yesterday),
            failed=failed,
            chart=chart.last_day(db),
            outreach=outreach,
            follow_ups=follow_ups,
            names=people.names(db, named),
            unavailable=unavailable,
            refresh=BUSY if card["running"] or card["counting"] or not outreach else IDLE,
            **card,
        )


@forms.post("/pause")
def pause(paused: Flag) -> Response:
    status.set_paused(paused)
    return go_to("/")


@forms.post("/compaction/start")
def start_pass(dry_run: Flag) -> Response:
    return go_to("/", None if compaction.start(dry_run=dry_run)["started"] else "already_running", "compaction")


@forms.post("/compaction/cancel")
def cancel_pass(run: Annotated[Id, Form()]) -> Response:
    """Only the pass that the page showed: the night's may have begun since."""
    with transaction() as db:
        shown = compaction.find_pass(db, run)
    cancelled = shown and not shown.finished_at and compaction.cancel()
    return go_to("/", None if cancelled else "not_running", "compaction")


def _card(db: Db, *, hurried: bool) -> dict[str, Any]:
    run = compaction.find_pass(db)
    running = bool(run and not run.finished_at)
    preview = None if running else compaction.preview(db, HURRY_MS if hurried else 0)
    days = listings.days(db, run.id, 0, CARD_DAYS) if run else listings.Page([], None)
    return {
        "run": run and listings.shown_run(run) | {"summary": report(db, run)},
        "running": running,
        "days": days,
        "preview": preview,
        "counting": hurried and not (running or preview),
        "memories": memories.count(db),
        "most_days": settings().compact_cycles * settings().compact_batch_size,
        "wait": beats.waiting_for(db, COMPACTION),
    }


def _why_unavailable() -> str | None:
    try:
        compaction.require_service()
    except GrilloError as error:
        return str(error)
    except RedisError:
        return "Redis does not answer"
    return None
