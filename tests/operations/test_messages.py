"""Messages for later, and the switches of a chat that a bot sets."""

from urllib.parse import quote

import pytest

from tests.support.world import LONG_DAY, ago, answer, memory

pytest_plugins = ["tests.support.web"]

DM = "telegram_bot/700"


def post(api, text="Time to take your antibiotic.", **more):
    return api.post("/messages", json={"interface_path": DM, "text": text, "beat_type": "scheduled_reminder", **more})


def test_a_message_waits_for_its_time_and_holds_up_no_other(api, grillo):
    post(api, send_at=ago(days=-2).isoformat())
    assert grillo.send(DM, "Otters hold hands.") == "sent"
    grillo.rest(days=2, minutes=-1)
    assert grillo.statuses("outbox") == ["pending", "sent"]
    grillo.rest(minutes=1)
    assert grillo.statuses("outbox") == ["sent", "sent"]


def test_a_message_whose_time_is_long_past_is_not_sent_late(api, grillo):
    post(api, send_at=ago(hours=-1).isoformat())
    grillo.rest(hours=3)
    assert (grillo.statuses("outbox"), grillo.telegram.messages) == (["expired"], [])
    assert post(api, send_at=ago(hours=2).isoformat()).json()["detail"].startswith("send_at: is over an hour ago")


def test_posting_an_id_again_adds_nothing(api, grillo):
    first = post(api, id="dose 1").json()["id"]
    grillo.rest(hours=1)
    assert post(api, id="dose 1").json().items() >= {"id": first, "status": "sent"}.items()
    assert len(grillo.telegram.messages) == 1


def test_a_message_can_be_cancelled_until_it_is_sent(api, grillo):
    waiting, sent = post(api, send_at=ago(hours=-1).isoformat()).json(), post(api, "Otters hold hands.").json()
    grillo.settle()
    assert [api.delete(f"/messages/{waiting['id']}").json()["status"] for _ in range(2)] == ["cancelled"] * 2
    assert [api.delete(f"/messages/{number}").status_code for number in (sent["id"], 99)] == [409, 404]
    grillo.rest(hours=1)
    assert len(grillo.telegram.messages) == 1


def test_a_reminder_may_come_every_eight_hours_but_not_twice_within_minutes(api, grillo):
    for minutes in 480, 2, 480:
        post(api)
        grillo.rest(minutes=minutes)
    assert grillo.statuses("outbox") == ["sent", "sent", "duplicate"]


def test_a_chat_can_call_the_bot_by_another_name(api, grillo):
    grillo.set(persona_name="Mira")
    api.patch(f"/chats/{DM}", json={"bot_name": "Rex", "persona": "Rex is a gruff old sailor."})
    grillo.line(DM, "Tell me of the sea.", days=4, minutes=1)
    grillo.line(DM, "It is wet.", sender="self", days=4)
    grillo.run("observe")
    grillo.run("compact_now")
    said = [call.prompt for call in grillo.model.calls] + grillo.column("SELECT content FROM memories")
    assert "You are Rex" in "".join(said) and "Rex: It is wet." in said[-1] and "Mira" not in "".join(said)


@pytest.mark.parametrize(("name", "kept"), [("Rex", True), ("Mira", False)])
def test_a_summary_may_name_the_bot_only_as_its_chat_does(api, grillo, name, kept):
    grillo.set(persona_name="Mira")
    api.patch(f"/chats/{DM}", json={"bot_name": "Rex"})
    grillo.diary(LONG_DAY, chat=DM)
    summary = f"Marta brought {name} seedlings for the balcony."
    grillo.model.script = lambda call: memory(summary) if "summary" in call.keys else answer(call)
    grillo.run("compact_now")
    assert (summary in grillo.value("SELECT content FROM memories")) is kept


@pytest.mark.parametrize("path", ["local/👩‍👩‍👧", "local/می‌خواهم"])
def test_a_path_may_hold_a_joiner(api, grillo, path):
    assert api.post("/lines", json={"interface_path": path, "sender_id": "7", "text": "Hi."}).json()["added"] == 1
    assert grillo.verdict(path) == "live_conversation"
    assert api.patch(f"/chats/{quote(path + chr(0x202E))}", json={}).status_code == 400


def test_a_bots_own_reset_forgets_a_chat_without_muting_it(api, grillo):
    api.patch(f"/chats/{DM}", json={"bot_name": "Rex"})
    grillo.line(DM, hours=5)
    assert api.delete(f"/chats/{DM}?mute=false").json().items() >= {"muted": False}.items()
    grillo.line(DM, "A fresh start.", minutes=1)
    assert (grillo.verdict(DM), grillo.value("SELECT bot_name FROM grillo.chats")) == ("live_conversation", "Rex")


def test_another_bot_is_no_person(api, grillo):
    grillo.line(DM, days=9)
    for number in range(6):
        grillo.run("observe")
        grillo.pass_time(hours=1)
        line = {"interface_path": DM, "sender_id": "99", "text": f"Auto-reply {number}", "is_bot": True}
        api.post("/lines", json=line).raise_for_status()
        grillo.pass_time(hours=23)
    assert len(grillo.telegram.messages) <= 3 and grillo.json("why", DM)["unanswered"] == len(grillo.said()) > 0
