"""The list of chats, and a chat's own page."""

from datetime import datetime

from grillo_tasks.store import clock
from grillo_tasks.web.pages import chats
from tests.support.model import Response
from tests.support.platforms.faults import TakeAndDrop
from tests.support.world import answer, zone_at

ADA = "telegram_bot/500"


def people(operator):
    return operator.all(".//a/bdi[1]", "chats")


def test_chats_are_found_by_name_or_verdict_and_listed_newest_first(operator, grillo, monkeypatch):
    grillo.line("telegram_bot/1", name="José Ruiz", hours=5)
    grillo.line("telegram_bot/2", name="Ada", minutes=1)
    grillo.line("telegram_bot/-3", name="Ольга", hours=3)
    assert people(operator.open("/chats")) == ["Ada", "Ольга and others", "José Ruiz"]
    assert operator.all(".//a", "filters") == ["All 3", "Eligible 2", "Live conversation 1"]
    found = [people(operator.open("/chats", q=q)) for q in ("ruiz jose", "ОЛЬ", "telegram_bot/2/77", "%")]
    assert found == [["José Ruiz"], ["Ольга and others"], ["Ada"], []]
    monkeypatch.setattr(chats, "ROWS", 1)
    assert people(operator.open("/chats").follow("Eligible").follow("Older")) == ["José Ruiz"]
    grillo.pass_time(hours=1)
    assert people(operator.open("/chats", verdict="eligible")) == ["Ada"]


def test_a_muted_chat_keeps_its_place_in_a_list_of_another_verdict(operator, grillo):
    grillo.line("local/a", name="Ada", hours=3)
    grillo.line("local/b", name="Bo", hours=4)
    operator.open("/chats", verdict="eligible").press("Mute", "chat-local/a").press("Mute", "chat-local/b")
    assert (people(operator), operator.all(".//button", "chats")) == (["Ada", "Bo"], ["Unmute"] * 2)
    assert people(operator.follow("Eligible")) == []


def test_a_mistyped_path_is_no_chat_and_a_real_one_is_titled_by_its_person(operator, grillo):
    grillo.line(ADA, hours=3)
    assert "No such chat" in operator.open("/chat", path="telegram_bot/50", code=404).text()
    assert operator.follow("Search the chats").follow("Ada").title == "Ada · Grillo"
    assert grillo.column("SELECT chat FROM grillo.chats") == [ADA]


def test_a_chats_earlier_lines_are_a_link_away(operator, grillo):
    for number in range(12):
        grillo.line(ADA, f"Line {number}.", hours=20 - number)
    assert "Line 0." not in operator.open("/chat", path=ADA).text("lines")
    assert "Line 0." in operator.follow("Show earlier").text("lines")
    assert "Show earlier" not in operator.text("lines")


def test_a_chat_shows_that_its_draft_failed_and_that_a_reply_may_not_have_arrived(operator, grillo):
    grillo.line(ADA, hours=3)
    grillo.model.script = lambda call: answer(call) if call.schema else Response(400)
    grillo.run("observe")
    assert "Last outreach failed" in operator.open("/").follow("Ada", "failed").text("verdict")
    grillo.line(ADA, "Which train should I take?", minutes=2)
    grillo.failure(ADA, minutes=1)
    grillo.model.script, grillo.telegram.script = lambda call: "The 9:05.", lambda message: TakeAndDrop()
    grillo.run("recover")
    assert "Last recovery failed" in operator.open("/chat", path=ADA).text("verdict")
    assert "not answered Which train should I take? The bot" in operator.text("lines")
    assert "may not have arrived" in operator.text("lines")


def test_a_hold_is_said_to_end_when_every_gate_allows_a_message(operator, grillo):
    grillo.set(outreach_quiet_hours="22:00-08:00")
    grillo.line(ADA, minutes=1)
    grillo.change_chat(ADA, timezone=zone_at(23))
    for url in f"/chat?path={ADA}", "/chats":
        said = operator.open(url).part().find(".//bdi[.='The newest line is only minutes old.']/../time")
        assert 8 < (datetime.fromisoformat(said.get("datetime")) - clock.now()).total_seconds() / 3600 <= 9


def test_usual_hours_are_drawn_in_the_chats_own_zone(operator, grillo):
    grillo.set(outreach_usual_hours=True)
    clock.move_to(clock.now().replace(hour=14, minute=30))
    for days in range(1, 8):
        grillo.line(ADA, days=days)
    grillo.change_chat(ADA, timezone="Asia/Kolkata")
    bars = operator.open("/chat", path=ADA).part("hours").findall(".//rect")
    tallest = max(bars, key=lambda bar: int(bar.get("height")))
    titles = [bar.findtext("title") for bar in (bars[0], tallest)]
    assert (len(bars), titles) == (24, ["00:30", "19:30: the bot may write"])


def test_a_chats_settings_are_saved_checked_and_cleared(operator, grillo):
    grillo.line(ADA, hours=3)
    form = operator.open("/chat", path=ADA).form("Save", "settings")
    operator.send(form, timezone="Europe/Rome", bot_name="Pip", persona="語" * 20_000)
    assert "in Europe/Rome" in operator.text("verdict")
    form = operator.form("Save", "settings")
    assert "timezone: is not a time zone" in operator.send(form, code=400, timezone="Rome").text()
    operator.send(form, timezone=" ")
    assert grillo.sql("SELECT timezone, bot_name, length(persona) FROM grillo.chats") == [(None, "Pip", 20_000)]


def test_a_chat_is_exported_and_is_forgotten_only_with_its_box_ticked(operator, grillo):
    grillo.line(ADA, hours=3)
    form = operator.open("/chat", path=ADA).form("Forget")
    export = operator.client.get(operator.part("settings").find(".//a").get("href"))
    assert ("attachment" in export.headers["content-disposition"], len(export.json()["lines"])) == (True, 1)
    operator.send(form, code=400, sure="")
    assert grillo.value("SELECT count(*) FROM chat_history_cache") == 1
    assert "This chat has no lines" in operator.send(form).text("lines")
