import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from grillo_tasks.beats.registry import OUTBOX
from grillo_tasks.chats.routes import DISCORD
from grillo_tasks.delivery import outbox
from grillo_tasks.jobs import dispatch, holds, owed
from grillo_tasks.operations import messages
from grillo_tasks.operations.inputs import NewMessage
from grillo_tasks.store.db import transaction
from tests.support.platforms import (
    BadRequest,
    Blocked,
    Discord,
    Matrix,
    Moved,
    RateLimit,
    ServerError,
    TakeAndDrop,
    Webhook,
)
from tests.support.world import ago, wait_for, zone_at

DM, GROUP = "telegram_bot/700", "telegram_bot/-100700"
LINE = "How are the tomato seedlings doing after the frost?"
LONG = " ".join(f"Sentence {number} of a long letter." for number in range(300))


def post(path, text, beat="manual"):
    return messages.send(NewMessage(interface_path=path, text=text, beat_type=beat))


def once(fault, on=1):
    """A platform script that fails the nth request alone."""
    requests = iter(range(1, 10**6))
    return lambda message: fault if next(requests) == on else None


def later(grillo, **span):
    grillo.pass_time(**span)
    grillo.sweep()


@pytest.mark.parametrize("beat", ["manual", "observer", "recovery", "scheduled_reminder", "web_search_result"])
@pytest.mark.parametrize("chat", [DM, GROUP, "local/a"])
def test_no_beat_may_repeat_the_bots_line_in_any_kind_of_chat(grillo, beat, chat):
    grillo.line(chat, LINE, sender="self", minutes=5)
    grillo.line(chat, "Fine.", minutes=4)
    message = grillo.json("send", chat, "after the frost, how are the TOMATO seedlings doing 🍅", "--beat", beat)
    assert (message["status"], message["matched"], grillo.telegram.messages) == ("duplicate", LINE, [])


def test_the_bots_line_is_remembered_behind_thirty_group_lines(grillo):
    grillo.line(GROUP, "你今天晚上想吃什么东西呢？", sender="self", hours=40)
    for number in range(30):
        grillo.line(GROUP, f"Chatter {number}", hours=30 - number)
    assert grillo.send(GROUP, "你今天晚上想吃什么东西呢!", "web_search_result") == "duplicate"


def test_an_identical_line_is_suppressed_for_the_window_even_behind_twenty_others(grillo):
    grillo.line(DM, LINE, sender="self", hours=11)
    for number in range(25):
        grillo.line(DM, f"Note {number}", sender="self", minutes=100 - number)
    assert grillo.send(DM, LINE) == "duplicate"
    grillo.pass_time(hours=2)
    assert grillo.send(DM, LINE) == "sent"


def test_a_rewording_is_a_repeat_only_for_an_unprompted_message(grillo):
    grillo.line(DM, "Did you manage to fix the leaking kitchen tap?", sender="self", hours=1)
    reworded = "Were you able to repair that leaky tap in the kitchen?"
    assert "by meaning" in grillo.json("send", DM, reworded)["detail"]
    assert grillo.send(DM, reworded, "scheduled_reminder") == "sent"


def test_news_other_emoji_and_yesterdays_reminder_are_sent(grillo):
    grillo.line(DM, "Time for your vitamins.", sender="self", hours=24)
    grillo.line(DM, LINE, sender="self", hours=2)
    grillo.line(DM, "🎉🎉", sender="self", hours=1)
    assert grillo.send(DM, "Time for your vitamins.") == "duplicate"
    assert grillo.send(DM, "Time for your vitamins.", "scheduled_reminder") == "sent"
    assert grillo.send(DM, "A layer of fleece keeps tomatoes warm overnight.") == "sent"
    assert grillo.send(DM, "🌧️") == "sent"


def test_a_public_chat_holds_only_messages_that_are_not_outbound(grillo):
    grillo.line(GROUP, "The meeting moved to the library.", hours=1)
    assert grillo.send(GROUP, "The meeting moved to the library!") == "duplicate"
    assert grillo.send(GROUP, "I will bring the agenda.") == "sent"
    assert grillo.send(GROUP, "Otters hold hands.") == "rejected"
    assert grillo.send(GROUP, "Otters hold hands.", "scheduled_reminder") == "sent"


