"""The memories, and undoing one."""

from typing import Annotated

from fastapi import HTTPException, Query, Request, Response

from grillo_tasks.chats.catch_up import catch_up
from grillo_tasks.operations import compaction
from grillo_tasks.operations.browsing import memories, people
from grillo_tasks.operations.inputs import Name
from grillo_tasks.operations.memories import delete_memory
from grillo_tasks.store.db import transaction
from grillo_tasks.web.bodies import Id
from grillo_tasks.web.guard import refused_as
from grillo_tasks.web.pages.common import Back, form_router, go_to, page_router
from grillo_tasks.web.rendering import page

MEMORIES = 31
EXCERPT_CHARS = 4000
WHOLE_DAY_CHARS = 2_000_000

router, forms = page_router(), form_router()


@router.get("/memories")
def memory_list(
    request: Request,
    q: Name = "",
    chat: Name = "",
    shared: bool = False,
    run: Id | None = None,
    month: Annotated[str, Query(pattern=r"^(\d{4}-\d\d)?$")] = "",
    restored: bool = False,
    start: Id = 0,
) -> Response:
    catch_up()
    wanted = memories.Wanted(q, chat.strip(), shared, run, month, restored)
    with transaction(one_snapshot=True) as db:
        found, months = memories.listed(db, wanted, start, MEMORIES, chars=EXCERPT_CHARS)
        names = people.names(db, [chat, *(memory["chat"] for memory in found.items)])
        return page(request, "memories", db, memories=found, months=months, wanted=wanted, names=names)


@router.get("/memories/{id}")
def one_memory(request: Request, id: Id) -> Response:
    with transaction(one_snapshot=True) as db:
        if not (memory := memories.find(db, id, chars=WHOLE_DAY_CHARS)):
            raise HTTPException(404, "There is no such memory. It may have been made again, or forgotten with its chat")
        return page(request, "memory", db, memory=memory, names=people.names(db, [memory["chat"]]))


@forms.post("/memories/{id}/restore")
def restore(id: Id, back: Back) -> Response:
    with transaction() as db, refused_as(409):
        restored = compaction.restore_memory(db, id)
    return go_to(back, "restored" if restored else "gone", f"memory-{id}")


@forms.post("/memories/{id}/delete")
def delete(id: Id, back: Back) -> Response:
    with transaction() as db:
        memory = memories.find(db, id, chars=0)
        deleted = memory and memory["memory_id"] and delete_memory(db, memory["memory_id"])
    return go_to(back, "deleted" if deleted else "gone", f"memory-{id}")


@forms.post("/memories/{id}/again")
def compact_again(id: Id, back: Back) -> Response:
    with transaction() as db:
        memory = memories.find(db, id, chars=0)
    if not (memory and memory["restored_at"]):
        return go_to(back, "gone")
    compaction.require_service()
    opened = compaction.open_pass(False, day=memory["day"].isoformat(), chat=memory["chat"])
    return go_to(f"/runs/{opened['run_id']}") if opened["started"] else go_to(back, "already_running", f"memory-{id}")
