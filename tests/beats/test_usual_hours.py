"""The hour of an outreach, and the earliest time that a chat's gates allow."""

from datetime import UTC, datetime, timedelta

import pytest

from grillo_tasks.settings import settings
from grillo_tasks.store import clock
from tests.support.world import answer

CHAT = "local/ada"
MIDNIGHT = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)


def at(hour, day=0):
    return MIDNIGHT + timedelta(days=day, hours=hour)


@pytest.fixture(autouse=True)
def defaults(grillo):
    for key in "GRILLO_OUTREACH_USUAL_HOURS", "GRILLO_OUTREACH_QUIET_HOURS":
        grillo.monkeypatch.delenv(key)
    settings.cache_clear()
    clock.move_to(MIDNIGHT)


def writes_at(grillo, chat, *hours, days=3):
    for day in range(-days, 0):
        for hour in hours:
            grillo.line(chat, seconds=(clock.now() - at(hour, day)).total_seconds())


def hours_of_sends(grillo, hours):
    """Runs the observer at ten past each of these hours."""
    sent = []
    for hour in hours:
        clock.move_to(at(hour + 1 / 6))
        before = len(grillo.said())
        grillo.run("observe")
        sent += [hour] * (len(grillo.said()) - before)
    return sent


def shown(grillo, chat=CHAT):
    why = grillo.json("why", chat)
    return why["verdict"], why["next_at"] and datetime.fromisoformat(why["next_at"])


def test_a_person_far_from_the_server_is_written_to_when_they_write(grillo):
    writes_at(grillo, CHAT, 2.5, 3.5)
    clock.move_to(at(9))
    assert shown(grillo) == ("unusual_hour", at(2, day=1))
    assert hours_of_sends(grillo, range(9, 29)) == [26]


def test_one_line_at_night_does_not_bring_outreach_at_night(grillo):
    writes_at(grillo, CHAT, 14.5, days=7)
    writes_at(grillo, CHAT, 3, days=1)
    assert hours_of_sends(grillo, [2, 3, 4, 13]) == [13]


@pytest.mark.parametrize("binding", ["zone", "setting", "synth"])
def test_quiet_hours_that_bind_move_a_night_owl_to_the_hours_before_them(grillo, binding):
    if binding == "synth":
        grillo.rebuild(host_sql="")
    writes_at(grillo, CHAT, 2.5, 3.5)
    if binding == "zone":
        grillo.change_chat(CHAT, timezone="UTC")
    if binding == "setting":
        grillo.run("observe")  # A verdict from before the change must not last.
        grillo.set(outreach_quiet_hours="22:00-08:00")
    clock.move_to(at(2))
    assert shown(grillo) == ("quiet_hours", at(20))
    assert hours_of_sends(grillo, [2, 8, 19, 20]) == [20]


def test_without_usual_hours_the_quiet_hours_bind_every_chat(grillo):
    grillo.set(outreach_usual_hours=False)
    writes_at(grillo, CHAT, 2.5, 3.5)
    assert hours_of_sends(grillo, [2, 8]) == [8]


def test_the_next_time_allows_for_every_gate(grillo):
    writes_at(grillo, CHAT, 8.5, 9.5)
    grillo.line(CHAT, "And you?", sender="self", hours=1)
    assert shown(grillo) == ("awaiting_reply", at(8, day=1))
    assert "Next outreach: " in grillo.command("why", CHAT).out
    grillo.change_chat(CHAT, muted_until=at(12, day=3))
    assert shown(grillo) == ("muted", at(8, day=4))
    grillo.change_chat(CHAT, muted_until=at(0, day=20))
    assert shown(grillo) == ("muted", None)  # By then the chat is inactive.
    grillo.command("unmute", CHAT)
    assert shown(grillo)[0] == "awaiting_reply"


def test_a_timed_mute_ends_by_itself(grillo):
    writes_at(grillo, CHAT, 8.5, 9.5)
    grillo.change_chat(CHAT, muted=True, muted_until=at(9))
    assert hours_of_sends(grillo, [8, 9]) == [9]


def test_a_message_begun_at_the_end_of_the_window_still_goes(grillo):
    writes_at(grillo, CHAT, 8.5, 9.5)
    clock.move_to(at(9.99))
    grillo.model.script = lambda call: grillo.pass_time(minutes=5) or answer(call)
    grillo.run("observe")
    assert grillo.statuses("outbox") == ["sent"]


def test_an_approved_proposal_waits_for_the_usual_hours(grillo):
    grillo.set(observer_propose_only=True)
    writes_at(grillo, CHAT, 8.5, 9.5)
    hours_of_sends(grillo, [9])
    clock.move_to(at(15))
    assert grillo.json("approve", grillo.value("SELECT id FROM grillo.outbox"))["status"] == "pending"
    grillo.rest(hours=17.1)
    assert grillo.statuses("outbox") == ["sent"]


def test_people_who_share_two_hours_all_get_their_turn_that_day(grillo):
    for number in range(10):
        writes_at(grillo, f"local/{number}", 19.5, 20.5, days=1)
    assert hours_of_sends(grillo, range(9, 22)) == [19] * 7 + [20] * 3


def test_under_a_set_cap_a_closing_window_goes_first(grillo):
    grillo.set(outreach_max_per_run=1)
    writes_at(grillo, "local/narrow", 7.5, 8.5, days=1)
    writes_at(grillo, "local/wide", *range(5, 15), days=1)
    assert hours_of_sends(grillo, [8, 9]) == [8, 9]
    assert grillo.column("SELECT chat FROM grillo.drafts ORDER BY id") == ["local/narrow", "local/wide"]
