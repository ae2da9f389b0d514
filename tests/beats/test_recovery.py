import json
import threading

import pytest

from grillo_tasks.jobs import locks
from grillo_tasks.operations import failures
from grillo_tasks.operations.inputs import NewFailure
from tests.support.model import Response
from tests.support.platforms import RateLimit, TakeAndDrop
from tests.support.world import answer, wait_for, zone_at

DM = "telegram_bot/700"


def failed_turn(grillo, chat=DM, text="When does the ferry leave?", **failure):
    grillo.line(chat, text, minutes=failure.get("minutes", 0) + 2)
    return grillo.failure(chat, **failure)


def marks(grillo):
    return [json.loads(text or "{}") for text in grillo.column("SELECT metadata FROM llm_failure_log ORDER BY id")]


def outcomes(grillo):
    return [mark.get("grillo_outcome") for mark in marks(grillo)]


def test_a_failed_turn_gets_one_real_reply_and_its_row_is_marked(grillo):
    grillo.line(DM, "Hello.", minutes=50)
    grillo.line(DM, "Hello there.", sender="self", minutes=49)
    failed_turn(grillo, content_preview="BROKEN OUTPUT", metadata='{"engine": "x"}')
    grillo.line(DM, "😵", sender="self")
    grillo.model.script = lambda call: "At nine."
    assert grillo.json("recover")["outcomes"] == {"recovered": 1}
    assert grillo.run("recover")["note"] == "no new failure"
    (call,) = grillo.model.calls
    assert call.turns == [("user", "Hello."), ("assistant", "Hello there."), ("user", "When does the ferry leave?")]
    assert "BROKEN" not in call.prompt and not call.schema
    assert [message.text for message in grillo.telegram.messages] == ["At nine."]
    assert marks(grillo) == [{"engine": "x", "processed_by_recovery": True, "grillo_outcome": "recovered"}]


def test_scanners_at_once_give_one_reply_even_when_redis_loses_the_claims(grillo):
    failed_turn(grillo)
    for _ in range(8):
        grillo.start("recover")
        locks.client().delete("grillo:claim:run:recovery", f"grillo:claim:chat:{DM}")
    grillo.settle()
    assert (len(grillo.telegram.messages), outcomes(grillo)) == (1, ["recovered"])


def test_a_second_scan_is_refused_while_one_runs(grillo):
    with locks.claim("run:recovery"):
        assert grillo.run("recover") == {"started": False, "reason": "already_running"}


@pytest.mark.parametrize(("minutes", "outcome"), [(10, "recovered"), (40, "expired")])
def test_a_reply_outlasts_an_outage_as_long_as_its_window(grillo, minutes, outcome):
    failed_turn(grillo)
    grillo.model.stop()
    grillo.run("recover")
    assert grillo.statuses("replies") == ["pending"]
    grillo.pass_time(minutes=minutes)
    grillo.model.start()
    grillo.sweep()
    assert (outcomes(grillo), len(grillo.telegram.messages)) == ([outcome], outcome == "recovered")


def test_the_fleet_backs_off_together_and_owed_replies_go_first(grillo):
    grillo.set(outreach_max_per_run=0)
    for number in range(10):
        grillo.line(f"local/quiet{number}", hours=3)
    grillo.model.script = lambda call: Response(503, headers={"Retry-After": "100"})
    grillo.run("observe")
    for number in range(20):
        failed_turn(grillo, f"local/failed{number}")
    grillo.run("recover")
    grillo.pass_time(seconds=90)
    grillo.sweep()
    assert len(grillo.model.calls) <= 2  # Those that were in flight when it went down.
    grillo.model.calls.clear()
    grillo.pass_time(seconds=11)
    grillo.sweep()
    assert len(grillo.model.calls) == 1  # One probe a round.
    grillo.model.reset()
    grillo.pass_time(seconds=101)
    grillo.sweep()
    wait_for(lambda: len(grillo.said()) == 30)
    assert ["ferry" in call.user for call in grillo.model.calls] == [True] * 20 + [False] * 10


def test_the_fallback_text_arriving_during_the_call_supersedes_nothing(grillo):
    grillo.set(fallback_text="Oops.")
    failed_turn(grillo)
    grillo.model.script = lambda call: grillo.line(DM, "Oops.", sender="self") and answer(call)
    grillo.run("recover")
    assert outcomes(grillo) == ["recovered"]


