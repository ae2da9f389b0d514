"""A test's hands on a running Grillo: its store, its tasks, its commands, the model and Telegram."""

import io
import itertools
import json
import os
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from datetime import timedelta

from celery.worker import state as worker_state

from grillo_tasks import cli, tasks
from grillo_tasks.app import app
from grillo_tasks.beats import schedule
from grillo_tasks.beats.registry import LEDGERS
from grillo_tasks.beats.upkeep import run_to_rest
from grillo_tasks.jobs import locks, queues
from grillo_tasks.operations import chats
from grillo_tasks.settings import QUEUES, settings
from grillo_tasks.store import clock, host
from grillo_tasks.store.db import persistently, transaction
from grillo_tasks.store.migrate import SQL, migrate
from grillo_tasks.store.tables import Chat
from tests.support.model import plausible

LONG_DAY = (
    "Marta came by in the morning with seedlings for the balcony, and we talked about her move to Lisbon. "
    "After lunch I repaired the kitchen tap, which had dripped all week, and then walked to the harbour. "
    "The ferry was late, so I read on the quay until the rain began. Doctor Okafor rang to say that the dose is "
    "now 40 mg. In the evening I cooked lentil soup, wrote two letters and sorted the photographs from the summer. "
    "The neighbours played music until late, but I did not mind, and slept well for the first time in days. "
    "Before bed I made a list of what the garden still needs, and decided that the fence can wait until spring. "
    "It was an ordinary day on the whole, and a good one, with enough work in it to make the evening welcome."
)
SUMMARY = "Marta came by with seedlings, and I repaired the kitchen tap and walked to the harbour."

_TOPICS = itertools.cycle(
    [
        "Did the seedlings survive the frost?",
        "I read that otters hold hands while they sleep.",
        "That lentil soup would go well with lemon.",
        "The night train to Vienna runs again this spring.",
        "Which record have you been playing lately?",
        "A chess opening is easier to learn from its traps.",
        "Sourdough starters like a warm shelf.",
    ]
)


def memory(summary=SUMMARY, **changes):
    return {"summary": summary, "tags": ["home"], "feeling": "content", "confidence": 0.95, "declined": False} | changes


def answer(call):
    """The default script: an honest summary of LONG_DAY, or a message unlike the last six."""
    if "summary" in call.keys:
        return memory()
    return plausible(call) if call.schema else next(_TOPICS)


