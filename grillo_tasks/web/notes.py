"""The API's routes for notes. Each route's docstring is its entry in the OpenAPI docs."""

import datetime as dt
from typing import Annotated

from fastapi import APIRouter, HTTPException
from pydantic import BeforeValidator, Field, StringConstraints

from grillo_tasks.memory.notes.book import MAX_CHARS
from grillo_tasks.operations import notes
from grillo_tasks.operations.inputs import ChatPath
from grillo_tasks.operations.notes import Json
from grillo_tasks.store.db import transaction
from grillo_tasks.store.statuses import NoteKind
from grillo_tasks.web import api
from grillo_tasks.web.bodies import Id, Posted
from grillo_tasks.web.guard import refused_as
from grillo_tasks.web.shapes import Shape

router = APIRouter(prefix=api.router.prefix, dependencies=api.router.dependencies, responses=api.router.responses)


def _day(value: object) -> dt.date:
    try:
        day = dt.date.fromisoformat(str(value))
    except ValueError:
        raise ValueError("is not an ISO date, such as 2026-03-31") from None
    if not 1000 <= day.year <= 9000:
        raise ValueError("is not between the years 1000 and 9000")
    return day


Wording = Annotated[str, StringConstraints(max_length=MAX_CHARS, pattern=r"^[^\x00]*$")]
Date = Annotated[dt.date, BeforeValidator(_day)]
_DATE = "A plan's day, or the day on which a wait ends, in the chat's zone"


class PostedNote(Posted):
    interface_path: ChatPath
    kind: NoteKind = NoteKind.FACT
    text: Wording
    date: Date | None = Field(None, description=_DATE)


class NoteChange(Posted):
    kind: NoteKind = Field(NoteKind.FACT, description="Unchanged if it is left out")
    text: Wording = ""
    date: Date | None = Field(None, description=_DATE)


class Note(Shape):
    id: int
    interface_path: str
    kind: NoteKind
    text: str
    date: dt.date | None
    quote: str | None
    speaker: str | None
    said_at: dt.datetime
    created_at: dt.datetime


class Notes(Shape):
    notes: list[Note]


@router.get("/notes", response_model=Notes)
def list_notes(interface_path: ChatPath) -> Json:
    """A chat's current notes: plans by their date, then waits, then facts with the newest first."""
    with transaction() as db:
        return {"notes": notes.listed(db, interface_path)}


@router.post("/notes", response_model=Note)
def add_note(note: PostedNote) -> Json:
    """Add a note. It has the same effect as one that the observer read."""
    with transaction() as db, refused_as(400):
        return notes.add(db, note.interface_path, note.kind, note.text, note.date)


@router.patch("/notes/{id}", response_model=Note)
def correct_note(id: Id, change: NoteChange) -> Json:
    """Change the fields that are given. A plan's follow-up moves with its date."""
    with transaction() as db, refused_as(400):
        return _found(notes.correct(db, id, **change.model_dump(exclude_unset=True)))


@router.delete("/notes/{id}", response_model=Note)
def remove_note(id: Id) -> Json:
    """Delete a note, with the follow-up or the hold that it brought. Its line is not read again."""
    with transaction() as db:
        return _found(notes.remove(db, id))


def _found(note: Json | None) -> Json:
    if note is None:
        raise HTTPException(404, "id: no such note")
    return note
