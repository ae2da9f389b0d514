import json
import os
import threading
from datetime import date
from pathlib import Path

import pytest

from grillo_tasks.operations import imports
from grillo_tasks.store import bulk
from tests.operations.readers import test_telegram as telegram
from tests.operations.readers.test_sillytavern import HEADER, said
from tests.operations.readers.test_telegram import AS_THE_BOT_SAW_IT, WITH_BOB, WITH_MIRA, account

LINE = {
    "interface_path": "local/a",
    "sender_id": 7,
    "sender_name": "Ada",
    "text": "Hi",
    "created_at": "2026-05-01T10:00:00Z",
}
DAY = {"date": "1660-01-11", "text": "A short day.\u2028Its second half.", "heading": "ignored"}


def saved(*rows, newline="\n", encoding="utf-8"):
    lines = (row if isinstance(row, str) else json.dumps(row, ensure_ascii=False) for row in rows)
    Path("rows.jsonl").write_bytes(newline.join(lines).encode(encoding))
    return "rows.jsonl"


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/Los_Angeles"])
def test_a_day_keeps_its_date_and_is_not_added_again_even_once_archived(grillo, zone):
    grillo.set(timezone=zone)
    assert grillo.json("import", "diary", saved(DAY)) == {"read": 1, "added": 1, "skipped": 0}
    assert [result["day"] for result in grillo.run("compact_now")["results"]] == [DAY["date"]]
    grillo.set(timezone="UTC")
    assert grillo.json("import", "diary", saved("", DAY, " ", "", newline="\r\n", encoding="utf-8-sig"))["added"] == 0
    assert grillo.column("SELECT content FROM ai_diary_archive") == [DAY["text"]]
    assert grillo.value("SELECT day FROM grillo.compactions") == date(1660, 1, 11)


def test_lines_with_one_time_are_all_kept_in_order_and_only_once(grillo):
    lines = [LINE | {"text": text} for text in ("One", "Two", "Three")]
    bare = {key: value for key, value in LINE.items() if key != "created_at"}
    assert grillo.json("import", "chat", saved(*lines[:2]))["added"] == 2
    for added in 3, 0:
        assert grillo.json("import", "chat", saved(*lines, bare, bare))["added"] == added
    texts = grillo.column("SELECT message_text FROM chat_history_cache ORDER BY created_at")
    assert texts == ["One", "Two", "Three", "Hi", "Hi"]
    assert grillo.column("SELECT content FROM ai_diary ORDER BY id") == ["Ada: One\nAda: Two", "Ada: Three"]


def test_an_import_folds_the_days_of_its_own_chats_and_leaves_the_others_to_housekeeping(grillo):
    grillo.line("local/other", "It rained.", days=3)
    grillo.json("import", "chat", saved(LINE | {"interface_path": "telegram_bot/7/41"}))
    assert grillo.column("SELECT chat_id FROM ai_diary") == ["telegram_bot/7"]
    grillo.run("housekeep")
    assert grillo.column("SELECT chat_id FROM ai_diary ORDER BY id") == ["telegram_bot/7", "local/other"]


@pytest.mark.parametrize(
    ("kind", "bad", "cause"),
    [
        ("diary", '{"date": "1660-01-12", "text": ', "Invalid JSON"),
        ("diary", {"text": "No date."}, "date: Field required"),
        ("diary", DAY | {"date": "01/02/2024"}, "could be read two ways"),
        ("diary", DAY | {"text": "a\0b"}, "text: holds a NUL"),
        ("diary", DAY | {"text": ["a"]}, "text: "),
        ("diary", "[]", "object"),
        ("chat", LINE | {"created_at": "2026-05-01T10:00:00"}, "created_at: Input should have timezone"),
        ("chat", LINE | {"created_at": "2999-05-01T10:00:00Z"}, "created_at: is in the future"),
        ("chat", LINE | {"created_at": None, "date": "2021-05-01T10:00:00Z"}, "there is a key `date`"),
        ("chat", LINE | {"text": "x" * 100_001}, "text: String should have at most"),
    ],
)
def test_a_bad_line_is_named_with_its_cause_and_nothing_is_imported(grillo, kind, bad, cause):
    ran = grillo.command("import", kind, saved(DAY if kind == "diary" else LINE, "", bad))
    assert ran.code == 1 and "line 3: " in ran.err and cause in ran.err and len(ran.err) < 200
    assert grillo.sql("SELECT id FROM ai_diary UNION ALL SELECT id FROM chat_history_cache") == []


def test_a_file_that_is_missing_or_not_utf8_is_refused(grillo):
    assert "No such file" in grillo.command("import", "diary", "nowhere.jsonl").err
    assert "line 1: not UTF-8" in grillo.command("import", "diary", saved(DAY, encoding="utf-16")).err


def test_thousands_of_lines_with_one_time_keep_their_order(grillo):
    texts = [str(number) for number in range(12_000)]
    grillo.json("import", "chat", saved(*(LINE | {"text": text} for text in texts)))
    assert grillo.column("SELECT message_text FROM chat_history_cache ORDER BY created_at") == texts


def history(grillo):
    return grillo.sql("SELECT interface_path, sender_id, message_text FROM chat_history_cache ORDER BY created_at")