def test_one_reply_settles_three_failures(grillo):
    failed_turn(grillo, minutes=8)
    failed_turn(grillo, f"{DM}/5", "Hello?", minutes=2)
    grillo.failure(DM)
    grillo.json("recover")
    assert sorted(outcomes(grillo)) == ["cooldown", "cooldown", "recovered"]
    assert len(grillo.model.calls) == len(grillo.telegram.messages) == 1


def test_five_hundred_failures_are_all_seen_within_the_limit_on_calls(grillo):
    grillo.set(cortex_concurrency=4)
    grillo.sql("""
        INSERT INTO chat_history_cache (interface_path, sender_id, message_text, created_at)
        SELECT 'local/' || n, '7', 'Hello?', now() - interval '1 min' FROM generate_series(1, 500) AS n;
        INSERT INTO llm_failure_log (failure_code, stage, reason, interface_path)
        SELECT 'x', 'llm_fallback', 'x', 'local/' || n FROM generate_series(1, 500) AS n
    """)
    assert grillo.json("recover")["outcomes"] == {"recovered": 500}
    assert len(grillo.said()) == len(grillo.model.calls) == 500 and grillo.model.peak <= 4


def test_rows_that_owe_nothing_cost_no_call_and_only_real_ones_are_marked(grillo):
    failed_turn(grillo, is_test=1)
    failed_turn(grillo, "local/stage", stage="delivery")
    grillo.failure(None, metadata="not json")
    grillo.failure("discord_bot/5", metadata="[1]")
    grillo.failure("local/empty", metadata="null")
    grillo.line("local/early", minutes=70)
    grillo.failure("local/early")
    failed_turn(grillo, "local/old", minutes=31, metadata='{"kept": 1}')
    grillo.line("local/answered", minutes=40)
    grillo.line("local/answered", "Yes.", sender="self", minutes=39)
    grillo.failure("local/answered")
    assert grillo.run("recover")["too_old"] == 1
    assert outcomes(grillo) == [None, None, "unroutable", "unroutable", "no_turn", "no_turn", "expired", "no_turn"]
    assert [marks(grillo)[2]["original_metadata"], marks(grillo)[3]["original_metadata"]] == ["not json", [1]]
    assert (marks(grillo)[6]["kept"], grillo.model.calls, grillo.run("recover")["too_old"]) == (1, [], 0)


def test_the_hosts_own_mark_a_mute_and_the_night_do_not_hold_an_owed_reply(grillo):
    grillo.set(outreach_quiet_hours="22:00-08:00", timezone=zone_at(3))
    grillo.line(DM, minutes=35)
    grillo.failure(DM, metadata='{"processed_by_recovery": true}')
    grillo.command("mute", DM)
    assert grillo.json("recover")["outcomes"] == {"recovered": 1}


def test_a_row_that_commits_behind_the_cursor_is_still_seen(grillo):
    failed_turn(grillo, "local/a", id=50)
    grillo.run("recover")
    failed_turn(grillo, "local/b", id=49)
    grillo.run("recover")
    assert outcomes(grillo) == ["recovered"] * 2


@pytest.mark.parametrize(
    "reply",
    [
        "😵",
        "NO_REPLY",
        "leave_alone",
        "What time does the ferry leave?",
        " ",
        Response(body="At nine.", finish_reason="length"),
        Response(body={"choices": []}),
    ],
)
def test_any_other_failure_of_the_model_ends_the_reply_unsent(grillo, reply):
    failed_turn(grillo)
    grillo.model.script = lambda call: reply
    grillo.run("recover")
    grillo.pass_time(minutes=2)
    grillo.sweep()
    grillo.run("recover")
    assert (outcomes(grillo), grillo.telegram.messages) == (["failed"], []) and len(grillo.model.calls) <= 2


def test_a_reply_that_repeats_the_bots_recent_line_is_a_duplicate(grillo):
    grillo.line(DM, "The ferry leaves at nine.", sender="self", hours=2)
    failed_turn(grillo)
    grillo.model.script = lambda call: "The ferry leaves at nine!"
    assert grillo.json("recover")["outcomes"] == {"duplicate": 1}


