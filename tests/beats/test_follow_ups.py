"""A plan gets one message, after its day."""

from datetime import datetime

import pytest

from grillo_tasks.delivery import outbox
from grillo_tasks.embedded import sample
from grillo_tasks.jobs.prune import prune
from grillo_tasks.operations import messages
from grillo_tasks.operations.edits import delete_line
from grillo_tasks.store import clock
from grillo_tasks.store.db import transaction
from tests.support.notes import DM, EXAM, EXAM_LINE, MONDAY, note
from tests.support.platforms import BadRequest

pytest_plugins = ["tests.support.notes"]


@pytest.fixture
def exam(grillo, reader):
    """Ada has told of her exam on Friday the 12th, and the observer has read it."""
    line_id = reader.says(EXAM_LINE)
    grillo.run("observe")
    assert reader.current() == [("plan", EXAM["text"])]
    return line_id


def test_a_plan_200_lines_back_gets_one_follow_up_after_its_day_with_the_plan_in_its_prompt(grillo, reader):
    reader.says(EXAM_LINE, minutes=300)
    for number in range(100):
        reader.says(f"Small talk number {number}.", minutes=200 - number)
    for day in range(8, 21):
        reader.run_at(day, 13)
    assert reader.follow_ups() == [13]
    (asking,) = [call for call in reader.writings if "ask how it went" in call.system]
    assert f"{EXAM['text']} (planned for Friday 2035-01-12)" in asking.system
    assert (len(reader.readings), reader.current()) == (1, [])


def test_outreach_that_goes_unanswered_leaves_its_last_turn_to_the_follow_up(grillo, reader, exam):
    for day, hour in (9, 0), (10, 1), (12, 2):
        reader.run_at(day, hour)
    why = grillo.json("why", DM)
    assert (len(grillo.telegram.messages), why["verdict"]) == (2, "awaiting_follow_up")
    assert datetime.fromisoformat(why["next_at"]) == MONDAY.replace(day=13, hour=0)
    reader.run_at(13, 9)
    assert reader.follow_ups() == [13]


def test_a_plans_day_ends_in_the_chats_own_zone(grillo, reader, exam):
    grillo.change_chat(DM, timezone="America/Los_Angeles")
    reader.run_at(13, 7)
    assert grillo.telegram.messages == []
    reader.run_at(13, 8)
    assert reader.follow_ups() == [13]


def test_with_no_zone_a_person_to_the_west_is_not_asked_on_the_evening_of_their_plan(grillo, reader):
    grillo.set(outreach_usual_hours=True)
    reader.says(EXAM_LINE, hours=9)  # 03:00 in UTC is 19:00 in Los Angeles.
    for day in 8, 13, 14:
        reader.run_at(day, 12 if day == 8 else 3)
    assert reader.follow_ups() == [14]


@pytest.mark.parametrize(
    ("line", "kind", "date", "days"),
    [
        ("The exam was moved to Monday", "plan", "2035-01-15", [16]),
        ("The exam is cancelled", "fact", "", []),
        ("It went really well", "fact", "", []),
    ],
)
def test_a_plan_that_is_moved_cancelled_or_told_of_takes_its_follow_up_along(
    grillo, reader, exam, line, kind, date, days
):
    reader.known.append(note(kind, f"Ada: {line}.", line, date, replaces=EXAM["text"]))
    clock.move_to(MONDAY.replace(day=12, hour=20))
    grillo.line(DM, line)
    for day in range(13, 18):
        reader.run_at(day, 9)  # The first run takes the chat for its follow-up, and only then reads the line.
    assert reader.follow_ups() == days
    assert (EXAM["text"] in reader.readings[1].user, grillo.statuses("drafts")[0]) == (True, "cancelled")


def test_follow_ups_go_first_and_outside_the_cap(grillo, reader):
    grillo.set(outreach_max_per_run=1)
    for number in range(3):
        reader.says(EXAM_LINE, f"local/exam{number}")
    grillo.run("observe")
    clock.move_to(MONDAY.replace(day=13))
    for number in range(2):
        grillo.line(f"local/other{number}", hours=1)
    run = grillo.run("observe")
    assert (run["drafts"], run["follow_ups"], reader.follow_ups()) == (4, 3, [13] * 3)
    assert grillo.column("SELECT follow_up FROM grillo.drafts ORDER BY id") == [True, True, True, False]


def test_plans_that_are_over_when_they_are_first_read_are_asked_about_in_that_run(grillo, reader):
    for number in range(3):
        reader.says(EXAM_LINE, f"local/{number}")
    reader.run_at(13, 9)
    assert reader.follow_ups() == [13] * 3


