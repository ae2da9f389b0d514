"""Worker processes that race, die, stall and drain."""

import threading
import time

import psutil
import pytest

from tests.support.fleet import wait_for
from tests.support.fleet_fixtures import *  # noqa: F403
from tests.support.platforms import TakeAndHang
from tests.support.world import answer


@pytest.fixture(scope="module")
def workers(fleet):
    """Each has its name for an API key, so the model can tell who calls."""
    started = [fleet.worker(name=name, cortex_api_key=name, concurrency=6) for name in ("a", "b", "c", "d")]
    return [worker.wait_until_ready() for worker in started]


@pytest.fixture(autouse=True)
def two_alive(workers):
    for worker in sorted(workers, key=lambda worker: not worker.alive)[:2]:
        if not worker.alive:
            worker.spawn()
            worker.wait_until_ready()


class HeldCall:
    """The model's script: the first call waits to be released."""

    def __init__(self, workers):
        self.workers, self.released, self._first, self._caller = workers, threading.Event(), threading.Lock(), None

    def __call__(self, call):
        if self._first.acquire(blocking=False):
            self._caller = call.headers["authorization"].removeprefix("Bearer ")
            self.released.wait(100)
        return answer(call)

    def caller(self):
        wait_for(lambda: self._caller, what="a model call")
        return next(worker for worker in self.workers if worker.name == self._caller)


@pytest.fixture
def held(model, workers):
    model.script = held = HeldCall(workers)
    yield held
    held.released.set()


def sender(workers, server):
    """The worker that has a connection to this chat server."""
    return next(
        worker
        for worker in workers
        if worker.alive
        and any(line.raddr and line.raddr.port == server.port for line in psutil.Process(worker.pid).net_connections())
    )


def idle(fleet, worker):
    return fleet.app.control.inspect([f"{worker.name}@fleet"], timeout=5).active() == {f"{worker.name}@fleet": []}


def test_four_workers_recover_one_failure_once(fleet, celery_setup, workers, model, telegram):
    assert len(celery_setup.worker_cluster) == 4 and celery_setup.ready()
    failure = fleet.failed_turn("telegram_bot/101")

    scans = [celery_setup.app.send_task("grillo.recover") for _ in range(12)]
    assert sum(scan.get(timeout=30).get("failures", 0) for scan in scans) == 1
    reply = fleet.value("SELECT id FROM grillo.replies WHERE failure_id = %(id)s", id=failure)
    for _ in range(12):
        fleet.call("recover_chat", reply, queue="grillo.chat")

    assert fleet.outcome(failure) == "recovered"
    wait_for(lambda: not fleet.depth("grillo.chat") and all(idle(fleet, worker) for worker in workers))
    assert len(model.calls) == len(telegram.requests) == 1
    assert sum(f"replies {reply}: handed_on" in node.logs() for node in celery_setup.worker_cluster) == 1


def test_one_message_delivered_by_every_worker_at_once_is_sent_once(fleet, workers, telegram):
    path = "telegram_bot/102"
    twins = [fleet.message(path, "The kettle is on.") for _ in range(2)]

    for message in twins * 8:
        fleet.call("deliver", message, queue="grillo.delivery")

    sql = "SELECT status FROM grillo.outbox WHERE chat = %(path)s AND settled_at IS NOT NULL ORDER BY id"
    wait_for(lambda: len(fleet.column(sql, path=path)) == 2)
    assert fleet.column(sql, path=path) == ["sent", "duplicate"]
    assert len(telegram.requests) == 1


@pytest.mark.parametrize("work", ["reply", "day"])
def test_a_worker_paused_past_its_lease_writes_nothing_when_it_wakes(fleet, held, model, telegram, work):
    row_id = fleet.failed_turn("telegram_bot/103") if work == "reply" else fleet.diary(days=6)
    fleet.call("recover" if work == "reply" else "compact_now")
    sleeper = held.caller()

    sleeper.pause()
    try:
        time.sleep(1.2)  # Its last request for a task stays open in Redis for a second, and would take the sweep.
        fleet.lapse()
        wait_for(lambda: fleet.outcome(row_id) if work == "reply" else fleet.memories_of(row_id))
        held.released.set()
    finally:
        sleeper.resume()

    wait_for(lambda: idle(fleet, sleeper))
    assert len(model.calls) == (2 if work == "reply" else 4)
    assert (len(telegram.requests) if work == "reply" else fleet.memories_of(row_id)) == 1


def test_the_work_of_a_worker_killed_in_a_call_is_done_once_by_another(fleet, held, model):
    row_id = fleet.diary(days=7)
    summary = fleet.call("compact_now")

    held.caller().kill()
    fleet.lapse()

    assert summary.get(timeout=30)["outcomes"] == {"persisted": 1}
    assert sum("summary" in call.keys for call in model.calls) == 2 and fleet.memories_of(row_id) == 1
    assert fleet.value("SELECT count(*) FROM ai_diary_archive WHERE id = %(id)s", id=row_id) == 1


def test_telegram_is_not_sent_again_what_a_killed_worker_may_have_sent(fleet, workers, model, telegram):
    telegram.script = lambda _: hang if not telegram.messages else None
    hang, failure = TakeAndHang(), fleet.failed_turn(path := "telegram_bot/104")
    fleet.call("recover")
    assert hang.taken.wait(30)

    sender(workers, telegram).kill()
    fleet.lapse()

    assert fleet.outcome(failure) == "failed"
    assert fleet.column("SELECT status FROM grillo.outbox WHERE chat = %(path)s", path=path) == ["uncertain"]
    # It counts as said.
    again = fleet.message(path, telegram.messages[0].text)
    fleet.call("deliver", again, queue="grillo.delivery")
    sql = "SELECT status FROM grillo.outbox WHERE id = %(id)s AND settled_at IS NOT NULL"
    assert wait_for(lambda: fleet.column(sql, id=again)) == ["duplicate"]
    assert len(telegram.requests) == 1


def test_a_keyed_platform_gets_a_killed_workers_message_again_under_the_same_key(fleet, workers, model, webhook):
    webhook.script = lambda _: hang if not webhook.messages else None
    hang, failure = TakeAndHang(), fleet.failed_turn("webhook/105")
    fleet.call("recover")
    assert hang.taken.wait(30)

    sender(workers, webhook).kill()
    fleet.lapse()

    assert fleet.outcome(failure) == "recovered"
    assert (len(webhook.requests), len(webhook.messages), len(model.calls)) == (2, 1, 1)


def test_sigterm_lets_a_worker_finish_what_it_has_begun(fleet, held, model, telegram):
    failure = fleet.failed_turn("telegram_bot/106")
    fleet.call("recover")
    leaver = held.caller()

    leaver.terminate()
    wait_for(lambda: "Warm shutdown" in leaver.output())
    assert leaver.alive
    held.released.set()

    assert leaver.wait() == 0
    assert fleet.outcome(failure) == "recovered"  # With no sweep, and no second call.
    assert len(model.calls) == len(telegram.messages) == 1
    assert not fleet.redis.keys("grillo:claim:chat:*106")
