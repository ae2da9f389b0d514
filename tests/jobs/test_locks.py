from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from grillo_tasks.cortex import slots
from grillo_tasks.jobs import locks
from tests.support.world import answer, wait_for


def test_a_claim_is_exclusive_and_a_lapsed_holder_cannot_release_its_successor(grillo):
    with ExitStack() as lapsed:
        assert lapsed.enter_context(locks.claim("x"))
        with locks.claim("x") as free:
            assert not free
        locks.client().delete("grillo:claim:x")
        with locks.claim("x") as free:
            lapsed.close()
            assert free and locks.client().exists("grillo:claim:x")
    assert not locks.client().exists("grillo:claim:x")


def test_a_long_call_keeps_its_claim_and_its_lease(grillo):
    def slow(call):
        grillo.lapse_leases()
        locks.client().expire("grillo:claim:chat:local/a", 1)
        locks.renew_all()
        left.append(locks.client().ttl("grillo:claim:chat:local/a"))
        left.append(grillo.value("SELECT date_part('epoch', lease_until - now()) FROM grillo.drafts"))
        return answer(call)

    left = []
    grillo.line("local/a", hours=3)
    grillo.model.script = slow
    grillo.run("observe")
    assert len(left) == 2 and min(left) > 20


def test_a_slot_that_is_freed_during_a_round_of_renewals_stays_free(grillo):
    with ExitStack() as held, locks.renewed(held.close):
        held.enter_context(locks.slot("x", 1))
        locks.renew_all()
    assert locks.client().zcard("grillo:slots:x") == 0


def test_an_urgent_caller_gets_the_next_slot_ahead_of_those_that_wait(grillo):
    def take(name):
        with locks.slot("y", 1, urgent=name == "urgent"):
            order.append(name)

    order = []
    with ThreadPoolExecutor() as pool, locks.slot("y", 1):
        for name in "first", "second", "urgent":
            pool.submit(take, name)
        wait_for(lambda: locks.client().zcard("grillo:urgent:y"))
    assert (order[0], len(order)) == ("urgent", 3)


def test_a_draft_that_waited_long_for_its_slot_meets_its_gates_again_before_its_call(grillo, monkeypatch):
    def slot(*args, **kwargs):
        if args[0] == "grillo.chat":
            grillo.line("local/a", "/stop")
        return real(*args, **kwargs)

    real = locks.slot
    monkeypatch.setattr(locks, "slot", slot)
    monkeypatch.setattr(slots, "FRESH_SECONDS", 0)
    grillo.line("local/a", hours=3)
    grillo.run("observe")
    assert (grillo.statuses("drafts"), grillo.model.calls) == (["muted"], [])
    assert locks.client().zcard("grillo:slots:grillo.chat") == 0
