"""A reply is owed until the bot has really answered, or its window closes."""

import pytest

from grillo_tasks.beats.recovery.apologies import reads_as_one
from tests.support.platforms import RateLimit
from tests.support.world import answer

pytest_plugins = ["tests.support.web"]

DM, GROUP = "telegram_bot/700", "telegram_bot/-100700"
QUESTION, REPLY = "When does the ferry leave?", "At nine, from the north quay."


@pytest.fixture(autouse=True)
def replying(grillo):
    grillo.model.script = lambda call: answer(call) if call.schema else REPLY


def post(api, text, chat=DM, sender="7", **more):
    api.post("/lines", json={"interface_path": chat, "sender_id": sender, "text": text, **more}).raise_for_status()


def fail(api, chat=DM, **more):
    return api.post("/failures", json={"interface_path": chat, "reason": "timed out", **more}).json()["id"]


def status(api, failure):
    return api.get(f"/failures/{failure}").json()["status"]


def failed_a_minute_ago(grillo, chat=DM):
    grillo.line(chat, QUESTION, minutes=2)
    return grillo.failure(chat, minutes=1)


def meanwhile(grillo, during_the_call, happen):
    if not during_the_call:
        return happen()
    script, waiting = grillo.model.script, [happen]
    grillo.model.script = lambda call: [waiting and waiting.pop()(), script(call)][1]


both_times = pytest.mark.parametrize("during_the_call", [False, True])


@both_times
def test_the_hosts_real_answer_supersedes_the_failure(grillo, during_the_call):
    failed_a_minute_ago(grillo)
    meanwhile(grillo, during_the_call, lambda: grillo.line(DM, "Sorry to say, it left at eight.", sender="self"))
    grillo.run("recover")
    assert (grillo.statuses("replies"), grillo.telegram.messages) == (["superseded"], [])
    assert len(grillo.model.calls) == during_the_call


@both_times
@pytest.mark.parametrize("added", [{"text": "hello??"}, {"text": "", "kind": "sticker"}])
def test_more_from_the_asker_gives_the_host_a_moment_and_then_one_reply_to_all(api, grillo, during_the_call, added):
    failure = failed_a_minute_ago(grillo)
    meanwhile(grillo, during_the_call, lambda: post(api, **added))
    grillo.run("recover")
    assert (status(api, failure), grillo.telegram.messages) == ("pending", [])
    grillo.rest(seconds=31)
    assert (status(api, failure), grillo.said()) == ("recovered", [REPLY])
    assert all(text in grillo.model.calls[-1].user for text in (QUESTION, added["text"] or "[sticker]"))


def test_the_host_may_use_that_moment(api, grillo):
    failure = failed_a_minute_ago(grillo)
    post(api, "hello??")
    grillo.run("recover")
    post(api, "It leaves at nine.", sender="self")
    grillo.rest(seconds=31)
    assert (status(api, failure), grillo.model.calls) == ("superseded", [])


@both_times
@pytest.mark.parametrize("happening", ["bystander", "backfill", "reminder"])
def test_what_is_no_answer_cancels_nothing(grillo, during_the_call, happening):
    failed_a_minute_ago(grillo, GROUP)
    happenings = {
        "bystander": lambda: grillo.line(GROUP, "brb", sender="8", name="Ben"),
        "backfill": lambda: [grillo.line(GROUP, "Old news.", sender=who, days=len(who)) for who in ("7", "self")],
        "reminder": lambda: grillo.send(GROUP, "Time for your vitamins.", "scheduled_reminder"),
    }
    meanwhile(grillo, during_the_call, happenings[happening])
    grillo.run("recover")
    (call,) = grillo.model.calls
    assert grillo.statuses("replies") == ["recovered"] and QUESTION in call.turns[-1][1] and "brb" not in call.prompt


@pytest.mark.parametrize("when", ["before", "after", "after the reply"])
@pytest.mark.parametrize(("text", "marked"), [("Sorry, something went wrong", False), ("Zzzt. Back soon", True)])
def test_the_hosts_apology_is_no_answer_and_is_in_no_prompt_or_memory(api, grillo, when, text, marked):
    def apologise():
        post(api, text, sender="self", is_fallback=marked)

    post(api, QUESTION)
    if when != "after the reply":
        meanwhile(grillo, when == "after", apologise)
    failure = fail(api)
    grillo.settle()
    if when == "after the reply":
        apologise()
    assert status(api, failure) == "recovered"
    grillo.pass_time(days=3)
    grillo.run("observe")
    grillo.run("compact_now")
    (memory,) = grillo.column("SELECT content FROM memories")
    assert QUESTION in memory and text not in memory + "".join(call.prompt for call in grillo.model.calls)


def test_a_real_answer_within_seconds_of_the_failure_is_an_answer(api, grillo):
    post(api, QUESTION)
    meanwhile(grillo, True, lambda: post(api, "It leaves at nine.", sender="self"))
    failure = fail(api)
    grillo.settle()
    assert (status(api, failure), grillo.telegram.messages) == ("superseded", [])


@pytest.mark.parametrize(
    "text",
    ["Oops, my brain froze.", "⚠️", "Désolé, une erreur est survenue.", "Что-то пошло не так", "エラーが発生しました"],
)
def test_an_apology_is_known_in_other_words_and_languages(text):
    assert reads_as_one(text)