def test_a_telegram_account_gives_what_json_lines_gives(grillo):
    Path("result.json").write_text(json.dumps(account(WITH_BOB, WITH_MIRA)))
    ran = grillo.command("import", "chat", "result.json")
    assert ran.out == "Imported 2 of 2. Chats: telegram_bot/17.\n" and "1 of the export's 2" in ran.err
    keys = ("interface_path", "sender_id", "text", "created_at")
    clean = saved(*(dict(zip(keys, (*line[:3], f"{line[3]}Z"), strict=True)) for line in AS_THE_BOT_SAW_IT))
    assert [grillo.json("import", "chat", file)["added"] for file in (clean, "result.json")] == [0, 0]
    assert history(grillo) == [line[:3] for line in AS_THE_BOT_SAW_IT]


def test_lines_of_one_minute_keep_their_order_and_their_repeats_whatever_the_zone(grillo):
    turns = [("Mira", "Tea?"), ("Ada", "yes"), ("Ada", "yes"), ("Mira", "Sure?"), ("Ada", "yes")]
    file = saved(HEADER, *(said(*turn) for turn in turns))
    for zone, added in ("Europe/Rome", 5), ("Europe/Rome", 0), ("Asia/Tokyo", 0):
        grillo.set(timezone=zone)
        assert grillo.json("import", "chat", file, "--chat", "local/ada")["added"] == added
    assert history(grillo) == [("local/ada", "self" if name == "Mira" else "user", text) for name, text in turns]


def test_the_options_reach_the_reader_and_a_pipe_is_imported(grillo):
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_text, args=["Sender ID;Text;Created At\nRex;Hi;3/4/2026 10:00"]).start()
    grillo.json("import", "chat", "pipe", "--chat", "local/a", "--bot", "Rex", "--dates", "month-first")
    assert grillo.sql("SELECT sender_id, created_at::date FROM chat_history_cache") == [("self", date(2026, 3, 4))]


def test_a_folder_of_notes_is_imported_and_what_is_left_out_is_told(grillo):
    Path("notes").mkdir()
    Path("notes/2026-03-31.md").write_text("Rain."), Path("notes/Recipes.md").write_text("Soup.")
    assert "not named for a day: 1 (first: Recipes.md)" in grillo.command("import", "diary", "notes").err
    assert grillo.json("import", "diary", saved({"date": "31.03.2026", "text": "Rain."}))["added"] == 0
    assert grillo.column("SELECT content FROM ai_diary") == ["Rain."]


def test_a_fault_after_several_batches_still_refuses_the_whole_file(grillo, monkeypatch):
    monkeypatch.setattr(imports, "BATCH_ROWS", 2)
    ran = grillo.command("import", "chat", saved(*(LINE | {"text": text} for text in "abcde"), "{"))
    assert "line 6: " in ran.err and ran.err.endswith("Nothing was imported") and history(grillo) == []


def test_long_entries_make_smaller_batches(grillo, monkeypatch):
    monkeypatch.setattr(bulk, "BATCH_CHARS", 10)
    grillo.json("import", "diary", saved(*(DAY | {"text": letter * 6} for letter in "abcde")))
    assert grillo.column("SELECT count(*) FROM ai_diary GROUP BY xmin::text ORDER BY min(id)") == [2, 2, 1]


def test_lines_that_the_bot_has_posted_are_not_imported_again_for_a_slightly_other_time(grillo):
    at = "2026-05-01T10:00:0{}Z"
    stored = {"interface_path": "local/a", "sender_id": "7", "message_text": "Hi"}
    grillo.insert("chat_history_cache", created_at=at.format("0.7"), **stored)
    file = saved(*({**LINE, "created_at": at.format(second)} for second in (1, 3)), {**LINE, "text": "Ho"})
    assert [grillo.json("import", "chat", file)["added"] for _ in range(2)] == [2, 0]
    assert grillo.column("SELECT message_text FROM chat_history_cache ORDER BY created_at") == ["Ho", "Hi", "Hi"]


def test_a_message_that_was_edited_between_two_exports_is_stored_once_in_its_new_words(grillo):
    def imported(*messages):
        Path("result.json").write_text(json.dumps(telegram.dialog("Mira", "bot_chat", 900, *messages)))
        return grillo.json("import", "chat", "result.json")["added"]

    hello, edited = telegram.said(1, telegram.MIRA, "Hello"), {"edited": "2026-04-01T09:00:00"}
    assert imported(hello, telegram.said(2, telegram.ADA, "Exam on Friday")) == 2
    later = telegram.said(2, telegram.ADA, "Exam on Monday", **edited), telegram.said(3, telegram.ADA, "Bye", **edited)
    assert [imported(hello, *later) for _ in range(2)] == [1, 0]
    assert imported(hello, telegram.said(2, telegram.ADA, "Exam on Friday")) == 0
    assert imported(hello, telegram.said(2, telegram.ADA, "", media_type="voice_message", **edited)) == 0
    assert [line[2] for line in history(grillo)] == ["Hello", "Exam on Monday", "Bye"]
    assert "Friday" not in "".join(grillo.column("SELECT content FROM ai_diary"))
