"""The pages. None of them changes anything: forms.py does."""

from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from redis import RedisError

from grillo_tasks.beats.compaction.report import report
from grillo_tasks.beats.registry import BEATS
from grillo_tasks.beats.runs import find as find_run
from grillo_tasks.chats.catch_up import catch_up
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.operations import beats, chats, compaction, listings, status
from grillo_tasks.operations.inputs import ChatPath, Name
from grillo_tasks.settings import GrilloError
from grillo_tasks.store.db import Db, transaction
from grillo_tasks.web import chart
from grillo_tasks.web.bodies import BeatName, Id
from grillo_tasks.web.rendering import page

ROWS = 50
CARD_DAYS = 3
PREVIEW_MS = 100
"""The overview waits this long for the preview. After that, the card fetches it."""
MEMORIES = 10
EXCERPT_CHARS = 4000
WHOLE_DAY_CHARS = 2_000_000

router = APIRouter(include_in_schema=False)


@router.get("/")
def overview(request: Request) -> Response:
    state = status.status()
    with transaction() as db:
        return page(request, "overview", db, state=state, chart=chart.last_day(db), **_card(db, PREVIEW_MS))


@router.get("/compaction")
def compaction_card(request: Request) -> Response:
    """The card alone, which the overview fetches while a pass runs."""
    with transaction() as db:
        return page(request, "card", db, **_card(db))


@router.get("/chats")
def chat_list(request: Request, q: Name = "", after: Name = "") -> Response:
    catch_up()
    with transaction() as db:
        return page(request, "chats", db, chats=chats.directory(db, q.strip(), after, ROWS))


@router.get("/chat")
def one_chat(request: Request, path: ChatPath) -> Response:
    with transaction() as db:
        return page(request, "chat", db, chat=chats.why(db, path), messages=listings.outbox(db, None, path, None, 5))


@router.get("/outbox")
def outbox(
    request: Request, status: Name | None = None, chat: ChatPath | None = None, before: Id | None = None
) -> Response:
    with transaction() as db:
        return page(request, "outbox", db, messages=listings.outbox(db, status, chat, before, ROWS))


@router.get("/memories")
def memories(request: Request, chat: Name = "", before: Id | None = None) -> Response:
    with transaction() as db:
        found = listings.memories(db, before, MEMORIES, chars=EXCERPT_CHARS, chat=chat_key(chat.strip()) or None)
        return page(request, "memories", db, memories=found, whole=False)


@router.get("/memories/{id}")
def one_memory(request: Request, id: Id) -> Response:
    with transaction() as db:
        found = listings.memories(db, None, 1, chars=WHOLE_DAY_CHARS, id=id)
        if not found.items:
            raise HTTPException(404, "This memory was restored or forgotten, or never was")
        return page(request, "memories", db, memories=found, whole=True)


@router.get("/runs")
def runs(request: Request, beat: BeatName | None = None, before: Id | None = None) -> Response:
    with transaction() as db:
        return page(request, "runs", db, runs=listings.runs(db, beat, before, ROWS))


@router.get("/runs/{id}")
def one_run(request: Request, id: Id, after: Id = 0) -> Response:
    with transaction() as db:
        if not (found := find_run(db, id)):
            raise HTTPException(404, "No such run is on record")
        run = listings.shown_run(found)
        if compaction.find_pass(db, id):
            run["summary"] = report(db, found)
            return page(request, "run", db, run=run, days=listings.days(db, id, after, ROWS))
        written = [row for ledger in BEATS[found.beat].ledgers for row in beats.written(db, ledger, id)]
        return page(request, "run", db, run=run, written=written, listed=beats.LISTED)


@router.get("/docs")
def api_docs(request: Request) -> Response:
    return page(request, "docs", schema=request.app.openapi())


def _card(db: Db, within_ms: int = 0) -> dict[str, Any]:
    run = compaction.find_pass(db)
    running = bool(run and not run.finished_at)
    return {
        "run": run,
        "running": running,
        "summary": run and report(db, run),
        "days": run and listings.days(db, run.id, 0, CARD_DAYS),
        "preview": None if running else compaction.preview(db, within_ms),
        "hurried": bool(within_ms),
        "unavailable": _why_unavailable(),
    }


def _why_unavailable() -> str | None:
    try:
        compaction.require_service()
    except GrilloError as error:
        return str(error)
    except RedisError:
        return "Redis does not answer"
    return None