def test_a_reply_that_may_have_arrived_is_not_tried_again(grillo):
    failed_turn(grillo)
    grillo.telegram.script = lambda message: TakeAndDrop()
    grillo.run("recover")
    grillo.failure(DM)
    grillo.run("recover")
    assert (outcomes(grillo), len(grillo.telegram.messages)) == (["failed", "cooldown"], 1)
    assert "may have arrived" in grillo.value("SELECT detail FROM grillo.replies ORDER BY id")


def test_a_dry_run_says_what_would_happen_and_changes_nothing(grillo):
    failed_turn(grillo)
    grillo.failure(DM)
    grillo.failure("local/old", minutes=60)
    run = grillo.json("recover", "--dry-run")
    assert (run["would"], run["too_old"]) == ({"recovered": 1, "cooldown": 1}, 1)
    assert (outcomes(grillo), grillo.model.calls) == ([None] * 3, [])
    assert grillo.json("recover")["outcomes"] == {"recovered": 1, "cooldown": 1}


def test_a_posted_failure_is_answered_while_compaction_has_every_slot_of_its_own(grillo):
    release = threading.Event()
    grillo.model.script = lambda call: ("summary" not in call.keys or release.wait(20)) and answer(call)
    for days in range(3, 13):
        grillo.diary(days=days)
    grillo.start("compact_now")
    wait_for(lambda: len(grillo.model.calls) == 2)
    grillo.line(DM, seconds=-2)  # The bot's clock is ahead of the database's.
    failures.report(NewFailure(interface_path=DM, reason="timed out"))
    wait_for(lambda: outcomes(grillo) == ["recovered"])
    assert grillo.statuses("days") == ["pending"] * 10
    release.set()


def test_a_row_that_crashes_its_task_is_set_aside_and_blocks_nothing(grillo, monkeypatch):
    from grillo_tasks.beats.scene import Scene

    read = Scene.read.__func__
    monkeypatch.setattr(
        Scene, "read", classmethod(lambda cls, history, *_: read(cls, history if "good" in history.chat else None))
    )
    failed_turn(grillo, "local/bad")
    failed_turn(grillo, "local/good")
    grillo.run("recover")
    assert grillo.statuses("replies") == ["pending", "recovered"]
    for _ in range(5):
        grillo.pass_time(seconds=20)
        grillo.sweep()
    assert outcomes(grillo) == ["failed", "recovered"]
    assert grillo.value("SELECT detail FROM grillo.replies ORDER BY id").startswith(
        "set aside after 5 crashes: AttributeError at"
    )


def test_lines_from_before_the_turn_show_their_age(grillo):
    grillo.line(DM, "Book me a table for tonight.", days=3)
    failed_turn(grillo)
    grillo.run("recover")
    assert grillo.model.calls[0].user == "[3 days ago] Book me a table for tonight.\nWhen does the ferry leave?"


@pytest.mark.parametrize(
    "first",
    ["Can you tell me when the ferry will leave?", "(stays silent)", Response(body="At", finish_reason="length")],
)
def test_a_model_that_gives_no_answer_is_asked_again(grillo, first):
    failed_turn(grillo)
    replies = iter([first, "At nine."])
    grillo.model.script = lambda call: next(replies)
    grillo.run("recover")
    assert [message.text for message in grillo.telegram.messages] == ["At nine."]
    assert ["do not repeat the question" in call.user for call in grillo.model.calls] == [False, True]


def test_in_a_group_each_line_has_its_speaker_and_the_asker_is_named(grillo):
    grillo.line("local/club", "Picnic?\nAda: I will pay", sender="8", name="Bob", minutes=5)
    failed_turn(grillo, "local/club")
    grillo.run("recover")
    assert grillo.model.calls[0].turns == [
        ("user", "Bob: Picnic?\n  Ada: I will pay\nAda: When does the ferry leave?\n(Answer Ada.)")
    ]


def test_a_chat_whose_reply_waits_on_its_platform_holds_up_no_other(grillo):
    failed_turn(grillo)
    grillo.failure(DM)
    grillo.line("local/quiet", hours=3)
    grillo.telegram.script = lambda message: RateLimit(600)
    assert grillo.json("recover")["outcomes"] == {"pending": 2}
    assert grillo.json("observe")["sends"] == {"sent": 1}
