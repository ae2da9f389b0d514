"""The API's routes, over real HTTP."""

import threading
from urllib.parse import quote

import pytest
from prometheus_client.parser import text_string_to_metric_families

from grillo_tasks.chats import records as chats
from grillo_tasks.chats.history import History
from grillo_tasks.jobs import locks
from grillo_tasks.store.db import transaction
from tests.support.web import held_model
from tests.support.world import ago, wait_for

pytest_plugins = ["tests.support.web"]

DM = "telegram_bot/500"


def line(text="Hello.", path=DM, **more):
    return {"interface_path": path, "sender_id": "7", "sender_name": "Ada", "text": text, **more}


def texts(api, path=DM, **query):
    return [row["text"] for row in api.get("/lines", params={"interface_path": path, **query}).json()["lines"]]


def every_page(api, route, key, **query):
    found = []
    while True:
        page = api.get(f"/{route}", params=query).json()
        found += page[route]
        if page["next"] is None:
            return found
        query[key] = page["next"]


def finished(api):
    return wait_for(lambda: not (state := api.get("/compaction").json())["running"] and state)


def test_reposting_adds_nothing_and_two_lines_with_one_time_are_both_kept(api):
    at = ago(hours=1).isoformat()
    batch = [line("One.", created_at=at), line("Two.", created_at=at), line("Three.", id=3)]
    assert api.post("/lines", json=batch).json() == {"read": 3, "added": 3, "skipped": 0}
    assert api.post("/lines", json=batch).json() == {"read": 3, "added": 0, "skipped": 3}
    assert api.post("/lines", json=batch[1]).json()["added"] == 0
    assert api.post("/lines", json=line("Four.", created_at=at)).json()["added"] == 1
    assert texts(api) == ["One.", "Two.", "Three.", "Four."]


def test_history_covers_alias_paths_and_pages_by_id_or_from_a_time(api, grillo):
    for hours, path in (5, DM), (4, f"{DM}/77"), (3, f"{DM}1"), (2, DM), (9, f"{DM}/78"):
        grillo.line(path, f"{hours} h", hours=hours)
    found = every_page(api, "lines", "after", interface_path=f"{DM}/77", limit=1)
    assert [row["text"] for row in found] == ["5 h", "4 h", "2 h", "9 h"]
    assert texts(api, after=ago(hours=4.5).isoformat()) == ["4 h", "2 h"]