@pytest.mark.parametrize("chat", [DM, "local/a"])
def test_the_same_text_or_the_same_row_at_once_is_sent_once(grillo, chat):
    with ThreadPoolExecutor(8) as pool:
        ids = list(pool.map(lambda _: post(chat, LINE), range(8)))
    for message_id in ids * 3:
        grillo.start("deliver", message_id)
    wait_for(lambda: sorted(grillo.statuses("outbox")) == ["duplicate"] * 7 + ["sent"])
    assert (len(grillo.telegram.messages), grillo.said()) == (chat == DM, [LINE])


def test_messages_to_one_chat_keep_their_order(grillo):
    texts = [f"Step {number}" for number in range(30)]
    for text in texts:
        post(DM, text)
    wait_for(lambda: len(grillo.said()) == len(texts))
    assert [message.text for message in grillo.telegram.messages] == texts


@pytest.mark.parametrize("fault", [TakeAndDrop(), ServerError(take=True)])
def test_with_no_key_an_unknown_result_is_uncertain_never_resent_and_counts_as_said(grillo, fault):
    grillo.line(DM, hours=3)
    grillo.telegram.script = once(fault)
    assert grillo.send(DM, LINE) == "uncertain"
    later(grillo, minutes=30)
    assert (grillo.send(DM, LINE.upper()), grillo.verdict(DM)) == ("duplicate", "awaiting_reply")
    assert (len(grillo.telegram.messages), grillo.said()) == (1, [])


@pytest.mark.parametrize(
    ("server", "chat"), [(Discord, "discord_bot/700"), (Matrix, "matrix/!r:x"), (Webhook, "webhook/a")]
)
def test_with_a_key_an_unknown_result_is_resent_under_that_key(grillo, server, chat):
    with server() as platform:
        grillo.set(**platform.environment)
        keys = []
        platform.script = lambda message: keys.append(message.key) or (TakeAndDrop() if len(keys) == 1 else None)
        post(chat, LINE)
        grillo.settle()
        later(grillo, seconds=2)
        wait_for(lambda: grillo.said() == [LINE])
        assert len(keys) == 2 and len(set(keys)) == len(platform.messages) == 1


def test_a_key_that_the_platform_may_have_forgotten_is_not_used_again(grillo):
    with Webhook() as platform:
        grillo.set(**platform.environment)
        platform.script = lambda message: TakeAndDrop()
        post("webhook/a", LINE)
        grillo.settle()
        tries = len(platform.requests)
        later(grillo, minutes=10)
        assert (grillo.statuses("outbox"), len(platform.requests)) == (["uncertain"], tries)


def test_a_refused_connection_is_retried_and_meets_the_gates_again(grillo):
    grillo.telegram.stop()
    post(DM, LINE)
    post(f"{DM}1", LINE)
    grillo.settle()
    assert grillo.statuses("outbox") == ["pending"] * 2
    grillo.line(f"{DM}1", LINE, sender="self")
    grillo.telegram.start()
    wait_for(lambda: grillo.statuses("outbox") == ["sent", "duplicate"])  # With no sweep: a short wait wakes itself.


@pytest.mark.parametrize(("whole_platform", "other_chat"), [(False, "sent"), (True, "pending")])
def test_a_rate_limit_holds_its_scope_for_as_long_as_it_asks(grillo, whole_platform, other_chat):
    with Discord() as platform:
        grillo.set(**platform.environment)
        platform.script = once(RateLimit(37, platform=whole_platform))
        assert grillo.send("discord_bot/700", LINE) == "pending"
        assert (grillo.send("discord_bot/701", LINE), grillo.send(DM, LINE)) == (other_chat, "sent")
        later(grillo, seconds=30)
        assert grillo.statuses("outbox")[0] == "pending"
        later(grillo, seconds=7)
        assert grillo.statuses("outbox") == ["sent"] * 3


def test_a_bad_request_is_final(grillo):
    grillo.telegram.script = once(BadRequest())
    assert grillo.send(DM, LINE) == "rejected"
    later(grillo, minutes=5)
    assert grillo.telegram.messages == []


def test_a_blocked_bot_makes_no_call_or_send_until_the_person_writes(grillo):
    grillo.line(DM, minutes=30)
    grillo.telegram.script = once(Blocked())
    assert [grillo.send(DM, LINE), grillo.send(DM, "Otters hold hands.")] == ["rejected"] * 2
    grillo.failure(DM)
    assert (grillo.json("recover")["outcomes"], grillo.run("observe")["verdicts"]) == ({"unroutable": 1},) * 2
    assert (grillo.model.calls, grillo.telegram.messages) == ([], [])
    grillo.line(DM, "I unblocked you.")
    assert grillo.send(DM, LINE) == "sent"


