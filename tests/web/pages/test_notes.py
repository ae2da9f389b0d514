"""A chat's notes, their follow-ups, and what came of outreach."""

from tests.support.world import ago

ADA = "telegram_bot/500"


def day(days):
    return ago(days=-days).date().isoformat()


def notes(api):
    return [(note["text"], note["date"]) for note in api.get("/notes", params={"interface_path": ADA}).json()["notes"]]


def test_a_note_is_added_corrected_and_deleted_and_its_follow_up_goes_with_it(operator, grillo, api):
    grillo.set(observer_notes=True)
    grillo.line(ADA, hours=3)
    add = operator.open("/chat", path=ADA).form("Add")
    assert "date: a plan note needs one" in operator.send(add, code=400, kind="plan", text="An exam").text()
    operator.send(add, kind="plan", text="An exam", date=day(4))
    assert "follow-up in" in operator.text("note-1")
    operator.press("Save", "note-1", text="A driving test", date=day(9))
    assert notes(api) == [("A driving test", day(9))]
    assert "Ada A driving test in" in operator.open("/").text("follow-ups")
    delete = operator.follow("Ada", "follow-ups").form("Delete", "notes")
    assert [operator.send(delete).notice[:7] for _ in range(2)] == ["Deleted", "Nothing"]
    assert (notes(api), "Coming follow-ups" in operator.open("/").text()) == ([], False)


def test_a_follow_up_is_proposed_with_its_plan_and_counted_with_its_answer(operator, grillo, api):
    grillo.set(observer_notes=True, observer_propose_only=True)
    grillo.line(ADA, hours=3)
    api.post("/notes", json={"interface_path": ADA, "kind": "plan", "text": "A driving test", "date": day(1)})
    grillo.pass_time(days=3)
    grillo.run("observe")
    assert f"to ask about a plan of {day(-2)}. A driving test" in operator.open("/outbox").text("messages")
    operator.press("Approve")
    grillo.rest(minutes=20)
    grillo.line(ADA, "I passed!")
    cells = [operator.open("/").all(f".//table/tr[{row}]/td", "outreach") for row in (1, 2, 3)]
    assert cells == [["Sent", "1", "0"], ["Answered in a day", "100%", "–"], ["Median wait", "20 min", "–"]]
