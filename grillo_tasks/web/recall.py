"""The API's routes for what Grillo knows of a chat. Each route's docstring is its entry in the OpenAPI docs."""

import datetime as dt
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic_core import to_json

from grillo_tasks.beats.compaction.clusters import read_tags
from grillo_tasks.chats.history import History
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.memory import search
from grillo_tasks.memory.recall.context import CHARS, context
from grillo_tasks.operations import export, memories
from grillo_tasks.operations.inputs import ChatPath
from grillo_tasks.store.db import transaction
from grillo_tasks.web import api, shapes
from grillo_tasks.web.api import Json
from grillo_tasks.web.bodies import Id, Limit

MAX_CHARS = 50_000

router = APIRouter(prefix=api.router.prefix, dependencies=api.router.dependencies, responses=api.router.responses)

Subject = Annotated[str, Query(max_length=4000)]


class Passage(shapes.Shape):
    source: str
    id: int
    created_at: dt.datetime
    date: dt.date
    text: str


class ContextNote(shapes.Shape):
    id: int
    kind: str
    text: str
    date: dt.date | None
    speaker: str | None
    said_at: dt.datetime


class Context(shapes.Shape):
    text: str
    notes: list[ContextNote]
    passages: list[Passage]


class Memory(shapes.Shape):
    id: int
    created_at: dt.datetime
    content: str
    summary: str
    quotes: list[str]
    tags: list[str]
    emotion: str | None
    source: str | None


class Memories(shapes.Shape):
    memories: list[Memory]


@router.get("/context", response_model=Context)
def get_context(
    interface_path: ChatPath, q: Subject = "", chars: Annotated[int, Query(ge=1, le=MAX_CHARS)] = CHARS
) -> Json:
    """What a bot should know before it answers `q`. `text` is at most `chars` long, dated, and ready for a prompt."""
    with transaction() as db:
        found = context(History(db, chat_key(interface_path)), q, chars)
    return {
        "text": found.text,
        "notes": [{name: getattr(note, name) for name in ContextNote.model_fields} for note in found.notes],
        "passages": [passage._asdict() for passage in found.passages],
    }


@router.get("/memories", response_model=Memories)
def search_memories(interface_path: ChatPath, q: Subject = "", limit: Limit = 20) -> Json:
    """A chat's memories: the best match first, or with no `q`, the newest."""
    with transaction() as db:
        found = search.search(db, chat_key(interface_path), q, limit)
    return {"memories": [row._asdict() | {"tags": sorted(read_tags(row.tags))} for row in found]}


@router.delete("/memories/{id}", response_model=shapes.Deleted)
def delete_memory(id: Id) -> Json:
    """Delete a memory. It is not made again, and recall leaves out its day. This cannot be undone."""
    with transaction() as db:
        if not memories.delete_memory(db, id):
            raise HTTPException(404, "id: no such memory")
    return {"deleted": 1}


@router.get("/export", response_model=Json)
def export_chat(interface_path: ChatPath) -> Response:
    """All that Grillo holds of a chat, unfiltered: a list of rows for each table."""
    with transaction(one_snapshot=True) as db:
        found = export.export(db, interface_path)
    return Response(to_json(found), media_type="application/json")