def test_two_plans_of_one_day_share_a_message(grillo, reader):
    reader.known.append(note("plan", "Ada sees the dentist.", "the dentist", EXAM["date"]))
    reader.says(f"{EXAM_LINE}, and then the dentist")
    for day in 8, 13, 15, 18:
        reader.run_at(day, 13)
    assert reader.follow_ups() == [13]
    assert all(text in reader.writings[0].system for text in ("statistics exam", "sees the dentist"))


@pytest.mark.parametrize("limit", [3, 4])
def test_a_plan_beyond_the_activity_window_is_asked_about_and_nothing_else_is_sent(grillo, reader, limit):
    grillo.set(outreach_max_unanswered=limit)
    reader.known = [note("plan", "Ada runs a marathon.", "marathon", "2035-03-20")]
    reader.says("My marathon is on 20 March")
    for day in 9, 11, 14:
        reader.run_at(day, 9)
    grillo.set(outreach_max_unanswered=3)
    grillo.pass_time(days=50)
    prune()  # The unanswered messages must outlast their month.
    assert grillo.verdict(DM) == "inactive"
    for _ in range(4):
        grillo.pass_time(days=6)
        grillo.run("observe")
    assert (len(grillo.telegram.messages), reader.follow_ups()) == (3, [23] if limit == 3 else [])


@pytest.mark.parametrize("hold", ["mute", "stop", "wish", "wait"])
def test_every_opt_out_holds_a_follow_up(grillo, reader, exam, hold):
    reader.known.append(note("wait", "Ada is away.", "back on the 30th", "2035-01-30"))
    if hold == "mute":
        grillo.command("mute", DM)
    else:
        grillo.line(DM, {"stop": "/stop", "wish": "Stop messaging me", "wait": "I am back on the 30th"}[hold])
    for day in 13, 14:
        reader.run_at(day, 9)
    assert (reader.writings, grillo.telegram.messages) == ([], [])


def test_a_follow_up_that_repeats_the_bot_is_not_sent_and_is_then_tried_once_a_day(grillo, reader, exam):
    grillo.line(DM, "How did the exam go?", sender="self")
    grillo.model.script = lambda call: "How did the exam go?"
    for hour in range(6):
        reader.run_at(13, hour)
    assert (grillo.statuses("outbox"), grillo.telegram.messages) == (["duplicate"] * 3, [])
    grillo.model.script = reader
    assert grillo.verdict(DM) == "awaiting_follow_up"
    reader.run_at(14, 6)
    assert reader.follow_ups() == [14]


@pytest.mark.parametrize("fault", ["nothing written", "refused", "stale"])
def test_a_follow_up_that_was_not_sent_comes_at_a_later_run(grillo, reader, exam, fault):
    script = grillo.telegram.script
    if fault == "refused":
        grillo.telegram.script = lambda message: BadRequest()
    else:
        grillo.model.script = lambda call: (fault == "stale" and grillo.line(DM, "Hello") and reader(call)) or ""
    reader.run_at(13, 9)
    assert reader.follow_ups() == []
    grillo.model.script, grillo.telegram.script = reader, script
    reader.run_at(13, 10)
    assert reader.follow_ups() == [13]


def test_a_plan_that_is_long_over_is_dropped(grillo, reader, exam):
    reader.run_at(20, 9)
    assert (reader.follow_ups(), reader.current(), len(grillo.telegram.messages)) == ([], [], 1)


def test_a_follow_up_that_the_operator_rejects_is_not_proposed_again(grillo, reader, exam):
    grillo.set(observer_propose_only=True)
    reader.run_at(13, 9)
    assert grillo.command("reject", grillo.value("SELECT id FROM grillo.outbox")).code == 0
    assert (reader.run_at(13, 10)["follow_ups"], reader.current()) == (0, [])


def test_with_notes_off_a_plan_that_was_read_earlier_is_left(grillo, reader, exam):
    grillo.set(observer_notes=False)
    assert reader.run_at(13, 9)["follow_ups"] == 0


def test_status_counts_replies_opt_outs_and_tokens_for_each_kind_of_outreach(grillo, reader, exam):
    clock.move_to(MONDAY.replace(day=13))
    for name in "silent", "stops", "late":
        grillo.line(f"local/{name}", hours=1)
    grillo.set(outreach_max_per_run=0)
    grillo.run("observe")
    grillo.set(observer_enabled=False)
    grillo.pass_time(minutes=10)
    grillo.line(DM, "I passed!"), grillo.line("local/stops", "/stop")
    grillo.pass_time(hours=25)
    grillo.line("local/late", "Sorry, I was busy.")
    grillo.sweep()
    figures = grillo.json("status")["outreach"]
    counted = {
        kind: [row[key] for key in ("sent", "replied", "reply_rate", "opt_outs")] for kind, row in figures.items()
    }
    assert counted == {"follow_up": [1, 1, 1, 0], "other": [3, 0, 0, 1]}
    assert 600 <= figures["follow_up"]["median_reply_seconds"] < 660
    spent = grillo.value("SELECT sum(prompt_tokens + completion_tokens) FROM grillo.drafts")
    assert 0 < figures["follow_up"]["tokens"] == spent - figures["other"]["tokens"]
    assert "Follow-ups in 30 days: 1 sent, 1 answered within a day (100%)" in grillo.command("status").out

    grillo.pass_time(days=1)
    grillo.run("housekeep")
    grillo.sql("DELETE FROM chat_history_cache")
    assert grillo.json("status")["outreach"] == figures


