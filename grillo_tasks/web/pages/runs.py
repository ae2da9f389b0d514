"""The list of runs, and one run."""

from fastapi import HTTPException, Request, Response

from grillo_tasks.beats.compaction.report import report
from grillo_tasks.beats.registry import BEATS
from grillo_tasks.beats.runs import find as find_run
from grillo_tasks.operations import beats, compaction, listings
from grillo_tasks.operations.browsing import people
from grillo_tasks.store.db import transaction
from grillo_tasks.store.statuses import Status
from grillo_tasks.web.bodies import BeatName, Id
from grillo_tasks.web.pages.common import BUSY, IDLE, ROWS, page_router
from grillo_tasks.web.rendering import page

router = page_router()


@router.get("/runs")
def run_list(request: Request, beat: BeatName | None = None, before: Id | None = None) -> Response:
    with transaction() as db:
        found = listings.runs(db, beat, before, ROWS)
        refresh = None if all(run["finished_at"] for run in found.items) else BUSY
        return page(request, "runs", db, runs=found, refresh=refresh)


@router.get("/runs/{id}")
def one_run(request: Request, id: Id, start: Id = 0) -> Response:
    with transaction(one_snapshot=True) as db:
        if not (found := find_run(db, id)):
            raise HTTPException(404, "No such run is on record")
        run, wait = listings.shown_run(found), beats.waiting_for(db, BEATS[found.beat])
        if compaction.find_pass(db, id):
            run["summary"], days = report(db, found), listings.days(db, id, start, ROWS)
            names = people.names(db, (day["chat"] for day in days.items))
            refresh = None if found.finished_at else BUSY
            return page(request, "pass", db, run=run, wait=wait, days=days, names=names, refresh=refresh)
        written = [row for ledger in BEATS[found.beat].ledgers[:1] for row in beats.written(db, ledger, id)]
        under_way = any(row["status"] in (Status.PENDING, Status.SENDING) for row in written)
        return page(
            request,
            "run",
            db,
            run=run,
            wait=wait if under_way else None,
            written=written,
            listed=beats.LISTED,
            names=people.names(db, (row["chat"] for row in written)),
            refresh=IDLE if under_way else None,
        )
