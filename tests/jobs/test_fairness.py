"""A row, a chat or a platform that keeps failing backs off alone, and waiting work is taken fairly."""

import itertools
import threading

import pytest

from grillo_tasks.beats.upkeep import run_to_rest
from grillo_tasks.jobs import locks
from grillo_tasks.operations import failures, messages
from grillo_tasks.operations.inputs import NewFailure, NewMessage
from tests.support.model import Response
from tests.support.platforms import TakeAndHang, Webhook
from tests.support.world import LONG_DAY, answer, wait_for


def fail_turn(grillo, chat, text="When does the ferry leave?"):
    grillo.line(chat, text, minutes=1)
    failures.report(NewFailure(interface_path=chat, reason="timed out"))


def poisoned(call):
    return Response(500) if "poison" in call.prompt else answer(call)


def live(grillo, seconds, step=1):
    for _ in range(seconds // step):
        grillo.rest(seconds=step)


@pytest.mark.parametrize("bad_chats", [1, 3])
def test_a_prompt_that_always_gets_a_500_backs_off_alone(grillo, bad_chats):
    grillo.model.script = poisoned
    for number in range(bad_chats):
        fail_turn(grillo, f"local/bad{number}", "Is this poison?")
    grillo.settle()
    live(grillo, 120, step=2)
    assert len(grillo.model.calls) <= 10 * bad_chats
    assert any("keep failing" in problem or "model's last call" in problem for problem in problems(grillo))
    grillo.line("local/quiet", hours=3)
    grillo.diary()
    grillo.run("observe")
    fail_turn(grillo, "local/good")
    task = grillo.start("compact_now")
    wait_for(lambda: grillo.statuses("days"))
    grillo.settle()
    live(grillo, 14, step=2)
    grillo.sweep()
    assert (len(grillo.said("local/quiet")), len(grillo.said("local/good"))) == (1, 1)
    assert grillo.result(task).items() >= {"persisted": 1, "error": None}.items()


def test_in_an_outage_each_waiting_reply_gets_its_turn_as_the_probe(grillo):
    grillo.model.script = lambda call: Response(503)
    questions = [f"When does ferry {number} leave?" for number in range(3)]
    for number, question in enumerate(questions):
        fail_turn(grillo, f"local/{number}", question)
    grillo.settle()
    grillo.model.calls.clear()
    live(grillo, 600, step=100)
    assert {call.user for call in grillo.model.calls[:6]} == set(questions)


def problems(grillo):
    return grillo.json("status")["problems"]


@pytest.mark.parametrize("refusal", [Response(400, {"error": {"code": "context_length_exceeded"}}), Response(500)])
def test_a_day_that_the_model_will_not_take_fails_alone(grillo, refusal):
    grillo.diary(f"Poison. {LONG_DAY}", days=9)
    for days in range(3, 8):
        grillo.diary(days=days)
    grillo.model.script = lambda call: refusal if "Poison" in call.prompt else answer(call)
    assert grillo.run("compact_now").items() >= {"considered": 6, "persisted": 5, "error": None}.items()


def test_outreach_takes_the_slots_that_owed_replies_leave_idle(grillo):
    grillo.set(cortex_concurrency=4, outreach_max_per_run=0)
    release = threading.Event()
    grillo.model.script = lambda call: ("ferry" not in call.prompt or release.wait(30)) and answer(call)
    fail_turn(grillo, "local/asking")
    wait_for(lambda: grillo.model.calls)
    for number in range(10):
        grillo.line(f"local/quiet{number}", hours=3)
    grillo.start("observe")
    wait_for(lambda: len(grillo.said()) >= 10)
    assert (grillo.statuses("replies"), grillo.said("local/asking")) == (["pending"], [])
    release.set()
    wait_for(lambda: grillo.said("local/asking"))


def test_a_platform_that_hangs_holds_only_its_own_messages(grillo):
    hang = TakeAndHang()
    with Webhook() as webhook:
        grillo.set(**webhook.environment)
        webhook.script = lambda message: hang
        for number in range(100):
            messages.send(NewMessage(interface_path=f"webhook/{number}", text="Hello."))
        assert hang.taken.wait(20)
        fail_turn(grillo, "telegram_bot/700")
        wait_for(lambda: grillo.telegram.messages, timeout=15)
        assert "sent" not in grillo.column("SELECT status FROM grillo.outbox WHERE chat ^@ 'webhook'")
        hang.event.set()


def test_under_a_nightly_quota_the_longest_wait_goes_first(grillo):
    chats = [f"local/{number:02}" for number in range(30)]
    grillo.set(cortex_concurrency=1, compact_check=False)
    for _ in range(3):
        for chat in chats:
            grillo.diary(chat=chat)
        calls = itertools.count()
        spent = Response(429, headers={"Retry-After": "7200"})
        grillo.model.script = lambda call, calls=calls, spent=spent: answer(call) if next(calls) < 15 else spent
        assert grillo.run("compact_nightly")["persisted"] == 15
        grillo.pass_time(days=1)
    assert sorted(set(grillo.column("SELECT scope FROM memories"))) == chats


def test_a_day_that_is_always_refused_waits_longer_each_time_and_is_then_set_aside(grillo):
    grillo.diary()
    grillo.model.script = lambda call: "no JSON here"
    nights = [night for night in range(25) if grillo.run("compact_nightly")["considered"]]
    assert (nights, len(grillo.model.calls), grillo.run("compact_now")["considered"]) == ([0, 1, 3, 7, 15], 5, 0)
    (problem,) = problems(grillo)
    grillo.model.reset()
    assert grillo.json(*problem.split("`")[1].split()[1:])["persisted"] == 1
    assert problems(grillo) == []


def test_another_model_gives_a_day_that_was_set_aside_a_fresh_start(grillo):
    grillo.diary()
    grillo.model.script = lambda call: "no JSON here" if call.body["model"] == "scripted" else answer(call)
    assert [grillo.run("compact_now")["considered"] for _ in range(6)] == [1] * 5 + [0]
    grillo.set(cortex="larger")
    assert grillo.run("compact_nightly")["persisted"] == 1


def test_a_long_day_keeps_its_finished_parts_through_rate_limits(grillo):
    grillo.diary("\n---\n".join(f"Note {number}. {LONG_DAY}" for number in range(130)))
    calls = itertools.count(1)
    grillo.model.script = lambda call: Response(429) if next(calls) % 8 == 0 else answer(call)
    summary = grillo.result(grillo.start("compact_now"))
    answered = [call.prompt for number, call in enumerate(grillo.model.calls, 1) if number % 8]
    assert summary["persisted"] == 1 and len(answered) == len(set(answered)) >= 10
    assert grillo.sql("SELECT * FROM grillo.unfinished_days") == []


def test_owed_work_runs_to_rest_in_this_process_with_no_redis(grillo, monkeypatch):
    grillo.line("local/a", minutes=1)
    grillo.insert(
        "grillo.replies", chat="local/a", failure_id=grillo.failure("local/a"), failed_at=grillo.value("SELECT now()")
    )

    with monkeypatch.context() as patch, locks.alone():
        patch.setattr(locks, "client", lambda: pytest.fail("Redis was asked"))
        assert run_to_rest() == 2
    assert grillo.statuses("replies") == ["recovered"]