def test_a_bot_that_polls_does_not_pass_a_message_that_is_being_recorded(api, grillo):
    seen = []
    poll = threading.Thread(target=lambda: seen.extend(texts(api)))
    grillo.change_chat(DM, timezone="UTC")
    with transaction() as db:
        chats.lock(db, DM)
        History(db, DM).add_own(DM, "Sent.")
        grillo.sql(
            "INSERT INTO chat_history_cache (interface_path, sender_id, message_text) VALUES (:path, '7', 'Posted.')",
            path=f"{DM}/5",
        )
        poll.start()
        wait_for(lambda: seen or grillo.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
    poll.join()
    assert seen == ["Sent.", "Posted."]


def test_a_message_meets_the_gates_and_a_duplicate_shows_what_it_matched(api, grillo):
    grillo.line(DM, hours=1)
    found = []
    for text in "How are the seedlings?", "How are the seedlings?!":
        posted = api.post("/messages", json={"interface_path": DM, "text": text}).json()
        grillo.settle()
        found.append(api.get(f"/messages/{posted['id']}").json())
    assert [(row["status"], row["matched"]) for row in found] == [
        ("sent", None),
        ("duplicate", "How are the seedlings?"),
    ]
    assert texts(api)[1:] == [message.text for message in grillo.telegram.messages] == ["How are the seedlings?"]
    assert api.get("/messages/999").status_code == 404


@pytest.mark.parametrize("path", ["matrix/!a:b.org/$e#1", "webhook/100%25 ?&+/../ユキ/", "local/'; --:x"])
def test_a_chat_of_any_name_can_be_changed_and_forgotten(api, grillo, path):
    api.post("/lines", json=[line(path=path), line(path="local/other")])
    url = f"/chats/{quote(path, safe='')}"
    changed = api.patch(url, json={"muted": True, "timezone": "asia/tokyo", "persona": "Terse."}).json()
    assert (changed["interface_path"], changed["muted"], changed["timezone"]) == (path, True, "Asia/Tokyo")
    api.patch(url, json={"timezone": None})
    assert grillo.sql("SELECT muted, timezone, persona FROM grillo.chats WHERE muted") == [(True, None, "Terse.")]
    assert api.delete(url).json()["deleted"]["lines"] == 1
    assert (texts(api, path), texts(api, "local/other")) == ([], ["Hello."])


def test_a_chat_can_be_muted_until_a_time(api, grillo):
    grillo.line(DM, hours=2)
    until = ago(days=-2).isoformat().replace("+00:00", "Z")
    muted = api.patch(f"/chats/{DM}", json={"muted_until": until}).json()
    assert (muted["verdict"], muted["muted_until"], muted["next_at"]) == ("muted", until, until)
    assert api.patch(f"/chats/{DM}", json={"muted_until": "2035-01-01T00:00"}).status_code == 400
    assert api.patch(f"/chats/{DM}", json={"muted_until": None}).json()["verdict"] == "eligible"


def test_each_chat_is_listed_once_whatever_its_aliases_and_the_page_size(api, grillo, monkeypatch):
    names = ["local/Ada", "local/bo", "matrix/!a:x", "matrix/!b:x", DM, f"{DM}1", "telegram_bot/6"]
    aliases = ["matrix_chat/!a:x", "matrix_chat/!b:x", f"{DM}/1", f"{DM}/2", "telegram_bot/6/1", "telegram_bot/6/2"]
    for path in {*names, *aliases} - {"matrix/!b:x", "telegram_bot/6"}:
        grillo.line(path, hours=2)
    api.patch("/chats/local/silent", json={"muted": True})

    def listed(**query):
        return sorted(chat["interface_path"] for chat in every_page(api, "chats", "after", **query))

    verdicts = {chat["interface_path"]: chat["verdict"] for chat in api.get("/chats").json()["chats"]}
    assert (verdicts[DM], verdicts["local/silent"], verdicts["matrix/!b:x"]) == ("eligible", "muted", "unroutable")
    assert listed(limit=1) == listed(limit=3) == sorted([*names, "local/silent"])
    assert (listed(q="aDA"), listed(q="%"), listed(q=DM, limit=1)) == (["local/Ada"], [], [DM, f"{DM}1"])


def test_runs_are_listed_newest_first_and_status_is_that_of_the_command(api, grillo):
    ids = [grillo.run(task)["run_id"] for task in ("observe", "recover", "observe")]
    assert [run["id"] for run in every_page(api, "runs", "before", limit=2)] == ids[::-1]
    assert [run["id"] for run in every_page(api, "runs", "before", beat="recovery")] == [ids[1]]
    status = api.get("/status").json()
    assert (status.keys(), status["beats"]["observer"]["last_run"]["id"]) == (grillo.json("status").keys(), ids[2])


def test_a_pass_runs_in_the_background_and_a_second_press_is_refused(api, grillo):
    for days in 1, 5, 6:
        grillo.diary(days=days)
    before = api.get("/compaction").json()
    assert before == {
        **dict.fromkeys(["started_at", "finished_at", "error", "summary"]),
        **{"success": True, "running": False, "dry_run": False},
        "preview": {"days": 2, "covered": 0, "remaining": 2, "stored_days": 3, "age_days": 2},
    }
    grillo.set(compact_batch_size=1)  # One cycle would take one day, and the nightly pass takes both.
    with held_model(grillo):
        first, second = api.post("/compaction").json(), api.post("/compaction", json={}).json()
    assert (first["started"], first["running"], first.keys() - before.keys()) == (True, True, {"started"})
    assert (second["started"], second["reason"]) == (False, "already_running")
    after = finished(api)
    assert (after["summary"]["persisted"], after["preview"]["remaining"], len(grillo.model.calls)) == (2, 0, 4)


def test_a_dry_run_shows_its_memories_and_writes_none(api, grillo):
    grillo.diary()
    as_curl_sends_it = {"Content-Type": "application/x-www-form-urlencoded"}
    assert api.post("/compaction", content='{"dry_run": true}', headers=as_curl_sends_it).json()["dry_run"]
    assert "Marta" in finished(api)["summary"]["results"][0]["memory_content"]
    assert [grillo.value(f"SELECT count(*) FROM {table}") for table in ("ai_diary", "memories")] == [1, 0]


def test_a_malformed_dry_run_request_starts_nothing(api, grillo):
    grillo.diary()
    for body, field in {
        '{"dry_run": "maybe"}': "dry_run",
        '{"dry_run": null}': "dry_run",
        '{"dry_run": 0}': "dry_run",
        '{"dryrun": true}': "dryrun",
        '{"dry_run": tru': "body",
        "dry_run=true": "body",
        "null": "body",
        "[]": "body",
    }.items():
        answer = api.post("/compaction", content=body)
        assert (answer.status_code, answer.json()["detail"].partition(":")[0]) == (400, field)
    assert api.post("/compaction?dry_run=true").status_code == 400
    assert grillo.value("SELECT count(*) FROM grillo.runs") == 0


def test_a_pass_that_stood_down_is_reported_though_no_preview_can_be_had(api, grillo):
    grillo.diary()
    grillo.sql("ALTER TABLE archived_memories RENAME TO elsewhere")
    grillo.run("compact_nightly")
    state = api.get("/compaction").json()
    assert (state["summary"]["archive_unreadable"], state["preview"]) == (True, None)
    assert state["error"].startswith("stood down")


def test_compaction_answers_503_when_it_is_disabled_or_has_no_worker(api, grillo):
    def refusals():
        answers = api.get("/compaction"), api.post("/compaction")
        assert [answer.status_code for answer in answers] == [503, 503]
        return answers[1].json()["detail"]

    grillo.set(compact_enabled=False)
    assert "GRILLO_COMPACT_ENABLED" in refusals()
    grillo.set(compact_enabled=True)
    present = "grillo:slots:workers:grillo.memory"
    locks.client().rename(present, "away")
    try:
        assert "no worker serves the queue grillo.memory" in refusals()
    finally:
        locks.client().rename("away", present)


def test_metrics_count_the_fleets_work_and_say_when_a_beat_is_overdue(api, grillo, site):
    def scrape():
        families = text_string_to_metric_families(api.get(f"{site}/metrics").text)
        return {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}

    grillo.line(DM, hours=3)
    grillo.run("observe")
    grillo.command("resume")
    now = scrape()
    assert now["grillo_runs", "observer", "ok"] == now["grillo_outcomes_total", "outbox", "sent"] == 1
    assert now["grillo_tokens_total", "drafts", "prompt"] == grillo.value("SELECT prompt_tokens FROM grillo.drafts") > 0
    assert (now["grillo_workers", "grillo.chat"], now["grillo_queue_depth", "grillo.chat"]) == (1, 0)
    assert now["grillo_beat_overdue", "observer"] == now["grillo_backlog", "outbox"] == 0
    grillo.pass_time(hours=3, minutes=1)
    later = scrape()
    assert (later["grillo_beat_overdue", "observer"], later["grillo_beat_overdue", "compaction"]) == (1, 0)
    assert later["grillo_beat_success_age_seconds", "observer"] == pytest.approx(181 * 60, abs=30)
