"""The JSON API. Each route's docstring is its entry in the OpenAPI docs."""

from collections.abc import Iterable
from typing import Any

from fastapi import APIRouter, Depends, HTTPException
from fastapi.security import HTTPBearer

from grillo_tasks.chats.catch_up import catch_up
from grillo_tasks.chats.forget import forget
from grillo_tasks.chats.routes import why_no_route
from grillo_tasks.delivery import outbox
from grillo_tasks.operations import chats, compaction, failures, intake, listings, messages, status
from grillo_tasks.operations.inputs import ChatPath, Name
from grillo_tasks.store.db import transaction
from grillo_tasks.store.statuses import Status
from grillo_tasks.store.tables import Chat
from grillo_tasks.web import shapes
from grillo_tasks.web.bodies import (
    BeatName,
    ChatChange,
    Id,
    Limit,
    PassOptions,
    PostedDiary,
    PostedFailure,
    PostedMessage,
    refuse_null,
    refuse_unknown_query_keys,
)
from grillo_tasks.web.guard import refused_as

Json = dict[str, Any]

router = APIRouter(
    prefix="/api/grillo",
    # The bearer is for the schema. The guard has checked the token by now.
    dependencies=[Depends(HTTPBearer(auto_error=False)), Depends(refuse_unknown_query_keys)],
    responses={
        "4XX": {"model": shapes.Refusal, "description": "A bad request. `detail` names the field"},
        503: {"model": shapes.Refusal, "description": "Postgres, Redis or a worker is missing"},
    },
)


@router.post("/diary", response_model=shapes.Added)
def add_diary(entry: PostedDiary) -> Json:
    """Add an entry to a chat's diary, or to the shared one."""
    with transaction() as db, refused_as(400):
        return intake.counts(1, intake.add_diary(db, [entry]))


@router.post("/failures", response_model=shapes.Logged, response_model_exclude_unset=True)
def report_failure(failure: PostedFailure) -> Json:
    """Report that the bot's model failed on a turn. Its recovery starts at once, so post the person's line first."""
    with refused_as(400):
        return {"id": failures.report(failure)} | route_warning([failure.interface_path])


@router.get("/failures/{id}", response_model=shapes.Failure)
def get_failure(id: Id) -> Json:
    """What became of a failure: `pending` while its reply is owed, then its outcome."""
    with transaction() as db:
        if failure := failures.find(db, id):
            return failure
    raise HTTPException(404, "id: no such failure")


@router.post("/messages", response_model=shapes.Accepted, response_model_exclude_unset=True)
def send_message(message: PostedMessage) -> Json:
    """Send a message through the gates. The answer does not wait for the send."""
    return get_message(messages.send(message)) | route_warning([message.interface_path])


@router.get("/messages/{id}", response_model=shapes.Message)
def get_message(id: Id) -> Json:
    """What became of a message. `matched` is the line that a duplicate repeated."""
    with transaction() as db:
        if message := messages.find(db, id):
            return message
    raise HTTPException(404, "id: no such message")


@router.delete("/messages/{id}", response_model=shapes.Message)
def cancel_message(id: Id) -> Json:
    """Cancel a message that is still waiting. Once any of it may have been sent, the answer is 409."""
    with transaction() as db:
        outbox.cancel(db, id)
    if (message := get_message(id))["status"] is not Status.CANCELLED:
        raise HTTPException(409, f"id: too late to cancel, as the message is {message['status']}")
    return message


@router.get("/chats", response_model=shapes.Chats)
def list_chats(q: Name = "", after: Name = "", limit: Limit = 100) -> Json:
    """Each chat's verdict, by path. A `q` with a slash is the start of a path; any other, a part of one."""
    catch_up()
    with transaction() as db:
        return _paged("chats", chats.directory(db, q, after, limit))


@router.patch("/chats/{path:path}", response_model=shapes.Chat)
def change_chat(path: ChatPath, change: ChatChange) -> Json:
    """Change the fields that are given. `null` clears any but `muted`."""
    switches = {getattr(Chat, name): value for name, value in change.model_dump(exclude_unset=True).items()}
    with transaction() as db:
        return chats.change(db, path, switches)


@router.delete("/chats/{path:path}", response_model=shapes.Forgotten)
def forget_chat(path: ChatPath, mute: bool = True) -> Json:
    """Delete a chat's history, own diary, memories and records, for good. It stays muted, unless `mute` is false."""
    with transaction() as db:
        return forget(db, path, mute=mute)


@router.get("/compaction", response_model=shapes.Compaction)
def get_compaction() -> Json:
    """The newest pass, whoever started it, and what another would find."""
    compaction.require_service()
    return _compaction()


@router.post(
    "/compaction",
    response_model=shapes.Started,
    response_model_exclude_unset=True,
    dependencies=[Depends(refuse_null)],
)
def start_compaction(options: PassOptions | None = None) -> Json:
    """Start the nightly pass in the background. An empty body starts a real one."""
    opened = compaction.start(dry_run=bool(options and options.dry_run))
    return _compaction(opened.pop("run_id", None)) | opened


@router.get("/status")
def get_status() -> Json:
    """What `grillo status --json` prints."""
    return status.status()


@router.get("/runs", response_model=shapes.Runs)
def list_runs(beat: BeatName | None = None, before: Id | None = None, limit: Limit = 100) -> Json:
    """Runs, newest first."""
    with transaction() as db:
        return _paged("runs", listings.runs(db, beat, before, limit))


def _compaction(run_id: int | None = None) -> Json:
    with transaction() as db:
        run = compaction.find_pass(db, run_id)
        return {
            "success": True,
            "running": bool(run and not run.finished_at),
            "dry_run": bool(run and run.dry_run),
            "started_at": run and run.started_at,
            "finished_at": run and run.finished_at,
            "error": run and run.error,
            "summary": run and compaction.summary(db, run),
            "preview": compaction.preview(db),
        }


def route_warning(paths: Iterable[str]) -> Json:
    """Such a path is no error, since a bot may want only memories of its chat."""
    reason = next(filter(None, map(why_no_route, dict.fromkeys(paths))), None)
    return {"warning": f"interface_path: Grillo can never write to it, as {reason}"} if reason else {}


def _paged(name: str, page: listings.Page) -> Json:
    return {name: page.items, "next": page.next}
