"""Every page, button and route through HTTP, on the large store beside the small one."""

import itertools
import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import httpx2

from benchmarks import prose
from benchmarks.figures import Figure, Target, confirm, number, p95, timed
from benchmarks.rig import API, SMALL_CHATS, Rig
from benchmarks.store import DM, Store
from grillo_tasks.web import api, lines, monitoring, notes, pages, recall

ROUNDS = 20
PATIENCE = 1.5
"""Seconds after which a slow request gets no more rounds."""
Request = Callable[[], dict[str, Any]]
"""Gives httpx's options, and under `at` the value of the path's parameter. It is not timed."""


def every_page(rig: Rig) -> Iterator[Figure]:
    small, large = (_times(rig, make()) for make in (partial(rig.lived_in, SMALL_CHATS), rig.large))
    routers = api.router, lines.router, recall.router, notes.router, monitoring.router, *pages.ROUTERS
    routes: list[Any] = [route for router in routers for route in router.routes]
    known = {f"{method} {route.path}" for route in routes for method in route.methods}
    confirm("routes that are not timed", known - {" ".join(name.split()[:2]) for name in large}, set())
    for name, (first, *times) in large.items():
        work = f"{name}, {f'p95 of {len(times)}' if times else 'once'}"
        baseline = "the small store", p95(small[name][1:] or small[name])
        note = (
            f"The first, which is not counted, took {number(first)} ms." if times and first > 300 > p95(times) else ""
        )
        yield Figure(work, p95(times or [first]), "ms", baseline, Target("under", 300), note)


def _times(rig: Rig, store: Store) -> dict[str, list[float]]:
    rig.run_as_up_does(store)
    observed = rig.call("observe")["run_id"]
    rig.wait(lambda: store.settled("drafts") and store.settled("outbox"))
    token = rig.fleet.environment["GRILLO_API_TOKEN"]
    with rig.web(store) as web:
        times = {"POST /login": _repeat(web, "POST /login", lambda: {"data": {"token": token}}, "")}
        csrf = re.findall(r'name="csrf" value="([^"]+)"', web.get("/runs").text)[0]
        for name, request in (_reads(store, observed) | _writes(rig, store) | _changes(store)).items():
            times[name] = _repeat(web, name, request, csrf)
        rig.wait(lambda: store.settled("replies") and store.settled("outbox"))
        for name, request in _passes(store):
            times[name] = [_ask(web, name, request(), csrf)]
    confirm("passes that were started", store.value("SELECT count(*) FROM grillo.runs WHERE beat = 'compaction'"), 4)
    rig.stop()
    return times


def _reads(store: Store, observed: int) -> dict[str, Request]:
    def asking(at: object = None, **params: object) -> Request:
        return lambda: {"at": at, "params": params}

    plain = "/healthz /readyz /metrics /openapi.json /docs /login / /chats /outbox /memories /runs"
    reads = {
        **dict.fromkeys(plain.split(), asking()),
        "/chats ?q=a part": asking(q="00020"),
        "/chats ?verdict": asking(verdict="eligible"),
        "/chat": asking(path=DM),
        "/chat/export": asking(path=DM),
        "/outbox ?q=a word": asking(q="dinner"),
        "/memories ?q=a word": asking(q="dinner"),
        "/outbox ?status=a rare one": asking(status="uncertain"),
        "/memories ?chat": asking(chat=DM),
        "/memories/{id}": asking(store.value("SELECT min(id) FROM grillo.compactions")),
        "/runs/{id} of the observer": asking(observed),
        "/runs/{id} of a pass": asking(store.value("SELECT id FROM grillo.runs WHERE beat = 'compaction'")),
        **{f"{API}/{name}": asking() for name in ("status", "runs", "chats", "compaction")},
        f"{API}/chats ?q=no match": asking(q="nowhere"),
        **{f"{API}/{name}": asking(interface_path=DM) for name in ("lines", "notes", "export")},
        f"{API}/context": asking(interface_path=DM, q="dinner with my wife"),
        f"{API}/memories": asking(interface_path=DM, q="dinner with my wife"),
        f"{API}/messages/{{id}}": asking(1),
    }
    return {f"GET {name}": request for name, request in reads.items()}


def _writes(rig: Rig, store: Store) -> dict[str, Request]:
    texts, chat, ids = prose.lines("pages"), {"interface_path": DM}, itertools.count()
    others = (row[0] for row in store.sql("SELECT chat FROM grillo.chats WHERE chat <> %(dm)s LIMIT 100", dm=DM))
    return {
        f"POST {API}/lines": lambda: {"json": chat | {"sender_id": "7", "text": next(texts), "id": next(ids)}},
        f"POST {API}/diary": lambda: {"json": chat | {"text": rig.diary[0]}},
        f"POST {API}/failures": lambda: {"json": chat | {"reason": "timed out"}},
        f"POST {API}/messages": lambda: {"json": chat | {"text": next(texts)}},
        f"PATCH {API}/chats/{{path:path}}": lambda: {"at": DM, "json": {"timezone": "Europe/Rome"}},
        "POST /pause": lambda: {"data": {"paused": True}},
        "POST /mute": lambda: {"data": {"path": DM, "muted": True, "back": "/chats"}},
        "POST /outbox/{id}": lambda: {"at": store.propose(next(texts)), "data": {"approve": True, "back": "/outbox"}},
        "POST /memories/{id}/restore": lambda: {"at": store.standing_memory(), "data": {"back": "/memories"}},
        f"DELETE {API}/chats/{{path:path}}": lambda: {"at": next(others)},
    }


