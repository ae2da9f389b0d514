import json
from datetime import date
from pathlib import Path

import pytest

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


@pytest.mark.parametrize(
    ("kind", "bad", "cause"),
    [
        ("diary", '{"date": "1660-01-12", "text": ', "Invalid JSON"),
        ("diary", {"text": "No date."}, "date: Field required"),
        ("diary", DAY | {"date": "01/02/2024"}, "date: is not an ISO date"),
        ("diary", DAY | {"text": "a\0b"}, "text: holds a NUL"),
        ("diary", DAY | {"text": None}, "text: "),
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
