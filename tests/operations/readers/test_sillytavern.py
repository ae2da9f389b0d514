import pytest

from grillo_tasks.operations.readers import read_chat
from tests.operations.readers.files import chat, jsonl, lines, refusal, remarks

HEADER = {"user_name": "unused", "character_name": "unused", "create_date": "2026-3-5@14h00m00s", "chat_metadata": {}}


def said(name, text, at="March 5, 2026 2:20pm", **more):
    return {"name": name, "is_user": name == "Ada", "is_system": False, "send_date": at, "mes": text} | more


@pytest.mark.parametrize(
    ("written", "utc"),
    [
        ("March 5, 2026 2:20pm", "13:20:00"),
        ("March 5, 2026 12:05pm", "11:05:00"),
        ("March 6, 2026 12:05am", "23:05:00"),
        ("2026-03-05T13:20:07.250Z", "13:20:07.250000"),
        ("2026-3-5 @14h 20m 07s 82ms", "13:20:07.082000"),
        ("2026-3-5@14h20m07s", "13:20:07"),
        ("2026-03-05@14h20m07s123ms", "13:20:07.123000"),
        (1772716807000, "13:20:07"),
        ("1772716807000", "13:20:07"),
        (None, "13:00:00"),
    ],
)
def test_each_spelling_of_a_time_is_read(written, utc):
    file = jsonl(HEADER, said("Mira", "Hello", written))
    assert chat(file, chat="webhook/ada") == [("webhook/ada", "self", "Hello", f"2026-03-05T{utc}")]


def test_the_shown_swipe_is_kept_and_what_the_character_never_saw_is_not():
    file = jsonl(
        {"chat_metadata": {}},
        said("Mira", "Second try", swipes=["First try", "Second try"], swipe_id=1),
        said("SillyTavern System", "Welcome", is_system=True),
        said("System", "It rains.", extra={"type": "narrator"}),
        said("Ada", " "),
        said("Ada", "Hi", extra={}),
    )
    assert [(line.sender_id, line.sender_name, line.text) for line in lines(file)] == [
        ("self", "Mira", "Second try"),
        ("user", "Ada", "Hi"),
    ]
    assert "narrator messages: 2 (first: line 3)" in remarks(read_chat, file)


def test_two_chats_with_one_character_stay_apart():
    [first], [second] = (lines(jsonl(HEADER, said("Mira", "Hi", f"March {day}, 2026 2:20pm"))) for day in (5, 6))
    assert first.interface_path == "sillytavern/Mira/20260305-142000" != second.interface_path


def test_words_said_twice_in_a_minute_are_two_lines_known_again_in_any_zone():
    file = jsonl(HEADER, said("Ada", "yes"), said("Mira", "Sure?"), said("Ada", "yes"))
    ids = [line.id for line in lines(file)]
    assert len(set(ids)) == 3 and ids == [line.id for line in lines(file, zone="Asia/Tokyo")]


def test_a_group_needs_to_be_told_which_character_is_the_bot():
    file = jsonl(said("Mira", "Hello"), said("Rex", "Woof"))
    assert "line 2: 'Mira' and 'Rex' both speak" in refusal(chat, file)
    assert [line.sender_id for line in lines(file, bot="rex")] == ["character Mira", "self"]
    assert "--bot: no line" in refusal(chat, file, bot="Tom")


def test_a_time_that_cannot_be_read_is_named():
    assert "line 2: send_date: is not a whole date" in refusal(chat, jsonl(HEADER, said("Mira", "Hi", "yesterday")))