def test_the_sample_shows_a_follow_up_and_each_hold_that_a_note_brings(grillo, reader):
    grillo.set(outreach_usual_hours=True, outreach_quiet_hours="22:00-08:00")
    sample.prepare()
    run = grillo.json("observe")
    verdicts = {chat["chat"]: chat["verdict"] for chat in run["chats"]}
    assert [verdicts[f"local/{name}"] for name in ("hiking", "driving")] == ["asked_to_wait", "awaiting_follow_up"]
    assert [(row["chat"], row["status"]) for row in run["results"]] == [
        ("local/interview", "sent"),
        ("local/garden", "sent"),
    ]
    assert (len(reader.follow_ups()), reader.readings) == (1, [])


@pytest.mark.parametrize("sent_again", [False, True])
def test_a_follow_up_that_the_operator_cancels_is_not_written_again(grillo, reader, exam, sent_again):
    grillo.set(observer_propose_only=True)
    reader.run_at(13, 9)
    message_id = grillo.value("SELECT id FROM grillo.outbox")
    with transaction() as db:
        assert outbox.cancel(db, message_id)
    if sent_again:
        messages.send_again(message_id)
        grillo.rest()
    assert (reader.run_at(16, 9)["follow_ups"], len(grillo.telegram.messages)) == (0, sent_again)


def test_a_refused_follow_up_that_the_operator_sends_again_is_the_only_one(grillo, reader, exam):
    script, grillo.telegram.script = grillo.telegram.script, lambda message: BadRequest()
    reader.run_at(13, 9)
    grillo.telegram.script = script
    messages.send_again(grillo.value("SELECT id FROM grillo.outbox"))
    grillo.rest()
    assert (grillo.statuses("outbox"), reader.run_at(16, 9)["follow_ups"]) == (["rejected", "sent"], 0)


def test_a_plan_that_is_told_in_two_threads_of_a_group_gets_one_follow_up(grillo, reader):
    for chat in "telegram_bot/-100", "telegram_bot/-100/1", "telegram_bot/-200":
        reader.says(EXAM_LINE, chat)
    for day in 8, 13, 15, 17:
        reader.run_at(day, 13)
    assert reader.follow_ups() == [13, 13]


@pytest.mark.parametrize(
    ("plan", "kind", "text", "date", "days"),
    [
        (EXAM["text"], "plan", "Ada's exam was moved.", "2035-01-15", [16]),
        (EXAM["text"], "fact", "Ada's exam is cancelled.", "", []),
        (EXAM["text"], "fact", "Ada has a new dog.", "", [13]),
        ("Ada plans to sit an exam on Friday.", "fact", "Ada plans to buy a bike on Friday.", "", [13]),
        ("Ada hat eine Prüfung.", "fact", "Ada hat die Prüfung bestanden.", "", []),
        ("Ada hat eine Prüfung.", "fact", "Ada hat eine Katze.", "", [13]),
        ("Adaは試験がある。", "fact", "Adaの試験は中止になった。", "", []),
        ("Adaは試験がある。", "fact", "Adaは猫の写真がある。", "", [13]),
    ],
)
def test_news_of_a_plan_in_another_thread_of_the_group_takes_its_follow_up_along(
    grillo, reader, plan, kind, text, date, days
):
    reader.known = [EXAM | {"text": plan}, note(kind, text, "news for Monday", date)]
    reader.says(EXAM_LINE, "telegram_bot/-100")
    reader.run_at(8, 13)
    clock.move_to(MONDAY.replace(day=10))
    reader.says("I have news for Monday", "telegram_bot/-100/1")
    for day in 10, 13, 14, 16, 17:
        reader.run_at(day, 13)
    assert reader.follow_ups() == days
    assert plan not in reader.readings[1].prompt


@pytest.mark.parametrize("taken_back", [False, True])
def test_such_news_holds_when_its_thread_is_read_first_and_until_its_line_is_deleted(grillo, reader, taken_back):
    reader.known.append(note("fact", "Ada's exam is cancelled.", "It is off"))
    news = reader.says("It is off", "telegram_bot/-100/1")
    grillo.run("observe")
    reader.says(EXAM_LINE, "telegram_bot/-100", hours=2)
    grillo.run("observe")
    if taken_back:
        with transaction() as db:
            delete_line(db, "telegram_bot/-100/1", news)
    reader.run_at(13, 13)
    assert reader.follow_ups() == [13] * taken_back
