"""The buttons of a chat's notes."""

from typing import Annotated

from fastapi import Form, Response

from grillo_tasks.operations import notes
from grillo_tasks.operations.inputs import ChatPath
from grillo_tasks.store.db import transaction
from grillo_tasks.store.statuses import NoteKind
from grillo_tasks.web.bodies import Id
from grillo_tasks.web.guard import refused_as
from grillo_tasks.web.notes import Date, Wording
from grillo_tasks.web.pages.common import Back, form_router, go_to

Text = Annotated[Wording, Form()]
Day = Annotated[Date | None, Form()]

forms = form_router()


@forms.post("/notes")
def add(
    path: Annotated[ChatPath, Form()], kind: Annotated[NoteKind, Form()], text: Text, back: Back, date: Day = None
) -> Response:
    with transaction() as db, refused_as(400):
        notes.add(db, path, kind, text, date)
    return go_to(back, "saved", "notes")


@forms.post("/notes/{id}")
def correct(id: Id, text: Text, back: Back, date: Day = None) -> Response:
    with transaction() as db, refused_as(400):
        corrected = notes.correct(db, id, text=text, date=date)
    return go_to(back, "saved" if corrected else "note_ended", "notes")


@forms.post("/notes/{id}/delete")
def delete(id: Id, back: Back) -> Response:
    with transaction() as db:
        removed = notes.remove(db, id)
    return go_to(back, "deleted" if removed else "note_ended", "notes")