def test_a_group_that_moved_is_rejected_with_its_new_id(grillo):
    grillo.telegram.script = once(Moved(-100999))
    message = grillo.json("send", GROUP, LINE)
    assert message["status"] == "rejected" and "-100999" in message["detail"]


def test_a_long_message_goes_in_order_with_no_part_twice_across_a_rate_limit(grillo):
    grillo.telegram.script = once(RateLimit(37), on=2)
    assert grillo.send(DM, LONG) == "sending"
    post(DM, "Otters hold hands.")
    grillo.settle()
    later(grillo, seconds=38)
    assert " ".join(message.text for message in grillo.telegram.messages) == f"{LONG} Otters hold hands."
    assert grillo.said() == [LONG, "Otters hold hands."]


def test_the_parts_that_arrived_before_a_refusal_are_on_record(grillo):
    grillo.telegram.script = once(BadRequest(), on=2)
    message = grillo.json("send", DM, LONG)
    assert message["status"] == "rejected" and "1 of 3 parts" in message["detail"]
    assert grillo.said() == [grillo.telegram.messages[0].text]


def test_a_message_that_waited_nine_hours_expires(grillo):
    grillo.telegram.script = once(RateLimit(600))
    assert grillo.send(DM, LINE) == "pending"
    later(grillo, hours=9)
    assert (grillo.statuses("outbox"), grillo.telegram.messages) == (["expired"], [])


def test_a_message_waits_while_a_gate_cannot_be_checked(grillo, monkeypatch):
    from grillo_tasks.delivery.gates import meaning
    from grillo_tasks.settings import GrilloError

    def missing(*_):
        raise GrilloError("the model is gone")

    grillo.line(DM, LINE, sender="self", hours=1)
    with monkeypatch.context() as patch:
        patch.setattr(meaning, "similarity", missing)
        assert grillo.send(DM, "Otters hold hands.") == "pending"
    later(grillo, seconds=20)
    assert grillo.statuses("outbox") == ["sent"]


def test_a_task_that_lost_its_lease_mid_send_is_fenced_off(grillo):
    arrived, release = threading.Event(), threading.Event()
    grillo.telegram.script = lambda message: arrived.set() or (release.wait(20) and None)
    post(DM, LINE)
    arrived.wait(20)
    grillo.lapse_leases()
    grillo.start("sweep")
    wait_for(lambda: grillo.statuses("outbox") == ["uncertain"])
    release.set()
    grillo.settle()
    assert (grillo.statuses("outbox"), len(grillo.telegram.messages)) == (["uncertain"], 1)


def test_chat_text_cannot_drive_the_terminal(grillo):
    grillo.line(DM, "\x1b]0;title\x07\x1b[2J", name="\x1b[31m", hours=1)
    shown = grillo.command("why", DM).out
    assert "title" in shown and "\x1b" not in shown and "\x07" not in shown


def test_messages_for_the_same_time_keep_their_order(grillo):
    texts, at = [f"Step {number}" for number in range(2)], ago(hours=-1)
    for text in texts:
        messages.send(NewMessage(interface_path=DM, text=text, send_at=at))
    grillo.pass_time(hours=1)
    owed.work(OUTBOX, 2)
    grillo.rest()
    assert [message.text for message in grillo.telegram.messages] == texts


def test_a_message_in_doubt_that_meets_the_night_does_not_hold_up_its_chat_until_the_morning(grillo):
    with Webhook() as platform:
        grillo.set(**platform.environment, timezone=zone_at(3))
        lose = once(TakeAndDrop())
        platform.script = lambda message: [grillo.set(outreach_quiet_hours="22:00-08:00"), lose(message)][1]
        post("webhook/a", LINE, "follow_up")
        grillo.rest(seconds=2)
        post("webhook/a", "Your parcel is here.")
        grillo.rest(minutes=5)
        assert grillo.statuses("outbox") == ["uncertain", "sent"]


def test_a_message_from_a_process_without_the_token_waits_with_its_platform(grillo):
    with Discord() as platform:
        with transaction() as db:
            outbox.add(db, "discord_bot/700", LINE, "manual")
            holds.strike(db, DISCORD.scope, "it asked for a pause", asked=60)
        grillo.set(**platform.environment)
        with transaction() as db:
            assert dispatch.take(db, [OUTBOX]) == ([], True)
        grillo.rest(seconds=61)
        assert grillo.statuses("outbox") == ["sent"]
