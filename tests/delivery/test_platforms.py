"""What is particular to each platform."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from grillo_tasks.delivery.transports import check_transports, transport_for
from grillo_tasks.delivery.transports.base import NotNow, Part, Refused, Unknown
from grillo_tasks.delivery.transports.discord_markdown import escape
from grillo_tasks.settings import GrilloError, settings
from tests.support.platforms import Moved, RateLimit, Reply, TakeAndDrop
from tests.support.platforms.discord import render
from tests.support.platforms.fixtures import PATHS, configure, discord, failure, matrix, send, telegram, webhook

__all__ = ["configure", "discord", "matrix", "telegram", "webhook"]


@pytest.mark.parametrize(
    "address, lands", [("5", "5"), ("5/8", "5/8"), ("5/9", "5"), ("-100/9", "-100/9"), ("-100/1", "-100")]
)
def test_telegram_finds_topics_the_general_topic_and_a_dm_under_a_false_thread(telegram, address, lands):
    telegram.dm_topics.add("telegram_bot/5/8")
    send(f"telegram_bot/{address}")
    assert [message.path for message in telegram.messages] == [f"telegram_bot/{lands}"]


def test_telegram_does_not_try_a_dm_without_its_thread_after_a_lost_answer(telegram):
    telegram.dm_topics.add("telegram_bot/5/8")
    telegram.script = lambda message: TakeAndDrop()
    assert (type(failure("telegram_bot/5/8")), len(telegram.requests)) == (Unknown, 1)


def test_a_gone_or_closed_telegram_topic_closes_the_chat_and_spills_nowhere(telegram):
    telegram.deleted |= {"telegram_bot/-100/2", "telegram_bot/6"}
    telegram.closed.add("telegram_bot/-100/3")
    assert all(failure(path).chat_closed for path in telegram.deleted | telegram.closed)
    assert not telegram.messages


def test_a_moved_telegram_group_is_refused_with_its_new_id(telegram):
    telegram.script = lambda message: Moved(-1009876)
    error = failure("telegram_bot/-5")
    assert error.chat_closed and "telegram_bot/-1009876" in str(error)


def test_a_misshapen_telegram_token_is_named_and_cannot_change_the_route(telegram, configure):
    configure({"GRILLO_TELEGRAM_TOKEN": "a/../b?c"})
    assert "GRILLO_TELEGRAM_TOKEN" in str(failure("telegram_bot/5"))
    assert telegram.requests[0].target.split("/")[2:] == ["sendMessage"]


@pytest.mark.parametrize("text", ["😀😀 @ana_b, (@bob) 你好@carl", "@name " * 150])
def test_names_in_a_telegram_group_ping_nobody(telegram, text):
    send("telegram_bot/-100", text)
    assert [(message.text, message.pings) for message in telegram.messages] == [(text, [])]
    assert telegram.pings(text, [])


def test_telegram_links_and_mail_addresses_stay_plain(telegram):
    send("telegram_bot/-100", "https://example.org/@ana or ana@example.org")
    assert "entities" not in telegram.messages[0].payload


@pytest.mark.parametrize(
    "name, text, parts",
    [
        ("telegram", "a" * 4096, 1),
        ("telegram", "a" * 4097, 2),
        ("telegram", "😀" * 3000, 2),
        ("discord", "a" * 2000, 1),
        ("discord", "a" * 2001, 2),
        ("discord", "*" * 1001, 2),
        ("matrix", "a" * 59_000, 1),
        ("matrix", "\x01" * 11_000, 2),
        ("webhook", "a" * 100_000, 1),
    ],
    ids=lambda value: str(value)[:8].encode("unicode_escape").decode(),
)
def test_length_is_counted_as_the_platform_counts_it(request, name, text, parts):
    server = request.getfixturevalue(name)
    send(PATHS[name], text)
    assert (len(server.messages), "".join(message.text for message in server.messages)) == (parts, text)


@pytest.mark.parametrize(
    "name, everywhere, scope",
    [
        ("telegram", False, "chat"),
        ("discord", False, "chat"),
        ("discord", True, "platform"),
        ("matrix", False, "platform"),
    ],
)
def test_a_429_holds_what_the_platform_limits_for_the_time_in_its_body(request, name, everywhere, scope):
    request.getfixturevalue(name).script = lambda message: RateLimit(1.5, everywhere)
    error = failure(PATHS[name])
    assert (error.wait, error.scope) == (1.5, scope)


@pytest.mark.parametrize("path", ["discord_bot/1/2", "discord_bot/1/2/3"])
def test_discord_writes_straight_to_a_channel_or_thread(discord, path):
    discord.know(path)
    send(path)
    assert ([message.path for message in discord.messages], len(discord.requests)) == ([path], 1)


@pytest.mark.parametrize("fault", [TakeAndDrop(), Reply(500), Reply(200, b"?")])
@pytest.mark.parametrize("name", ["discord", "matrix"])
def test_a_failure_before_the_message_itself_is_never_unknown(request, name, fault):
    server = request.getfixturevalue(name)
    server.intercept = lambda request: fault
    assert (type(failure(PATHS[name])), len(server.requests)) == (NotNow, 1)


@pytest.mark.parametrize("status, code", [(404, 10003), (403, 50001), (403, 50013), (403, 160005)])
def test_a_discord_channel_that_is_gone_or_barred_closes_the_chat(discord, status, code):
    discord.script = lambda message: Reply(status, {"code": code})
    assert failure("discord_bot/1/2").chat_closed


def test_opening_discord_dms_too_fast_holds_the_platform(discord):
    discord.intercept = lambda request: Reply(400, {"code": 40003})
    error = failure("discord_bot/1")
    assert (type(error), error.wait, error.scope) == (NotNow, 30, "platform")


@pytest.mark.parametrize(
    "text",
    ["2 * 3", "<3", "https://a.org/_b_/*c*", "snake_case_name", "@everyone", "#1 at 12:30:45 [sic] ~5 a|b C:\\x"],
)
def test_what_discord_would_show_as_typed_is_not_escaped(text):
    assert escape(text) == text


@pytest.mark.parametrize(
    "text, escaped",
    [
        ("*a* _b_ `c`", r"\*a\* \_b\_ \`c\`"),
        ("~~a~~ ||b||", r"\~\~a\~\~ \|\|b\|\|"),
        ("## a\n> b\n - c\n* d\n-# e\n1. f", "\\## a\n\\> b\n \\- c\n\\* d\n\\-# e\n1\\. f"),
        ("[bank](https://a.org)", r"\[bank](https://a.org)"),
        ("<@1> <t:1> :smile:", r"<\@1> <t\:1> \:smile:"),
        (r"¯\_(ツ)_/¯", r"¯\\\_(ツ)\_/¯"),
    ],
)
def test_discord_markup_is_escaped(text, escaped):
    assert escape(text) == escaped


@hypothesis_settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*"ab1 \n*_~|`\\#>-.:[]()", "<@1>", " https://a.org/_b_ "]), max_size=30).map("".join))
def test_any_text_reads_the_same_after_discord_renders_it(text):
    assert render(escape(text)) == text


@pytest.mark.parametrize("prefix", ["matrix", "matrix_chat"])
@pytest.mark.parametrize("address", ["!a:b.org:8448/$ev/en+t/1", "!NoServerName", "!a?b#c%2F..:d/$../.."])
def test_matrix_ids_arrive_intact_whatever_they_hold(matrix, prefix, address):
    send(f"{prefix}/{address}")
    assert [message.path for message in matrix.messages] == [f"matrix/{address}"]


def test_plain_text_never_goes_to_a_room_that_has_become_encrypted(matrix):
    send("matrix/!a:b")
    matrix.encrypted.add("!a:b")
    error = failure("matrix/!a:b")
    assert error.chat_closed and "encrypted" in str(error) and len(matrix.messages) == 1


def test_a_matrix_room_that_the_bot_left_closes_the_chat(matrix):
    matrix.left.add("!a:b")
    assert failure("matrix/!a:b").chat_closed


def test_the_webhook_gets_the_documented_payload_under_the_key(webhook):
    path = "webhook/../a b?c#d"
    transport_for(path).send(Part(path, "Ciao 😀", "key-1", "manual", datetime(2026, 5, 4, 3, 2, 1, tzinfo=UTC)))
    assert webhook.messages[0].key == "key-1"
    assert webhook.messages[0].payload == {
        "type": "message.send",
        "timestamp": "2026-05-04T03:02:01+00:00",
        "data": {"interface_path": path, "text": "Ciao 😀", "beat_type": "manual"},
    }


@pytest.mark.parametrize("status, kind, wait", [(410, Refused, 3600), (502, Unknown, 30), (504, Unknown, 30)])
def test_a_webhook_that_is_gone_or_overloaded_is_left_alone(webhook, status, kind, wait):
    webhook.script = lambda message: Reply(status)
    error = failure("webhook/a")
    assert (type(error), error.wait, error.scope) == (kind, wait, "platform")


def test_any_2xx_is_the_webhooks_receipt(webhook):
    webhook.script = lambda message: Reply(202, b"thanks", take=True)
    send("webhook/a")
    assert len(webhook.messages) == 1


def test_checking_the_webhook_sends_nothing(webhook):
    assert (check_transports(), webhook.requests) == ([("GRILLO_WEBHOOK_URL", None)], [])


@pytest.mark.parametrize("secret", ["hunter2", "whsec_", "whsec_c2hvcnQ=", "whsec_" + "a-b_" * 10, "whsec_" + "a" * 33])
def test_a_bad_webhook_secret_stops_the_start(configure, secret):
    configure({"GRILLO_WEBHOOK_SECRET": secret})
    with pytest.raises(GrilloError, match=r"^GRILLO_WEBHOOK_SECRET: expected whsec_ and 24 or more bytes in base64"):
        settings()
