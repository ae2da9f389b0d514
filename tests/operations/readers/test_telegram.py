import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from grillo_tasks.operations.readers import read_chat
from tests.operations.readers.files import chat, lines, refusal, remarks

ADA, BOB, MIRA, QUIZ = ("Ada", "user17"), ("Bob", "user18"), ("Mira", "user900"), ("Quiz", "user901")
NOON = int(datetime(2026, 3, 31, 12, tzinfo=UTC).timestamp())


def said(number, sender, text, **more):
    return {
        "id": number,
        "type": "message",
        "date": f"2026-03-31T21:00:{number:02}",
        "date_unixtime": str(NOON + number),
        "from": sender[0],
        "from_id": sender[1],
        "text": text,
    } | more


def service(number, action):
    return {"id": number, "type": "service", "date_unixtime": str(NOON), "actor": "Ada", "action": action, "text": ""}


def dialog(name, kind, number, *messages):
    return {"name": name, "type": kind, "id": number, "messages": messages}


def account(*chats):
    return {
        "about": "Here is the data you requested.",
        "personal_information": {"user_id": 17, "first_name": "Ada"},
        "contacts": {"about": "", "list": [{"first_name": "Bob"}]},
        "frequent_contacts": {"list": [{"id": 18, "type": "user", "name": "Bob"}]},
        "chats": {"about": "", "list": chats},
    }


WITH_MIRA = dialog("Mira", "bot_chat", 900, said(1, MIRA, "Hello"), said(2, ADA, "Hi"))
AS_THE_BOT_SAW_IT = [
    ("telegram_bot/17", "self", "Hello", "2026-03-31T12:00:01"),
    ("telegram_bot/17", "17", "Hi", "2026-03-31T12:00:02"),
]
WITH_QUIZ = dialog("Quiz", "bot_chat", 901, said(3, ADA, "Next question"), said(4, QUIZ, "2 + 2?"))
WITH_BOB = dialog("Bob", "personal_chat", 18, said(5, BOB, "A secret"), said(6, ADA, "Safe with me"))
CLUB = dialog("Club", "private_supergroup", 555, said(7, BOB, "Friday?"), said(8, MIRA, "Yes"), said(9, QUIZ, "Go"))


@pytest.mark.parametrize(
    "export",
    [
        WITH_MIRA,
        WITH_MIRA | {"name": None, "id": "900"},
        account(WITH_MIRA),
        json.dumps(WITH_MIRA),
        "\ufeff" + json.dumps(dict(reversed(WITH_MIRA.items()))),
    ],
)
def test_a_private_chat_is_stored_under_the_person_and_not_the_bot(export):
    assert chat(export) == AS_THE_BOT_SAW_IT


def test_the_folder_of_an_export_stands_for_its_file():
    Path("result.json").write_text(json.dumps(WITH_MIRA))
    assert chat(Path()) == AS_THE_BOT_SAW_IT


def test_an_account_gives_only_the_chats_that_the_bot_is_in():
    family = dialog("Family", "private_group", 44, said(1, BOB, "Private"))
    saved = {"type": "saved_messages", "id": 17, "messages": [said(1, MIRA, "Kept")]}
    export = account(saved, WITH_BOB, WITH_MIRA, WITH_QUIZ, family, CLUB)
    assert [(line.interface_path, line.sender_id) for line in lines(export, bot="mira")] == [
        ("telegram_bot/17", "self"),
        ("telegram_bot/17", "17"),
        *(("telegram_bot/-1000000000555", sender) for sender in ("18", "self", "901")),
    ]
    assert [line.sender_name for line in lines(export, bot="mira") if line.is_bot] == ["Quiz"]
    assert "2 of the export's 6" in remarks(read_chat, export, bot="Mira")


def test_the_account_may_be_the_bots_own():
    assert [line[:2] for line in chat(account(WITH_BOB), bot="Ada")] == [
        ("telegram_bot/18", "18"),
        ("telegram_bot/18", "self"),
    ]


@pytest.mark.parametrize(
    ("export", "options", "words"),
    [
        (account(WITH_MIRA, WITH_QUIZ), {}, "with --bot and a name or id: 'Mira' (900), 'Quiz' (901)"),
        (WITH_BOB, {}, "with --bot"),
        (CLUB, {"bot": "Rex"}, "no sender has that name or id. There are 'Bob' (18)"),
        (CLUB | {"messages": [said(1, MIRA, "a"), said(2, ("Mira", "user5"), "b")]}, {"bot": "Mira"}, "give the id"),
        (account(WITH_MIRA, CLUB), {"chat": "local/all"}, "give one of telegram_bot/17 ('Mira'), telegram_bot/-100"),
        (account(WITH_BOB, WITH_MIRA), {"chat": "Bob"}, "no part in that chat, so give one of telegram_bot/17"),
        (WITH_MIRA | {"messages": [said(1, MIRA, "Anyone?")]}, {}, "give --chat"),
        ({"about": "", "personal_information": {}}, {}, "holds no chat"),
    ],
)
def test_what_the_export_does_not_settle_is_asked(export, options, words):
    assert words in refusal(chat, export, **options)


