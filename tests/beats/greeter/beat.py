"""A whole beat, which `test_declaration.py` adds to a copy of Grillo."""

from sqlalchemy import select

from grillo_tasks.beats import runs
from grillo_tasks.beats.declaration import Beat
from grillo_tasks.beats.timing import Every
from grillo_tasks.chats.catch_up import catch_up
from grillo_tasks.delivery import outbox
from grillo_tasks.delivery.policy import Policy
from grillo_tasks.jobs.owed import Lane, Ledger
from grillo_tasks.store import bulk
from grillo_tasks.store.db import transaction
from grillo_tasks.store.ledgers import Message, Owed
from grillo_tasks.store.statuses import Status
from grillo_tasks.store.tables import Chat


class Greeting(Owed):
    __tablename__ = "greetings"


def scan(call):
    catch_up()
    with transaction() as db:
        run_id, chats = runs.start(db, call), db.tuples(select(Chat.chat))
        if not call.dry_run:
            db.run(bulk.insert([Greeting.chat], chats, {Greeting.run_id: run_id, Greeting.due_at: db.now}))
        return runs.finish(db, run_id, {"greeted": len(chats)})


def greet(job):
    with transaction() as db:
        job.settle(db, Status.DRAFTED)
        outbox.add(db, job.row.chat, "Good morning!", "greeting", {Message.run_id: job.row.run_id})


BEAT = Beat(
    name="greeter",
    task="grillo.greet",
    enabled=lambda: True,
    timing=lambda: Every(86400),
    scan=scan,
    gist=lambda run: f"{run['greeted']} greeted",
    ledgers=[Ledger(Greeting, "Greetings", "grillo.greet_chat", "grillo.chat", greet, lambda: [Lane(4)])],
    messages={"greeting": Policy(asked_for=True)},
)
