"""What any bot gets from the API alone: memories, recovery, and forgetting."""

import threading

import pytest

from tests.support.recall import traces
from tests.support.web import held_model
from tests.support.world import LONG_DAY, ago, wait_for

pytest_plugins = ["tests.support.web"]

ADA, YUKI = "telegram_bot/500", "local/yuki"
SECRET = "The spare key is under the heron."


def say(api, path, text, **span):
    line = {"interface_path": path, "sender_id": "7", "sender_name": "Ada", "text": text}
    line["created_at"] = ago(**span).isoformat()
    api.post("/lines", json=line).raise_for_status()
    return line


def recall(api, path, query=""):
    found = api.get("/memories", params={"interface_path": path, "q": query}).json()["memories"]
    return [memory["content"] for memory in found]


def compact(api):
    assert api.post("/compaction").json()["started"]
    wait_for(lambda: not api.get("/compaction").json()["running"])


def test_a_bot_that_only_posts_lines_gets_memories_of_each_chat_in_that_chat_alone(api, grillo):
    say(api, ADA, "I adopted two greyhounds.", days=6)
    say(api, f"{ADA}/9", "The boiler broke.", days=5)
    say(api, YUKI, "来週は京都へ引っ越します。", days=6)
    say(api, YUKI, "猫が風邪をひきました。", days=5)
    compact(api)
    assert ["boiler" in text for text in recall(api, ADA)] == [True, False]
    assert ["greyhounds" in text for text in recall(api, f"{ADA}/9", "adopting a greyhound")] == [True]
    assert ["京都" in text for text in recall(api, YUKI, "京都の引っ越し")] == [True]
    assert ["猫" in text for text in recall(api, YUKI, "猫")] == [True]
    assert recall(api, YUKI, "greyhounds") == recall(api, ADA, "京都") == recall(api, "local/new") == []
    grillo.run("observe")
    grillo.run("observe")
    prompts = [call.prompt for call in grillo.model.calls]
    assert sorted(("greyhounds" in prompt, "京都" in prompt) for prompt in prompts) == [(False, True), (True, False)]


def test_a_diary_entry_is_recalled_only_by_the_chat_that_owns_it(api):
    owned = {"text": SECRET, "created_at": ago(days=5).isoformat(), "interface_path": ADA}
    shared = {"text": "A shared day.", "created_at": ago(days=5).isoformat()}
    assert [api.post("/diary", json=entry).json()["added"] for entry in (owned, shared, owned)] == [1, 1, 0]
    compact(api)
    assert ([SECRET in text for text in recall(api, ADA)], recall(api, YUKI)) == ([True], [])


def test_a_posted_failure_is_answered_at_once_and_a_test_one_never(api, grillo):
    say(api, ADA, "Which train should I take?", seconds=5)
    api.post("/failures", json={"interface_path": ADA, "reason": "timed out", "is_test": True}).raise_for_status()
    assert grillo.statuses("replies") == []
    api.post("/failures", json={"interface_path": ADA, "reason": "timed out"}).raise_for_status()
    wait_for(lambda: grillo.statuses("replies") == ["recovered"])
    assert "Which train should I take?" in grillo.model.calls[0].prompt
    assert (len(grillo.telegram.messages), grillo.value("SELECT count(*) FROM grillo.runs")) == (1, 0)


def test_a_forgotten_chat_stays_forgotten_when_its_old_lines_come_again(api, grillo):
    old = say(api, f"{ADA}/9", SECRET, days=5)
    say(api, YUKI, "猫が風邪をひきました。", days=5)
    compact(api)
    assert "public.memories" in traces(grillo, "heron")
    assert "shared diary" in api.delete(f"/chats/{ADA}").json()["note"]
    assert api.post("/lines", json=[old, old | {"id": "new", "interface_path": ADA}]).json()["added"] == 0
    entry = {key: old[key] for key in ("interface_path", "text", "created_at")}
    assert api.post("/diary", json=entry).json()["added"] == 0
    compact(api)
    assert (traces(grillo, "heron"), len(recall(api, YUKI))) == ([], 1)
    say(api, ADA, "Hello again.", seconds=0)
    assert (traces(grillo, "Hello again"), grillo.verdict(ADA)) == (["public.chat_history_cache"], "muted")


@pytest.mark.parametrize("work", ["draft", "reply", "day"])
def test_nothing_is_written_back_for_a_chat_forgotten_during_a_model_call(api, grillo, work):
    say(api, ADA, f"{SECRET} {LONG_DAY}", minutes=20 if work == "reply" else 5 * 24 * 60)
    with held_model(grillo):
        if work == "reply":
            api.post("/failures", json={"interface_path": ADA, "reason": "timed out"})
        else:
            grillo.start("observe" if work == "draft" else "compact_now")
        assert "heron" in wait_for(lambda: grillo.model.calls)[0].prompt
        api.delete(f"/chats/{ADA}").raise_for_status()
    grillo.settle()
    assert (traces(grillo, "heron"), grillo.said()) == ([], [])
    assert (grillo.telegram.messages, recall(api, ADA), grillo.statuses("outbox")) == ([], [], [])
    assert not api.get("/compaction").json()["running"]


def test_a_message_that_is_on_its_way_leaves_no_line_in_a_chat_forgotten_meanwhile(api, grillo):
    say(api, ADA, "Where is the key?", hours=1)
    arrived, release = threading.Event(), threading.Event()
    grillo.telegram.script = lambda _: arrived.set() or (release.wait(30) and None)
    api.post("/messages", json={"interface_path": ADA, "text": SECRET})
    assert arrived.wait(30)
    api.delete(f"/chats/{ADA}").raise_for_status()
    release.set()
    grillo.settle()
    assert (traces(grillo, "heron"), len(grillo.telegram.messages)) == ([], 1)