def _changes(store: Store) -> dict[str, Request]:
    """Each takes a row that an earlier request has made, so they come after `_writes`."""
    texts, back = prose.lines("changes"), {"back": "/chats"}

    def newest(table: str) -> int:
        return int(store.value(f"SELECT max(id) FROM {table}"))

    def note() -> int:
        sql = "INSERT INTO grillo.notes (chat, kind, text, said_at) VALUES (%(dm)s, 'fact', 'A', now()) RETURNING id"
        return int(store.value(sql, dm=DM))

    def rejected() -> int:
        sql = "UPDATE grillo.outbox SET status = 'rejected', settled_at = now() WHERE id = %(id)s RETURNING id"
        return int(store.value(sql, id=store.propose(next(texts))))

    def memory() -> int:
        sql = "SELECT memory_id FROM grillo.compactions WHERE id = %(id)s"
        return int(store.value(sql, id=store.standing_memory()))

    chat, line_ids = {"interface_path": DM}, itertools.count()
    others = (store.add_chats(f"forgotten-{number}", 1, quiet_minutes=60)[0] for number in itertools.count())
    return {
        f"GET {API}/failures/{{id}}": lambda: {"at": newest("llm_failure_log")},
        f"DELETE {API}/lines": lambda: {"params": chat | {"id": next(line_ids)}},
        f"DELETE {API}/messages/{{id}}": lambda: {"at": store.propose(next(texts))},
        f"DELETE {API}/memories/{{id}}": lambda: {"at": memory()},
        f"POST {API}/notes": lambda: {"json": chat | {"text": next(texts)[:200]}},
        f"PATCH {API}/notes/{{id}}": lambda: {"at": note(), "json": {"text": next(texts)[:200]}},
        f"DELETE {API}/notes/{{id}}": lambda: {"at": note()},
        "POST /notes": lambda: {"data": back | {"path": DM, "kind": "fact", "text": next(texts)[:200]}},
        "POST /notes/{id}": lambda: {"at": note(), "data": back | {"text": next(texts)[:200]}},
        "POST /notes/{id}/delete": lambda: {"at": note(), "data": dict(back)},
        "POST /outbox/{id}/cancel": lambda: {"at": store.propose(next(texts)), "data": dict(back)},
        "POST /outbox/{id}/again": lambda: {"at": rejected(), "data": dict(back)},
        "POST /memories/{id}/delete": lambda: {"at": store.standing_memory(), "data": dict(back)},
        "POST /chat/settings": lambda: {"data": {"path": DM, "timezone": "Europe/Rome"}},
        "POST /chat/forget": lambda: {"data": {"path": next(others), "sure": True}},
    }


def _passes(store: Store) -> list[tuple[str, Request]]:
    """These can be asked only once in a row. Each pass is cancelled before the next one starts."""

    def cancel() -> dict[str, Any]:
        return {"data": {"run": store.value("SELECT max(id) FROM grillo.runs WHERE beat = 'compaction'")}}

    restored = "SELECT min(id) FROM grillo.compactions WHERE restored_at IS NOT NULL"
    return [
        (f"POST {API}/compaction", dict),
        ("POST /compaction/cancel", cancel),
        ("POST /compaction/start", lambda: {"data": {"dry_run": True}}),
        ("POST /compaction/cancel", cancel),
        ("POST /memories/{id}/again", lambda: {"at": store.value(restored), "data": {"back": "/memories"}}),
        ("POST /logout", lambda: {"data": {}}),
    ]


def _repeat(web: httpx2.Client, name: str, request: Request, csrf: str) -> list[float]:
    """The first time is a warm-up."""
    times, end = [_ask(web, name, request(), csrf)], time.monotonic() + PATIENCE
    while len(times) < 2 or (len(times) <= ROUNDS and time.monotonic() < end):
        times.append(_ask(web, name, request(), csrf))
    return times


def _ask(web: httpx2.Client, name: str, options: dict[str, Any], csrf: str) -> float:
    method, path, *_ = name.split()
    if form := "data" in options:
        options["data"]["csrf"] = csrf
    took, answer = timed(web.request, method, re.sub("{.*}", str(options.pop("at", "")), path), **options)
    confirm(f"the status of {name} ({answer.text[:200]})", answer.status_code, 303 if form else 200)
    refused = re.findall(
        "notice=(not_.*|already_.*|wrong_.*|too_late|gone|note_ended)", answer.headers.get("location", "")
    )
    confirm(f"refusals of {name}", refused, [])
    return took