@both_times
def test_an_answer_to_an_earlier_line_leaves_the_named_line_owed(api, grillo, during_the_call):
    post(api, "hi", id="1")
    post(api, QUESTION, id="2")
    meanwhile(grillo, during_the_call, lambda: post(api, "Hi there!", sender="self"))
    failure = fail(api, line_id="2")
    grillo.settle()
    assert status(api, failure) == "recovered" and QUESTION in grillo.model.calls[0].turns[-1][1]


@pytest.mark.parametrize("named", [{}, {"line_id": "never posted"}])
def test_a_turn_that_the_host_did_not_store_is_no_turn(api, grillo, named):
    grillo.line(DM, QUESTION, minutes=3)
    grillo.line(DM, "At nine.", sender="self", minutes=2)
    failure = fail(api, **named)
    grillo.settle()
    assert (status(api, failure), grillo.model.calls) == ("no_turn", [])


@pytest.mark.parametrize("posted", [True, False])
def test_a_new_failure_soon_after_a_recovered_reply_is_answered_too(api, grillo, posted):
    failed_a_minute_ago(grillo)
    grillo.run("recover")
    grillo.pass_time(minutes=5)
    grillo.model.script = lambda call: "The last one back is at six."
    post(api, "And back?")
    failure = fail(api) if posted else grillo.failure(DM)
    grillo.run("recover")
    grillo.rest(minutes=24)
    assert status(api, failure) == ("recovered" if posted else "pending")
    grillo.rest(minutes=20)
    assert (status(api, failure), len(grillo.telegram.messages)) == ("recovered", 2)


def test_a_failure_is_still_known_by_its_mark_once_its_record_is_pruned(api, grillo):
    failure = failed_a_minute_ago(grillo)
    grillo.run("recover")
    grillo.pass_time(days=40)
    grillo.run("housekeep")
    assert (grillo.statuses("replies"), status(api, failure)) == ([], "recovered")
    assert api.get("/failures/99").status_code == 404


@pytest.mark.parametrize("earlier", ["recovered", "long ago"])
def test_the_hosts_quick_answer_is_not_taken_for_one_to_a_line_that_waits_for_none(api, grillo, earlier):
    if earlier == "recovered":
        failed_a_minute_ago(grillo)
        grillo.run("recover")
    else:
        grillo.line(DM, "Thanks!", days=2)
    grillo.model.script = lambda call: "The last one back is at six."
    post(api, "And back?", id="2")
    meanwhile(grillo, True, lambda: post(api, "At six.", sender="self"))
    failure = fail(api, line_id="2")
    grillo.settle()
    assert status(api, failure) == "superseded"


@pytest.mark.parametrize("text", ["No problem! It leaves at nine.", "I am so sorry to hear that."])
def test_a_polite_answer_is_no_apology_for_a_failure(text):
    assert not reads_as_one(text)
    assert reads_as_one(f"{text} Oh, something went wrong.")


def test_a_dry_run_sees_through_an_apology_and_marks_nothing(grillo):
    failed_a_minute_ago(grillo)
    grillo.line(DM, "Sorry, something went wrong", sender="self", seconds=55)
    assert grillo.run("recover", dry_run=True)["would"] == {"recovered": 1}
    assert grillo.column("SELECT line_id FROM grillo.line_marks") == []


@pytest.mark.parametrize("waiting", ["for the model", "for the platform"])
@pytest.mark.parametrize("edited", [True, False])
def test_a_reply_follows_the_edit_or_deletion_of_its_question(api, grillo, waiting, edited):
    def change():
        if edited:
            return post(api, "When does the bus leave?", id="1")
        api.delete("/lines", params={"interface_path": DM, "id": "1"}).raise_for_status()

    grillo.model.script = lambda call: REPLY if QUESTION in call.prompt else "At ten, from the square."
    post(api, QUESTION, id="1")
    if waiting == "for the model":
        meanwhile(grillo, True, change)
    else:
        grillo.telegram.script = lambda message: RateLimit(60)
    failure = fail(api, line_id="1")
    grillo.settle()
    if waiting == "for the platform":
        change()
        grillo.telegram.script = None
        grillo.sweep()
    grillo.rest(seconds=61)
    expected = ("recovered", ["At ten, from the square."]) if edited else ("no_turn", [])
    assert (status(api, failure), grillo.said()) == expected


@both_times
@pytest.mark.parametrize(
    ("bystander", "host", "outcome"),
    [
        ("Bot, what is 2 + 2?", "Four.", "recovered"),
        ("Tell me a joke", "Here is one, Ben: a fish walks home.", "recovered"),
        ("Anyone here?", "At nine, Ada.", "superseded"),
        ("brb", "At nine.", "superseded"),
        ("Yes, when does it leave?", "At nine.", "superseded"),
        ("Bot, what is 2 + 2?", "Four.|Oh, and at nine.", "superseded"),
    ],
)
def test_the_hosts_reply_to_someone_else_is_no_answer(grillo, during_the_call, bystander, host, outcome):
    def talk():
        grillo.line(GROUP, bystander, sender="8", name="Ben")
        for text in host.split("|"):
            grillo.line(GROUP, text, sender="self")

    failed_a_minute_ago(grillo, GROUP)
    meanwhile(grillo, during_the_call, talk)
    grillo.run("recover")
    assert grillo.statuses("replies") == [outcome]