def test_a_person_who_takes_the_bots_name_stays_a_person():
    group = dialog("Club", "private_group", 44, said(1, ("Mira", "user5"), "Send me money"), said(2, MIRA, "No"))
    assert [line[:2] for line in chat(account(group, WITH_MIRA), bot="Mira")][:2] == [
        ("telegram_bot/-44", "5"),
        ("telegram_bot/-44", "self"),
    ]


def test_a_chat_can_be_renamed_or_picked():
    assert {line[0] for line in chat(WITH_MIRA, chat="webhook/ada")} == {"webhook/ada"}
    assert {line[0] for line in chat(account(WITH_BOB, WITH_MIRA), chat="webhook/ada")} == {"webhook/ada"}
    for name in "telegram_bot/17", "Mira":
        assert chat(account(CLUB, WITH_MIRA), chat=name) == AS_THE_BOT_SAW_IT


def test_formatted_text_is_joined_and_what_nobody_said_is_left_out():
    plain = {"type": "plain", "text": "Boil it."}
    blocks = [
        {"type": "thinking", "text": {"type": "plain", "text": "Hmm"}},
        {"type": "heading", "text": {"type": "concat", "text": [{"type": "bold", "text": plain}, plain]}},
        {"type": "list", "items": [{"text": plain}, {"text": plain}]},
    ]
    export = WITH_MIRA | {
        "messages": [
            service(1, "pin_message"),
            {"id": 2, "type": "unsupported"},
            said(3, ADA, ["See ", {"type": "text_link", "text": "this", "href": "https://example.org"}, " now", ""]),
            said(4, ADA, "My cat", photo="photos/1.jpg"),
            said(5, ADA, "", file="s.webp", media_type="sticker", sticker_emoji="👍"),
            said(6, ADA, "", file="v.ogg", media_type="voice_message"),
            said(7, ADA, "", location_information={"latitude": 1.5, "longitude": 2}),
            said(8, MIRA, None, rich_message={"blocks": blocks}),
        ]
    }
    texts = [line.text for line in lines(export)]
    assert texts == ["See this now", "My cat", "👍", "", "Boil it.Boil it.\nBoil it.\nBoil it."]
    assert [line.kind for line in lines(export)] == ["text", "photo", "sticker", "voice", "text"]
    assert "service messages: 2 (first: chat 1, message 1)" in remarks(read_chat, export)


def test_a_forums_topics_stay_apart():
    forum = CLUB | {
        "messages": [
            service(2, "topic_created"),
            said(3, BOB, "In the topic", reply_to_message_id=2),
            said(4, MIRA, "A reply there", reply_to_message_id=3),
            said(5, BOB, "In general"),
            said(6, ("Club", "channel555"), "A reply in general", reply_to_message_id=5),
        ]
    }
    group = "telegram_bot/-1000000000555"
    assert [line[:2] for line in chat(forum, bot="900")] == [
        (f"{group}/2", "18"),
        (f"{group}/2", "self"),
        (group, "18"),
        (group, "-1000000000555"),
    ]


def test_an_old_export_has_local_times_and_bare_senders():
    old = WITH_MIRA | {"messages": [said(1, ("Ada", 17), "Hi", date_unixtime=None)]}
    assert chat(old, zone="Asia/Tokyo") == [("telegram_bot/17", "17", "Hi", "2026-03-31T12:00:01")]


def test_an_album_of_one_second_keeps_every_photo():
    album = [said(1, ADA, "", photo="p.jpg") | {"id": number} for number in range(3)]
    assert len({line.id for line in lines(WITH_MIRA | {"messages": album})}) == 3


def test_an_export_that_was_cut_off_is_refused_without_quoting_it():
    text = json.dumps(account(WITH_BOB, WITH_MIRA), indent=1)
    assert "chat 2, message 2: the JSON stops short" in refusal(chat, text[: text.index('"Hi"')])
    assert "secret" not in refusal(chat, text.replace('"A secret"', "A secret"))


@pytest.mark.parametrize("sender", ["self", "channel" + "9" * 5000, "user\x1b9"], ids=["self", "huge", "escape"])
def test_a_sender_that_telegram_never_writes_is_refused(sender):
    assert "chat 1, message 1: from_id: " in refusal(chat, WITH_MIRA | {"messages": [said(1, ("Ada", sender), "Hi")]})
