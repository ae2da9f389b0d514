"""What holds on every platform."""

import logging
import socket
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

from grillo_tasks.delivery.transports import check_transports, platform, transport_for, wire
from grillo_tasks.delivery.transports.base import BadSetting, NotNow, Part, Refused, SendError, Unknown
from tests.support.platforms import BadRequest, Blocked, RateLimit, Reply, ServerError, TakeAndDrop, TakeAndHang
from tests.support.platforms.fixtures import PATHS, configure, discord, failure, matrix, send, telegram, webhook

__all__ = ["configure", "discord", "matrix", "telegram", "webhook"]

AWKWARD = "@everyone @room @someone 2 * 3 <3 https://example.org/a_b_c_ *waves* __init__ <b>&amp; \\o/ 😀\n# 1"


@pytest.fixture(params=PATHS)
def server(request):
    server = request.getfixturevalue(request.param)
    server.path = PATHS[request.param]
    server.secret_key = next(key for key in server.environment if not key.endswith("URL"))
    server.url_key = next(key for key in server.environment if key.endswith("URL"))
    return server


def fail_with(server, fault):
    server.script = lambda message: fault
    return failure(server.path)


def test_text_arrives_as_written_and_pings_nobody(server):
    send(server.path, AWKWARD)
    assert [(m.path, m.text, m.pings) for m in server.messages] == [(server.path, AWKWARD, [])]


@pytest.mark.parametrize("unit", ["a", "😀", '*a* "b"\n'])
def test_a_long_text_arrives_whole_and_in_order(server, unit):
    text = unit * (64_000 // len(unit.encode())) + "end"
    send(server.path, text)
    assert "".join(m.text for m in server.messages).replace("\n", "").replace(" ", "") == "".join(text.split())


def test_a_refused_connection_can_be_tried_again(server):
    server.stop()
    error = failure(server.path)
    assert (type(error), error.wait) == (NotNow, None)
    server.start()
    send(server.path)
    assert len(server.messages) == 1


def test_a_failed_tls_handshake_sent_nothing(server, configure):
    configure({server.url_key: server.url.replace("http:", "https:")})
    assert type(failure(server.path)) is NotNow


def test_no_connection_is_kept_to_go_stale(server):
    send(server.path)
    server.stop()
    assert type(failure(server.path)) is NotNow
    assert {request.headers["connection"] for request in server.requests} == {"close"}


@pytest.mark.parametrize(
    "fault, kind, wait",
    [
        (RateLimit(37), NotNow, 37),
        (Reply(408), NotNow, None),
        (BadRequest(), Refused, None),
        (Reply(403, b"<html>A firewall</html>"), Refused, None),
        (Reply(400, {"ok": False, "code": [], "errcode": {}, "parameters": 1}), Refused, None),
        (Reply(400, b"{", {"Content-Encoding": "gzip"}), Refused, None),
        (ServerError(), Unknown, None),
        (Reply(503, headers={"Retry-After": 12}), Unknown, 12),
        (TakeAndDrop(), Unknown, None),
    ],
)
def test_a_failure_is_classed_by_whether_the_part_can_have_arrived(server, fault, kind, wait):
    tries = []
    server.script = lambda message: tries.append(message) or fault
    error = failure(server.path)
    assert (type(error), error.wait, getattr(error, "chat_closed", False), len(tries)) == (kind, wait, False, 1)


def test_being_blocked_closes_the_chat(server):
    assert fail_with(server, Blocked()).chat_closed


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"", [], {}, b"[" * 100_000])
@pytest.mark.parametrize("server", ["telegram", "discord", "matrix"], indirect=True)
def test_a_200_without_a_receipt_is_unknown(server, body):
    assert type(fail_with(server, Reply(200, body))) is Unknown


@pytest.mark.parametrize("status, kind", [(301, Refused), (307, Refused), (302, Unknown), (303, Unknown)])
def test_a_redirect_is_not_followed(server, status, kind):
    error = fail_with(server, Reply(status, headers={"Location": f"{server.url}/elsewhere"}))
    assert type(error) is kind and server.url_key in str(error)
    assert "/elsewhere" not in [request.target for request in server.requests]


@pytest.mark.parametrize("server", ["telegram", "matrix"], indirect=True)
def test_a_server_that_hangs_is_left_at_the_deadline(server, monkeypatch):
    send(server.path)
    monkeypatch.setattr(platform, "SEND_SECONDS", 0.3)
    error = fail_with(server, TakeAndHang())
    assert (type(error), len(server.messages)) == (Unknown, 2) and "timeout" in str(error)


def test_an_answer_that_trickles_is_left_at_the_deadline(telegram, monkeypatch):
    send(PATHS["telegram"])
    monkeypatch.setattr(platform, "SEND_SECONDS", 0.3)
    done = threading.Event()
    telegram.script = lambda message: Reply(200, iter(lambda: b"" if done.wait(0.02) else b" ", b""))
    assert type(failure(PATHS["telegram"])) is Unknown
    done.set()


def test_an_endless_answer_is_not_read_to_its_end(telegram):
    telegram.script = lambda message: Reply(200, iter(lambda: b" " * 65536, None))
    assert type(failure(PATHS["telegram"])) is Unknown


