"""Opt-outs, and what the threads of a group share."""

import pytest

from tests.support.world import ago, zone_at

DM, GROUP = "telegram_bot/700", "telegram_bot/-100"
NEWS = "Otters hold hands while they sleep."


def observe(grillo):
    grillo.run("observe")
    grillo.settle()
    return len(grillo.telegram.messages)


@pytest.mark.parametrize("hold", ["stop", "muted", "muted_until"])
def test_a_type_that_nobody_declared_respects_opt_outs_and_mutes(grillo, hold):
    grillo.line(DM, "/stop" if hold == "stop" else "Hello.", hours=5)
    if hold != "stop":
        grillo.change_chat(DM, **{hold: hold == "muted" or ago(hours=-1)})
    assert grillo.send(DM, NEWS, "follow_up") == "rejected"
    assert grillo.send(DM, NEWS) == "sent"


def test_a_type_that_nobody_declared_waits_for_the_morning_and_holds_up_no_other(grillo):
    grillo.set(outreach_quiet_hours="22:00-08:00", timezone=zone_at(3))
    grillo.line(DM, hours=9)
    assert [grillo.send(DM, NEWS, "follow_up"), grillo.send(DM, "Your parcel is here.")] == ["pending", "sent"]
    grillo.rest(hours=3.9)
    assert grillo.statuses("outbox") == ["pending", "sent"]
    grillo.rest(hours=1.1)
    assert grillo.statuses("outbox") == ["sent", "sent"]


@pytest.mark.parametrize(
    ("path", "lines", "verdict"),
    [
        (GROUP, ["/stop@music_bot"], "eligible"),
        (GROUP, ["/stop@garden_pal_bot_2"], "eligible"),
        (GROUP, ["/STOP@Garden_Pal_Bot please"], "muted"),
        (GROUP, ["/stop", "/start@quiz_bot"], "muted"),
        (GROUP, ["/stop", "/start@garden_pal_bot"], "eligible"),
        (DM, ["/stop@any_name"], "muted"),
    ],
)
def test_only_a_command_to_this_bot_counts(grillo, path, lines, verdict):
    for number, text in enumerate(lines):
        grillo.line(path, text, hours=9 - number)
    assert grillo.run("observe", dry_run=True)["verdicts"] == {verdict: 1}


def test_without_telegram_s_word_the_bot_s_name_tells_its_commands(grillo):
    grillo.set(persona_name="Mira")
    grillo.line(GROUP, "/stop@music_bot", hours=9)
    assert grillo.verdict(GROUP) == "eligible"
    grillo.line(GROUP, "/stop@MiraChatBot", hours=8)
    assert grillo.verdict(GROUP) == "muted"


@pytest.mark.parametrize(("path", "text"), [(DM, "stop"), (f"{DM}/41", "STOP!"), (DM, " Unsubscribe, please. ")])
def test_a_plain_stop_in_answer_to_an_outreach_is_an_opt_out(grillo, path, text):
    grillo.line(DM, hours=9)
    assert observe(grillo) == 1
    grillo.line(path, text)
    grillo.line(DM, "What is the capital of Peru?", minutes=-1)
    grillo.pass_time(hours=9)
    assert observe(grillo) == 1
    grillo.sql("DELETE FROM chat_history_cache WHERE message_text = :text", text=text)
    assert grillo.verdict(DM) == "muted"
    grillo.line(DM, "Start", hours=1)
    assert observe(grillo) == 2


@pytest.mark.parametrize("lines", [["Tell me a scary story.", "stop"], ["I can't stop"], ["stop it, you are too kind"]])
def test_stop_in_the_middle_of_a_conversation_is_none(grillo, lines):
    grillo.line(DM, hours=9)
    observe(grillo)
    for number, text in enumerate(lines):
        grillo.line(DM, text, seconds=-number)
    grillo.pass_time(hours=9)
    assert grillo.verdict(DM) == "eligible"


def test_a_group_gets_one_outreach_however_many_threads_it_has(grillo):
    grillo.set(outreach_max_per_run=0)
    for path in (GROUP, f"{GROUP}/1", f"{GROUP}/52", "telegram_bot/-1000"):
        grillo.line(path, hours=9)
    assert [observe(grillo), observe(grillo)] == [2, 2]
    assert sorted(grillo.verdict(path) for path in (GROUP, f"{GROUP}/1", f"{GROUP}/52")).count("group_gap") == 2


def test_stop_and_start_in_one_thread_cover_the_whole_group(grillo):
    grillo.line(GROUP, hours=9)
    grillo.run("observe", dry_run=True)
    grillo.line(f"{GROUP}/52", "/stop", days=30)
    assert (grillo.verdict(GROUP), grillo.send(GROUP, NEWS, "follow_up")) == ("muted", "rejected")
    assert observe(grillo) == 0
    grillo.line(f"{GROUP}/53", "/start", days=29)
    assert observe(grillo) == 1


def test_a_plain_stop_under_a_reply_chain_s_path_covers_the_group(grillo):
    grillo.line(GROUP, hours=9)
    observe(grillo)
    grillo.line(f"{GROUP}/52", "stop")
    assert grillo.verdict(GROUP) == "muted"


def test_what_one_thread_was_told_is_a_repeat_in_another_unless_it_is_asked_for(grillo):
    for path in (GROUP, f"{GROUP}/1"):
        grillo.line(path, hours=9)
    assert grillo.send(GROUP, NEWS, "follow_up") == "sent"
    assert grillo.send(f"{GROUP}/1", NEWS.lower(), "follow_up") == "duplicate"
    assert NEWS not in grillo.column("SELECT matched FROM grillo.outbox")
    assert grillo.send(f"{GROUP}/1", NEWS) == "sent"


def test_a_group_that_never_answers_gets_no_more_messages_for_having_many_threads(grillo):
    grillo.set(outreach_max_unanswered=2)
    for thread in range(2, 7):
        grillo.line(f"{GROUP}/{thread}", hours=9)
    for _ in range(4):
        observe(grillo)
        grillo.pass_time(hours=25)
    assert (observe(grillo), grillo.verdict(f"{GROUP}/6")) == (2, "unanswered_limit")
    grillo.line(f"{GROUP}/7", "Morning, all.")
    assert observe(grillo) == 3
