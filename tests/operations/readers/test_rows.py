import json
import os
import threading
import tracemalloc
from pathlib import Path

import pytest

from grillo_tasks.operations.readers import read_chat, read_diary
from tests.operations.readers.files import chat, diary, jsonl, lines, refusal, remarks, source

TEXT = 'Yes, "café";\nand tea'
ROWS = [
    {"interface_path": "local/a", "sender_id": 7, "sender_name": "Ada", "text": TEXT},
    {"interface_path": "local/a", "sender_id": "self", "sender_name": "Mira", "text": "Good"},
]
ROWS = [row | {"created_at": f"2026-03-31T10:0{minute}:00Z"} for minute, row in enumerate(ROWS)]
TABLE = """interface_path|sender_id|sender_name|text|created_at
local/a|7|Ada|"Yes, ""café"";
and tea"|2026-03-31T10:00:00Z
local/a|self|Mira|Good|2026-03-31T10:01:00Z
"""
COMMAS = TABLE.replace("|", ",")


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        json.dumps(ROWS),
        "\ufeff" + json.dumps(ROWS),
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
        jsonl(*ROWS).replace("\n", "\r"),
        COMMAS,
        TABLE.replace("|", "\t"),
        TABLE.replace("|", ", "),
        "\ufeffsep=;\r\n" + TABLE.replace("|", ";").replace("\n", "\r\n") + ";;;;\r\n",
        "My chats\n\n" + COMMAS.replace("interface_path,sender_id", "Interface Path ,senderId").replace("text", "TEXT"),
    ],
)
def test_each_format_gives_what_json_lines_gives(content):
    assert lines(content) == lines(jsonl(*ROWS)) != []


def test_a_pipe_is_read_like_a_file():
    os.mkfifo(pipe := Path("pipe"))
    threading.Thread(target=pipe.write_text, args=[COMMAS]).start()
    assert lines(pipe) == lines(ROWS)


def test_the_options_name_the_chat_and_the_bot():
    table = "Sender Name,Text,Created At\nAda,Hi,2026-03-31T10:00Z\nMira,Hello,2026-03-31T10:01Z\n"
    assert [line[:2] for line in chat(table, chat="local/b", bot="mira")] == [("local/b", "Ada"), ("local/b", "self")]
    assert "name the chat with --chat" in refusal(chat, table)
    assert "No line is the bot's" in remarks(read_chat, table, unnamed_chat="local/b")


@pytest.mark.parametrize("no_id", [{}, {"sender_id": None}])
def test_a_name_stands_for_a_missing_id_even_on_a_photo_with_no_caption(no_id):
    (line,) = lines([{"interface_path": "local/a", "sender_name": "Ada", "kind": "photo"} | no_id])
    assert (line.sender_id, line.stored_text) == ("Ada", "[photo]")


def test_the_options_never_merge_two_chats_or_two_senders():
    assert "item 2: a second chat" in refusal(chat, [ROWS[0], ROWS[0] | {"interface_path": "local/b"}], chat="local/c")
    assert "item 2: --bot: a second sender" in refusal(chat, [ROWS[0], ROWS[0] | {"sender_id": 8}], bot="Ada")


def test_entries_with_no_text_are_left_out_and_counted():
    file = jsonl(*({"date": "2026-03-31"} | text for text in ({}, {"text": None}, {"text": " "}, {"text": "Rain."})))
    assert diary(file) == diary("date,text\n2026-03-30,\n2026-03-31,Rain.") == [("2026-03-31", "Rain.")]
    assert remarks(read_diary, file) == "Left out, no text: 3 (first: line 1)."


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (COMMAS + "local/a,7,Ada,One, two,2026-03-31T10:02:00Z", "line 5: more cells than the header"),
        (COMMAS + 'local/a,7,Ada,"One,2026-03-31T10:02:00Z\nmore\n', "line 5: a quoted cell does not end"),
        (COMMAS + 'local/a,7,Ada,"One\ntwo",\n', "line 5: created_at: missing"),
        (COMMAS.replace("sender_name", "Text"), "line 1: two columns are named text"),
        (COMMAS.encode("cp1252"), "line 2: not UTF-8"),
        (COMMAS.encode("utf-16"), "line 1: not UTF-8"),
        (json.dumps(ROWS, ensure_ascii=False).encode("cp1252"), "item 1: not UTF-8"),
        (json.dumps(ROWS)[:-1] + ",]", "item 3: Invalid JSON"),
        (json.dumps(ROWS)[:-1], "item 3: the JSON stops short"),
        ('[{"text": ' + "[" * 100_000, "item 1: nested too deeply"),
        (f"```json\n{jsonl(*ROWS)}```", "line 1: a code fence"),
        ([ROWS[0], "Hi"], "item 2: not a JSON object"),
        ([ROWS[0] | {"created_at": "2026-03-31T10:00:00"}], "item 1: created_at: Input should have timezone"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_fault_is_named_with_its_place(content, words):
    assert words in refusal(chat, content)


@pytest.mark.parametrize(
    "content",
    [
        "[31/03/2026, 14:02:11] Ada: Hi\n",
        "31/03/2026, 14:02 - Ada: Hi\n",
        "<!DOCTYPE html><html></html>",
        b"PK\x03\x04\x14\x00\x06\x00\xff",
        b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n",
        "Author,Content\nAda,Hi\n",
        [{"title": "A chat", "mapping": {}}],
        {"guild": {}, "messages": [{"id": "1", "type": "Default", "content": "Hi"}]},
        jsonl({"messages": [{"role": "user", "content": "Hi"}]}),
    ],
)
@pytest.mark.parametrize("read", [chat, diary])
def test_any_other_format_is_told_what_is_read(read, content):
    message = refusal(read, content)
    assert "not a format that Grillo reads" in message and "CSV" in message


@pytest.mark.parametrize("shape", ['{"text": "%s"}', '[{"text": "%s"}]', "sender_id,text\n7,%s"])
def test_a_huge_record_is_refused(shape):
    assert "longer than 8,000,000 bytes" in refusal(chat, shape % ("x" * 9_000_000))


@pytest.mark.parametrize("shape", ["lines", "array", "table", "telegram"])
def test_a_file_is_never_held_whole_and_shows_its_progress(shape):
    text, count = "word " * 1000, 2000
    row = ROWS[0] | {"text": text}
    message = {"id": 1, "type": "message", "date_unixtime": "1774958520", "from_id": "user7", "text": text}
    contents = {
        "lines": jsonl(row) * count,
        "array": [row] * count,
        "table": "sender_id,text,created_at\n" + f"7,{text},2026-03-31T10:00Z\n" * count,
        "telegram": {"type": "bot_chat", "id": 9, "messages": [message] * count},
    }
    shares = []
    file = source(contents[shape], chat="local/a", progress=lambda done, total: shares.append(done / total))
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_chat(file)) == count
        assert tracemalloc.get_traced_memory()[1] < file.path.stat().st_size / 10
    finally:
        tracemalloc.stop()
    assert any(0.2 < share < 0.8 for share in shares) and shares[-1] == 1