def wait_for(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


def ago(**span):
    return clock.now() - timedelta(**span)


def zone_at(hour):
    """A zone in which the clock now shows this hour."""
    return f"Etc/GMT{(clock.now().hour - hour + 12) % 24 - 12:+}"


@dataclass
class Ran:
    code: int
    out: str
    err: str


class World:
    def __init__(self, monkeypatch, variables, model, telegram):
        self.monkeypatch, self.model, self.telegram = monkeypatch, model, telegram
        model.reset()
        telegram.start()
        telegram.reset()
        self.isolate(monkeypatch, variables)
        self.rebuild()

    @staticmethod
    def isolate(monkeypatch, variables):
        for key in [key for key in os.environ if key.upper().startswith(("GRILLO_", "CELERY_"))]:
            monkeypatch.delenv(key)
        for key, value in variables.items():
            monkeypatch.setenv(key, value)
        settings.cache_clear()

    def close(self):
        for ledger in LEDGERS:
            if self.value("SELECT to_regclass(:table)", table=f"grillo.{ledger.name}"):
                self.sql(f"DELETE FROM grillo.{ledger.name}")
        wait_for(self._idle)
        locks.client().delete("grillo:faults", *locks.client().scan_iter("grillo:first:*"))
        clock.reset()
        self.monkeypatch.undo()
        settings.cache_clear()
        host.refresh()

    def rebuild(self, host_sql=None, *, migrated=True):
        """Start from an empty database. With `host_sql`, from SyntH's tables as that SQL leaves them."""
        # The last test's waking sweep can still come, and deadlock with this.
        persistently(lambda db: db.sql("DROP SCHEMA IF EXISTS grillo, public CASCADE; CREATE SCHEMA public").close())
        if host_sql is not None:
            with transaction() as db:
                db.connection.connection.cursor().execute((SQL / "host.sql").read_text() + host_sql)
        if migrated:
            migrate()
            with transaction() as db:
                schedule.set_paused(db, True)
            self.restart_worker()

    def restart_worker(self):
        """What a worker does as it stops and starts."""
        tasks.leave_the_fleet()
        tasks.join_the_fleet()
        wait_for(self._idle)
        locks.client().delete("grillo:faults")  # A late sweep may have met the store while it had no tables.

    def set(self, **values):
        """Change settings, named without their prefix, for the worker too."""
        for key, value in values.items():
            self.monkeypatch.setenv(key if key.isupper() else f"GRILLO_{key.upper()}", str(value))
        settings.cache_clear()
        host.refresh()

    # The store

    def sql(self, statement, /, **values):
        with transaction() as db:
            result = db.sql(statement, **values)
            return result.all() if result.returns_rows else result.rowcount

    def column(self, statement, /, **values):
        return [row[0] for row in self.sql(statement, **values)]

    def value(self, statement, /, **values):
        return self.column(statement, **values)[0]

    def insert(self, table, **values):
        """Gives the new row's id."""
        names = ", ".join(f'"{name}"' for name in values)
        return self.value(f"INSERT INTO {table} ({names}) VALUES (:{', :'.join(values)}) RETURNING id", **values)

    def line(self, path, text="I planted the seedlings today.", *, sender="7", name="Ada", **span):
        """A history line, so long ago. `sender="self"` is the bot's."""
        row = {"interface_path": path, "sender_id": sender, "sender_name": "self" if sender == "self" else name}
        return self.insert("chat_history_cache", message_text=text, created_at=ago(**span), **row)

    def diary(self, content=LONG_DAY, *, days=5, chat=None, **columns):
        owner = {"interface": "grillo", "chat_id": chat} if chat else {}
        noon = ago(days=days).replace(hour=12, minute=0)
        return self.insert("ai_diary", **{"content": content, "created_at": noon, **owner, **columns})

    def failure(self, path, *, minutes=0, **columns):
        row = {"failure_code": "timeout", "stage": "llm_fallback", "reason": "timed out", "interface_path": path}
        return self.insert("llm_failure_log", **{**row, "created_at": ago(minutes=minutes), **columns})

    def said(self, path=None):
        """The bot's lines in the history, oldest first."""
        where = "sender_id = 'self' AND (:path IS NULL OR interface_path = :path)"
        return self.column(f"SELECT message_text FROM chat_history_cache WHERE {where} ORDER BY created_at", path=path)

    def statuses(self, ledger):
        return self.column(f"SELECT status FROM grillo.{ledger} ORDER BY id")

    def pass_time(self, **span):
        clock.advance(timedelta(**span))

    def lapse_leases(self):
        """Leases keep real time. This is what half a minute without a heartbeat does to them."""
        for ledger in LEDGERS:
            self.sql(f"UPDATE grillo.{ledger.name} SET lease_until = now() WHERE lease_until IS NOT NULL")

    def change_chat(self, path, **values):
        with transaction() as db:
            chats.change(db, path, {getattr(Chat, name): value for name, value in values.items()})

    # Tasks and commands

    def start(self, task, *args, **kwargs):
        """Call a task by its short name, and give its id."""
        return app.send_task(f"grillo.{task}", args, kwargs, ignore_result=False).id

    def result(self, task_id):
        meta = wait_for(
            lambda: (meta := app.backend.get_task_meta(task_id))["status"] in ("SUCCESS", "FAILURE") and meta
        )
        if meta["status"] == "FAILURE":
            raise meta["result"]
        return meta["result"]

    def run(self, task, *args, **kwargs):
        """Call a task, and give its result once all that it set off has settled or is waiting."""
        result = self.result(self.start(task, *args, **kwargs))
        self.settle()
        return result

    def sweep(self):
        return self.run("sweep")

    def rest(self, **span):
        """Let so much time pass, and work all that is then due, in this thread unless the worker has it."""
        self.settle()
        self.pass_time(**span)
        run_to_rest()
        self.settle()

    def settle(self):
        leased = " OR ".join(
            f"EXISTS (SELECT FROM grillo.{ledger.name} WHERE lease_until > now())" for ledger in LEDGERS
        )
        wait_for(lambda: self._idle() and not self.value(f"SELECT {leased}") and self._idle())

    def _idle(self):
        return not any(map(queues.depth, QUEUES)) and not worker_state.reserved_requests

    def command(self, *words):
        """Run `grillo ...` in this process."""
        self.monkeypatch.setattr(sys, "argv", ["grillo", *map(str, words)])
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            try:
                cli.main()
            except SystemExit as stop:
                code = stop.code
        if isinstance(code, str):
            return Ran(1, out.getvalue(), err.getvalue() + code)
        return Ran(code or 0, out.getvalue(), err.getvalue())

    def json(self, *words):
        ran = self.command(*words, "--json")
        assert ran.out, ran.err
        return json.loads(ran.out)

    def send(self, path, text, beat="manual"):
        """`grillo send`, giving the message's status."""
        return self.json("send", path, text, "--beat", beat)["status"]

    def verdict(self, path):
        return self.json("why", path)["verdict"]
