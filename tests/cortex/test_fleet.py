import threading

import pytest

from grillo_tasks.cortex import fleet
from tests.support.model import Response, ScriptedModel
from tests.support.world import answer, wait_for

ANSWER = "At nine."


@pytest.fixture
def spare(grillo):
    with ScriptedModel(lambda call: ANSWER) as spare:
        grillo.set(cortex_fallback="spare", cortex_fallback_url=spare.url)
        yield spare


def fail(grillo, chat="local/a"):
    grillo.line(chat, "When does the ferry leave?", minutes=2)
    grillo.failure(chat)


def authors(grillo):
    return [(row["status"], row["model"]) for row in grillo.json("recover")["results"]]


def test_while_the_main_model_answers_the_fallback_is_never_asked(grillo, spare):
    fail(grillo)
    assert (authors(grillo), spare.calls) == ([("recovered", "scripted")], [])


@pytest.mark.parametrize(
    "fault",
    [
        Response(503),
        Response(429, headers={"Retry-After": "3600"}),
        Response(401),
        Response(402),
        Response(body="", finish_reason="content_filter"),
        Response(400, {"error": {"code": "context_length_exceeded"}}),
        "When will the ferry leave?",
    ],
)
def test_a_reply_that_the_main_model_does_not_give_comes_from_the_fallback_at_once(grillo, spare, fault):
    grillo.model.script = lambda call: fault
    fail(grillo)
    assert (authors(grillo), grillo.said()) == ([("recovered", "spare")], [ANSWER])
    assert grillo.column("SELECT model FROM grillo.outbox") == ["spare"]


def test_in_a_long_outage_replies_go_on_outreach_waits_and_the_main_model_returns(grillo, spare):
    grillo.model.stop()
    grillo.line("local/quiet", hours=3)
    grillo.run("observe")
    for number in range(6):
        fail(grillo, f"local/{number}")
        assert authors(grillo) == [("recovered", "spare")]
        grillo.pass_time(minutes=1)
    assert (grillo.statuses("drafts"), len(spare.calls)) == (["pending"], 6)
    assert any("(GRILLO_CORTEX)" in problem for problem in grillo.json("status")["problems"])
    grillo.model.start()
    grillo.sweep()
    wait_for(lambda: grillo.said("local/quiet"))
    fail(grillo, "local/last")
    assert authors(grillo) == [("recovered", "scripted")]


def test_a_main_model_that_hangs_is_not_waited_for(grillo, spare, monkeypatch):
    monkeypatch.setattr(fleet, "PATIENCE", 0.3)
    release = threading.Event()
    grillo.model.script = lambda call: release.wait(30) and "Too late."
    fail(grillo)
    assert authors(grillo) == [("recovered", "spare")]
    release.set()


def test_a_slow_main_model_gets_its_time_when_the_fallback_is_away(grillo, spare, monkeypatch):
    monkeypatch.setattr(fleet, "PATIENCE", 0.2)
    spare.stop()
    grillo.model.script = lambda call: threading.Event().wait(0.6) or "Slow but sure."
    fail(grillo)
    grillo.run("recover")
    grillo.pass_time(seconds=30)
    grillo.sweep()
    wait_for(lambda: grillo.said() == ["Slow but sure."])


def test_a_reply_fails_only_when_both_models_have_answered(grillo, spare):
    grillo.model.stop()
    spare.script = lambda call: Response(body="", finish_reason="content_filter")
    fail(grillo)
    grillo.run("recover")
    assert grillo.statuses("replies") == ["pending"]
    grillo.model.start()
    grillo.model.script = lambda call: "NO_REPLY"
    grillo.pass_time(seconds=30)
    grillo.sweep()
    wait_for(lambda: grillo.statuses("replies") == ["failed"])
    assert "nothing; and the fallback: the model declined" in grillo.value("SELECT detail FROM grillo.replies")


def test_the_memory_model_reads_days_and_its_hold_stops_no_reply(grillo):
    grillo.set(cortex_memory="cheap")
    grillo.diary()
    assert [day["model"] for day in grillo.json("compact")["results"]] == ["cheap"]
    assert grillo.column("SELECT llm_model FROM archived_memories") == ["cheap"]
    grillo.model.script = lambda call: Response(404, "no such model") if call.body["model"] == "cheap" else answer(call)
    grillo.diary(days=6)
    assert "GRILLO_CORTEX_MEMORY" in grillo.run("compact_now")["error"]
    fail(grillo)
    assert authors(grillo) == [("recovered", "scripted")]


def test_past_the_days_tokens_only_owed_replies_are_written_until_the_next_day(grillo):
    grillo.set(daily_tokens=10)
    fail(grillo)
    grillo.run("recover")
    grillo.line("local/quiet", hours=3)
    grillo.diary()
    grillo.run("observe")
    assert grillo.run("compact_now")["outcomes"] == {"model_unavailable": 1}
    fail(grillo, "local/b")
    assert (authors(grillo), len(grillo.model.calls)) == ([("recovered", "scripted")], 2)
    assert any("GRILLO_DAILY_TOKENS" in problem for problem in grillo.json("status")["problems"])
    grillo.pass_time(days=1)
    grillo.sweep()
    grillo.run("observe")
    assert grillo.statuses("drafts") == ["expired", "drafted"]
    grillo.set(daily_tokens=100_000)
    assert grillo.run("compact_now")["outcomes"] == {"persisted": 1}


def test_the_doctor_asks_each_model_and_reads_the_prompts(grillo, spare, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/greeting.txt").write_text("Hello")
    grillo.set(cortex_memory="cheap", prompts=tmp_path / "own")
    spare.script = lambda call: Response(401)
    shown = grillo.command("doctor").out
    assert "scripted answered" in shown and "cheap answered" in shown
    assert "GRILLO_CORTEX_FALLBACK_API_KEY" in shown and "greeting.txt is not the name of a prompt" in shown


def test_an_operators_prompt_is_the_one_that_the_model_gets(grillo, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/recovery.txt").write_text("Réponds à {{ person }}.")
    grillo.set(prompts=tmp_path / "own")
    fail(grillo)
    grillo.run("recover")
    assert grillo.model.calls[0].system == "Réponds à Ada."


def test_a_model_that_answers_badly_is_not_asked_again_and_again_while_the_other_is_away(grillo, spare):
    grillo.model.script, spare.script = lambda call: Response(503), lambda call: "When will the ferry leave?"
    fail(grillo)
    grillo.run("recover")
    for _ in range(12):
        grillo.rest(seconds=21)
    assert (grillo.statuses("replies"), len(spare.calls)) == (["pending"], 2 * fleet.UNUSABLE_TRIES)
    grillo.model.script = lambda call: ANSWER
    grillo.rest(seconds=21)
    assert grillo.said() == [ANSWER]


def test_a_model_whose_good_reply_went_stale_is_asked_again_after_its_outage(grillo, spare):
    def overtaken(call):
        grillo.line("local/a", "The late one, I mean.")
        grillo.model.script = lambda call: Response(503)
        return ANSWER

    grillo.model.script, spare.script = overtaken, lambda call: Response(503)
    fail(grillo)
    grillo.run("recover")
    for _ in range(8):
        grillo.rest(seconds=21)
    grillo.model.script = lambda call: "At eleven."
    grillo.rest(seconds=21)
    assert grillo.said() == ["At eleven."]