def test_nothing_is_written_after_the_deadline(server, monkeypatch):
    monkeypatch.setattr(platform, "SEND_SECONDS", 0)
    assert (type(failure(server.path)), server.requests) == (NotNow, [])


def test_a_resend_shows_once_exactly_where_a_window_is_promised(server):
    transport, part = transport_for(server.path), Part(server.path, "Hello", "../a key.1?#" * 5, "observer")
    server.script = lambda message: TakeAndDrop()
    with pytest.raises(Unknown):
        transport.send(part)
    server.script = None
    transport.send(part)
    assert len(server.messages) == (1 if transport.resend_window else 2)


def test_sends_at_once_each_arrive_once(server):
    texts = [f"line {n}" for n in range(32)]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda text: send(server.path, text), texts))
    assert sorted(message.text for message in server.messages) == sorted(texts)


@pytest.mark.parametrize("header, wait", [("7", 7), ("", 30), ("soon", 30), ("-1", 30), ("nan", 30), ("1e99", 86400)])
def test_a_bare_429_holds_the_platform_for_a_sane_time(server, header, wait):
    error = fail_with(server, Reply(429, headers={"Retry-After": header}))
    assert (type(error), error.wait, error.scope) == (NotNow, wait, "platform")


def test_retry_after_may_be_a_date(server):
    error = fail_with(server, Reply(429, headers={"Retry-After": formatdate(time.time() + 600, usegmt=True)}))
    assert error.wait == pytest.approx(600, abs=20)


def test_a_wrong_token_names_its_setting_and_is_no_refusal_of_the_message(server, configure):
    configure({server.secret_key: server.token[:-5] + "AAAAA"})
    error = failure(server.path)
    assert type(error) is BadSetting and server.secret_key in str(error)


def test_errors_and_logs_hold_no_token_url_or_text(server, caplog):
    caplog.set_level(logging.DEBUG)
    for name in ("httpx2", "httpcore2"):
        caplog.set_level(logging.DEBUG, name)
    echo = dict.fromkeys(["description", "message", "error", "errcode", "code"], "MARKED") | {"ok": False}
    faults = [Reply(status, echo, {"Location": "/MARKED"}) for status in (302, 400, 401, 403, 429, 500)]
    errors = []
    for fault in [*faults, Reply(400, headers={"MARKED bad name": 1}), TakeAndDrop()]:
        server.script = lambda message, fault=fault: fault
        errors.append(failure(server.path, "MARKED text"))
    server.stop()
    errors.append(failure(server.path, "MARKED text"))
    assert not any(error.__context__ or error.__cause__ for error in errors)
    shown = caplog.text + "".join(line for error in errors for line in traceback.format_exception_only(error))
    assert not [secret for secret in ("MARKED", server.token, "127.0.0.1") if secret in shown]


@pytest.mark.parametrize("server", ["telegram", "discord", "matrix"], indirect=True)
def test_the_check_tells_a_sound_platform_from_a_wrong_token_and_a_dead_address(server, configure):
    assert check_transports() == [(server.secret_key, None)]
    configure({server.secret_key: "1:wrong"})
    assert server.secret_key in check_transports()[0][1]
    server.intercept = lambda request: Reply(200, b"<html>Another site</html>")
    assert server.url_key in check_transports()[0][1]
    server.stop()
    assert server.url_key in check_transports()[0][1]
    assert not server.messages


def test_a_platform_that_is_not_configured_has_no_transport(configure):
    assert [transport_for(path) for path in PATHS.values()] == [None] * 4
    assert check_transports() == []


def test_malformed_paths_have_no_transport_and_reach_no_server(telegram, discord, matrix, webhook):
    paths = [
        "local/a",
        "synth_webui/a",
        "grillo/-1",
        "telegram_bot",
        "telegram_bot/",
        "telegram_bot/@name",
        "telegram_bot/1/",
        "telegram_bot/1/2/3",
        "telegram_bot/١٢",
        "telegram_bot/0",
        "discord_bot/1/../2",
        "discord_bot/1/2?a",
        "discord_bot/1/2/3/4",
        "discord_bot/-1",
        "matrix/..",
        "matrix/#alias:a",
        "matrix/!a:b/thread",
        "matrix/!a:b/../c",
        "webhook",
        "webhook/",
    ]
    for path in [*paths, "", "telegram_bot/1\n", "telegram_bot/" + "1" * 5000]:
        assert transport_for(path) is None, path
        for sound in PATHS.values():
            with pytest.raises(SendError, match="not the path"):
                transport_for(sound).send(Part(path, "Hello", "key", "manual"))
    assert not any(server.requests for server in (telegram, discord, matrix, webhook))


def test_a_proxy_that_fails_to_open_the_tunnel_sent_nothing(telegram, configure, request):
    with socket.create_server(("127.0.0.1", 0)) as proxy, ThreadPoolExecutor() as pool:
        configure({"https_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}", "no_proxy": "", "NO_PROXY": ""})
        configure({"GRILLO_TELEGRAM_API_URL": telegram.url.replace("http:", "https:")})
        wire._client.cache_clear()
        request.addfinalizer(wire._client.cache_clear)
        error = pool.submit(failure, PATHS["telegram"])
        with proxy.accept()[0] as caller:
            assert caller.recv(4096).startswith(b"CONNECT")
        assert type(error.result()) is NotNow
