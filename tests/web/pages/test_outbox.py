"""Judging proposals, and messages that did not arrive."""

import pytest

from tests.support.platforms.faults import BadRequest, Blocked, RateLimit, TakeAndDrop
from tests.support.world import ago

ADA, BO = "telegram_bot/500", "telegram_bot/600"
TEXT = "Your parcel arrives today."


def propose(grillo):
    grillo.set(observer_propose_only=True, outreach_max_per_run=0)
    grillo.run("observe")


def lose(grillo, fault, text=TEXT):
    """Gives the message's status."""
    grillo.line(ADA, hours=3)
    grillo.telegram.script = lambda message: fault
    status = grillo.send(ADA, text)
    grillo.telegram.reset()
    return status


def test_a_proposal_shows_its_person_its_reason_and_the_lines_that_the_model_saw(operator, grillo):
    for number in range(12):
        grillo.line(ADA, f"Line {number}.", hours=20 - number)
    propose(grillo)
    grillo.line(ADA, "A later line.", minutes=1)
    shown = operator.open("/outbox", status="proposed").text("message-1")
    assert all(f"Line {number}." in shown for number in range(12))
    assert ("Ada telegram_bot/500" in shown, "Why: " in shown, "A later line." in shown) == (True, True, False)
    assert "The chat has moved on since, so this will not be sent" in shown
    operator.press("Approve")
    assert operator.notice.startswith("Not sent")
    assert "Not sent: it no longer fits the chat. The chat moved on" in operator.text("message-1")
    assert grillo.telegram.messages == []


def test_a_proposal_is_decided_once_and_stays_in_the_list(operator, grillo):
    grillo.line(ADA, hours=3)
    grillo.line(BO, name="Bo", hours=3)
    propose(grillo)
    approve = operator.open("/outbox", status="proposed").form("Approve")
    operator.send(approve)
    grillo.settle()
    assert operator.send(approve).notice.startswith("Nothing was done")
    assert operator.press("Reject").all(".//article/div[1]/span[1]") == ["sent", "rejected"]
    assert len(grillo.telegram.messages) == 1


def test_messages_are_found_by_name_or_by_their_words_and_a_duplicate_shows_its_match(operator, grillo):
    grillo.line(ADA, hours=3)
    grillo.line(BO, name="Bo", hours=3)
    for path, text in (ADA, TEXT), (BO, "The tent is in the shed."), (ADA, TEXT.upper()):
        grillo.send(path, text)
    found = [operator.open("/outbox", q=q).all(".//article//a/bdi[1]") for q in ("ada", "SHED tent", "nobody")]
    assert found == [["Ada", "Ada"], ["Bo"], []]
    assert f"The earlier line{TEXT}" in operator.open("/outbox", q="ada").follow("Duplicate").text("messages")
    assert operator.all(".//button", "messages") == []


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (TakeAndDrop(), "It may or may not have arrived"),
        (BadRequest(), "Not sent: the platform refused it"),
        (Blocked(), "Not sent: the bot cannot write to this chat"),
    ],
)
def test_a_lost_message_says_so_in_plain_words_and_is_sent_again_once(operator, grillo, fault, words):
    lose(grillo, fault)
    assert words in operator.open("/outbox").text("message-1")
    again = operator.form("Send again")
    operator.send(again)
    grillo.settle()
    assert operator.send(again).notice.startswith("Nothing was done")
    assert ([message.text for message in grillo.telegram.messages], grillo.said()) == ([TEXT], [TEXT])
    assert ("It was sent again" in operator.text("message-1"), operator.all(".//button", "messages")) == (True, [])


def test_sending_again_leaves_out_the_parts_that_arrived(operator, grillo):
    grillo.line(ADA, hours=3)
    first, second = "Apples and pears. " * 220 + "End.", "Then the night train to Vienna. " * 40 + "End."
    grillo.telegram.script = lambda message: BadRequest() if "Vienna" in message.text else None
    assert grillo.send(ADA, f"{first}\n\n{second}") == "rejected"
    grillo.telegram.script = None
    operator.open("/outbox").press("Send again")
    grillo.settle()
    assert [message.text.strip() for message in grillo.telegram.messages] == [first, second]


def test_an_outreach_that_is_sent_again_still_meets_its_gates(operator, grillo):
    grillo.line(ADA, hours=3)
    grillo.telegram.script = lambda message: BadRequest()
    grillo.run("observe")
    grillo.telegram.reset()
    grillo.change_chat(ADA, muted=True)
    operator.open("/outbox").press("Send again")
    grillo.settle()
    assert (grillo.statuses("outbox"), grillo.telegram.messages) == (["rejected", "rejected"], [])


def test_the_command_sends_a_message_that_may_have_arrived_only_when_told_to(operator, grillo):
    assert lose(grillo, TakeAndDrop()) == "uncertain"
    assert "1 message of the last day may not have arrived" in operator.open("/").text()
    assert "may or may not have arrived" in grillo.json("send", ADA, TEXT.upper())["detail"]
    ran = grillo.command("send", ADA, TEXT)
    assert (ran.out.startswith("uncertain"), "add --again" in ran.err, grillo.telegram.messages) == (True, True, [])
    assert (grillo.json("send", ADA, TEXT, "--again")["status"], grillo.said()) == ("sent", [TEXT])
    assert grillo.json("send", ADA, TEXT, "--again")["status"] == "duplicate"
    assert "may not have arrived" not in operator.open("/").text()


def test_a_waiting_message_says_for_what_and_until_when_and_can_be_cancelled(operator, grillo):
    assert lose(grillo, RateLimit(600)) == "pending"
    assert "Not sent yet. Telegram" in operator.open("/outbox").text("message-1")
    assert "It is due in 10 min" in operator.text("message-1")
    assert operator.press("Cancel").notice == "Cancelled."
    grillo.rest(minutes=11)
    assert (grillo.statuses("outbox"), grillo.telegram.messages) == (["cancelled"], [])


def test_a_cancelled_message_that_is_sent_again_keeps_its_time(operator, grillo, api):
    api.post("/messages", json={"interface_path": ADA, "text": TEXT, "send_at": ago(hours=-5).isoformat()})
    operator.open("/outbox").press("Cancel").press("Send again")
    assert ("It is due in 5 h" in operator.text("message-2"), grillo.telegram.messages) == (True, [])
    grillo.rest(hours=5)
    assert grillo.said() == [TEXT]
