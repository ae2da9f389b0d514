"""The routes for notes, over real HTTP."""

import pytest

from grillo_tasks.chats.catch_up import catch_up
from grillo_tasks.operations import notes
from grillo_tasks.store.db import transaction
from tests.support.notes import DM, EXAM, EXAM_LINE, FRIDAY

pytest_plugins = ["tests.support.web", "tests.support.notes"]


def listed(api, path=DM):
    return api.get("/notes", params={"interface_path": path}).json()["notes"]


def post(api, **fields):
    return api.post("/notes", json={"interface_path": DM, "text": "Ada likes tea.", **fields})


def test_a_note_that_was_read_is_listed_with_its_source_and_stays_deleted(grillo, reader, api):
    reader.says(EXAM_LINE)
    grillo.run("observe")
    (note,) = listed(api, f"{DM}/55")
    assert [note[key] for key in ("kind", "text", "quote", "date", "speaker")] == [*list(EXAM.values())[:4], "Ada"]
    assert listed(api, "local/other") == []
    assert [api.delete(f"/notes/{note['id']}").status_code for _ in range(2)] == [200, 404]
    reader.run_at(13, 9)
    assert (listed(api), reader.follow_ups()) == ([], [])


def test_a_posted_plan_is_followed_up_after_its_corrected_date(grillo, reader, api):
    reader.says("Hello.")
    first, again = (post(api, kind="plan", text="Ada has an exam.", date=FRIDAY).json() for _ in range(2))
    changed = api.patch(f"/notes/{first['id']}", json={"date": "2035-01-15"}).json()
    assert (again, listed(api), changed["text"]) == (first, [changed], "Ada has an exam.")
    catch_up()
    with transaction() as db:
        assert [(each.chat, each.due_at.day) for each in notes.coming(db)] == [(DM, 16)]
    for day in 13, 16:
        reader.run_at(day, 9)
    assert reader.follow_ups() == [16]
    metrics = api.get(api.base_url.join("/metrics")).text
    assert all(f'grillo_outreach_sent{{kind="{kind}"}} 1.0' in metrics for kind in ("follow_up", "other"))


def test_a_plan_for_a_chat_in_which_nobody_has_written_brings_no_message(grillo, reader, api):
    post(api, kind="plan", date=FRIDAY)
    assert (reader.run_at(13, 9)["drafts"], grillo.verdict(DM)) == (0, "inactive")


def test_a_proposed_follow_up_goes_with_its_plan(grillo, reader, api):
    grillo.set(observer_propose_only=True)
    reader.says(EXAM_LINE)
    reader.run_at(13, 9)
    api.delete(f"/notes/{listed(api)[0]['id']}")
    assert grillo.statuses("outbox") == ["stale"]


@pytest.mark.parametrize(
    ("fields", "verdict"), [({"kind": "wait", "date": FRIDAY}, "asked_to_wait"), ({"kind": "leave_alone"}, "muted")]
)
@pytest.mark.parametrize("undo", ["delete", "correct"])
def test_a_hold_ends_with_its_note(grillo, reader, api, fields, verdict, undo):
    grillo.line(DM, hours=1)
    route = f"/notes/{post(api, **fields).json()['id']}"
    assert grillo.run("observe")["verdicts"] == {verdict: 1}
    api.delete(route) if undo == "delete" else api.patch(route, json={"kind": "fact"})
    assert grillo.run("observe")["verdicts"] == {"eligible": 1}


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"kind": "mood"}, "kind: "),
        ({"kind": "plan"}, "date: a plan note needs one"),
        ({"date": FRIDAY}, "date: a fact note has none"),
        ({"kind": "plan", "date": "Friday"}, "date: is not an ISO date"),
        ({"kind": "plan", "date": "2020-01-01"}, "date has passed"),
        ({"text": "x" * 201}, "text: "),
        ({"text": " "}, "text: holds no words"),
        ({"txt": "a"}, "txt: is not one of"),
    ],
)
def test_a_bad_note_is_refused_with_its_fault(reader, api, fields, fault):
    answer = post(api, **fields)
    assert (answer.status_code, fault in answer.json()["detail"], listed(api)) == (400, True, [])


def test_a_posted_note_loses_its_secret(api):
    assert "4471" not in post(api, text="Ada's router password is Plum-Otter-4471").json()["text"]
    assert "4471" not in listed(api)[0]["text"]
