"""The API's routes for lines. Each route's docstring is its entry in the OpenAPI docs."""

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query

from grillo_tasks.operations import edits, listings
from grillo_tasks.operations.inputs import ChatPath, Name
from grillo_tasks.store.db import transaction
from grillo_tasks.web import api, shapes
from grillo_tasks.web.api import Json
from grillo_tasks.web.bodies import Id, Limit, Place, PostedLines

router = APIRouter(prefix=api.router.prefix, dependencies=api.router.dependencies, responses=api.router.responses)


@router.post("/lines", response_model=shapes.AddedLines, response_model_exclude_unset=True)
def add_lines(posted: PostedLines) -> Json:
    """Add one line, or a list of them, to the history. A known `id` with new text is an edit.

    A list is taken whole or not at all.
    """
    lines = posted if isinstance(posted, list) else [posted]
    with transaction() as db:
        return edits.post_lines(db, lines) | api.route_warning(line.interface_path for line in lines)


@router.get("/lines", response_model=shapes.Lines)
def list_lines(
    interface_path: ChatPath,
    after: Annotated[Place, Query()] = 0,
    before: Annotated[Place | None, Query()] = None,
    order: Literal["asc", "desc"] = "asc",
    limit: Limit = 100,
) -> Json:
    """A chat's history with what Grillo sent, in the order it was stored. `after` and `before` are ids, or times."""
    with transaction() as db:
        page = listings.lines(db, interface_path, after, limit, before=before, newest_first=order == "desc")
    return {"lines": page.items, "next": page.next}


@router.delete("/lines", response_model=shapes.Deleted)
def delete_line(interface_path: ChatPath, id: Name | None = None, history_id: Id | None = None) -> Json:
    """Delete a line, with every copy that Grillo made of it. This cannot be undone.

    Give either `id`, the one that the line was posted with, or `history_id`, its `id` in the listing.
    """
    given = [each for each in (id, history_id) if each is not None]
    if len(given) != 1:
        raise HTTPException(400, "id: give either this or history_id")
    with transaction() as db:
        if not edits.delete_line(db, interface_path, given[0]):
            raise HTTPException(404, "id: no such line in this chat. Its `id` in the listing is given as history_id")
    return {"deleted": 1}
