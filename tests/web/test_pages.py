"""The token, sessions, limits and outages: what holds for every route."""

import os
import re
import socket
import subprocess
import sys
from contextlib import suppress

import httpx2

from grillo_tasks.embedded.servers import Valkey
from grillo_tasks.settings import settings
from grillo_tasks.store.pool import engine
from grillo_tasks.web import access, pages
from grillo_tasks.web.guard import MAX_BODY_BYTES
from tests.support.web import BEARER, TOKEN, free_port, sign_in
from tests.support.world import wait_for

pytest_plugins = ["tests.support.web"]

LINE = {"interface_path": "local/a", "sender_id": "7", "text": "a MARKED line"}


def first_answer(port, head, chunks=()):
    """The status of a request whose body never ends."""
    with socket.create_connection(("127.0.0.1", port), timeout=10) as connection:
        connection.sendall(f"POST /api/grillo/lines HTTP/1.1\r\nHost: localhost\r\n{head}\r\n\r\n".encode())
        for chunk in chunks:
            connection.sendall(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        return int(connection.recv(100).split()[1])


def test_every_route_but_the_probes_needs_the_token(visitor):
    paths = visitor.get("/openapi.json", headers=BEARER).json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if path not in ("/healthz", "/readyz")]
    assert len(routes) >= 17
    tabs = [("get", path) for path in ("/", "/chats", "/memories", "/docs", "/openapi.json")] + [("post", "/pause")]
    for header in b"Bearer", b"Bearer wrong", b"Bearer \xe9", f"Basic {TOKEN}".encode():
        answers = {visitor.request(*route, headers={b"Authorization": header}).status_code for route in routes + tabs}
        assert answers == {401}
    assert [visitor.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
    sign_in(visitor)
    assert {visitor.request(*route).status_code for route in routes} == {401}, "a cookie must not open the API"


def test_a_request_is_refused_before_its_body_has_arrived(site, web_port):
    bearer = f"Authorization: Bearer {TOKEN}\r\n"
    assert first_answer(web_port, "Content-Length: 100") == 401
    assert first_answer(web_port, f"{bearer}Content-Length: {MAX_BODY_BYTES + 1}") == 413
    assert first_answer(web_port, f"{bearer}Transfer-Encoding: chunked", [b" " * MAX_BODY_BYTES, b" "]) == 413


def test_bad_input_names_its_field_and_never_its_value(api, grillo):
    chat = {"interface_path": "local/a"}
    for method, url, body, field in [
        ("POST", "/lines", [LINE, LINE | {"created_at": "MARKED"}], "[1].created_at"),
        ("POST", "/lines", LINE | {"created_at": "2020-01-01T10:00"}, "created_at"),
        ("POST", "/lines", LINE | {"text": "MARKED\0"}, "text"),
        ("POST", "/lines", LINE | {"text": "MARKED" * 20_000}, "text"),
        ("POST", "/lines", [LINE] * 10_001, "body"),
        ("POST", "/lines", "MARKED", "body"),
        ("POST", "/diary", {"text": "MARKED", "interface": "local/a"}, "interface"),
        ("POST", "/failures", chat, "reason"),
        ("POST", "/messages", chat | {"text": "Hi", "beat_type": "MARKED"}, "beat_type"),
        ("PATCH", "/chats/local/a", {"timezone": "MARKED"}, "timezone"),
        ("PATCH", "/chats/local/a", {"muted": None}, "muted"),
        ("PATCH", "/chats/local/a", {"persona": "MARKED\0"}, "persona"),
        ("DELETE", "/chats/", None, "path"),
        ("GET", "/lines", None, "interface_path"),
        ("GET", "/lines?interface_path=a&after=MARKED", None, "after"),
        ("GET", "/memories?interface_path=MARKED%00", None, "interface_path"),
        ("GET", "/chats?q=MARKED%00", None, "q"),
        ("GET", "/runs?limit=1001", None, "limit"),
        ("GET", f"/messages/{2**63}", None, "id"),
    ]:
        answer = api.request(method, url, json=body)
        assert (answer.status_code, answer.json()["detail"].partition(":")[0]) == (400, field)
        assert "MARKED" not in answer.text
    for body in b"\xff", b"[" * 100_000, rb'{"interface_path": "a", "sender_id": "7", "text": "\ud800"}':
        assert api.post("/lines", content=body).status_code == 400
    assert grillo.value("SELECT count(*) FROM chat_history_cache") == 0


def test_a_chat_cannot_own_a_diary_entry_in_synths_store(api, grillo):
    grillo.rebuild("")
    answer = api.post("/diary", json={"text": "A day.", "interface_path": "local/a"})
    assert (answer.status_code, answer.json()["detail"].partition(":")[0]) == (400, "interface_path")


def test_an_error_that_quotes_a_row_reaches_neither_the_answer_nor_the_log(api, grillo, caplog):
    grillo.sql("ALTER TABLE chat_history_cache ADD CHECK (message_text = '')")
    answer = api.post("/lines", json=LINE)
    assert (answer.status_code, "CheckViolation" in caplog.text) == (500, True)
    assert "MARKED" not in answer.text + caplog.text


def test_postgres_being_away_is_a_503(api, site, monkeypatch):
    # Fresh engines read the new URL, and the cached one is left for the next test.
    monkeypatch.setattr("grillo_tasks.store.db.engine", engine.__wrapped__)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("GRILLO_DATABASE_URL", f"postgresql://u:MARKED@127.0.0.1:{closed.getsockname()[1]}/d")
        settings.cache_clear()
        answers = [api.post("/lines", json=LINE), *(api.get(site + path) for path in ("/", "/metrics", "/readyz"))]
        alive = api.get(f"{site}/healthz").status_code
    monkeypatch.setattr("grillo_tasks.store.db.engine", engine)
    assert ([(answer.status_code, "MARKED" in answer.text) for answer in answers], alive) == ([(503, False)] * 4, 200)


def test_the_session_cookie_is_not_the_token_and_ends_with_it(visitor, grillo, monkeypatch):
    assert "set-cookie" not in visitor.get("/login?token=wrong").headers
    behind_tls = visitor.post("/login", data={"token": TOKEN}, headers={"X-Forwarded-Proto": "https"})
    assert "Secure" in behind_tls.headers["set-cookie"]
    answer = visitor.get("/login", params={"token": TOKEN})
    cookie = answer.headers["set-cookie"]
    assert (answer.headers["location"], answer.headers["referrer-policy"]) == ("/", "no-referrer")
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and TOKEN not in cookie
    assert visitor.get("/").status_code == 200
    grillo.set(api_token="another")
    assert visitor.get("/").status_code == 401
    grillo.set(api_token=TOKEN)
    monkeypatch.setattr(access, "SESSION_SECONDS", -1)
    assert visitor.get("/", headers={"Accept": "text/html"}).headers["location"] == "/login"


def test_a_copy_of_the_cookie_is_refused_after_signing_out_and_other_sessions_go_on(visitor, site):
    sign_in(visitor)
    other = dict(visitor.cookies)
    key, copy = sign_in(visitor), dict(visitor.cookies)
    visitor.post("/logout", data={"csrf": key})
    visitor.post("/logout", data={"csrf": sign_in(visitor)})
    with httpx2.Client(base_url=site, cookies=copy, verify=False) as stale:
        assert stale.get("/chats").status_code == 401
        assert stale.post("/pause", data={"csrf": key, "paused": False}).status_code == 401
    assert httpx2.get(f"{site}/chats", cookies=other, verify=False).status_code == 200


def test_signing_in_leads_to_the_page_that_was_asked_for_and_never_to_another_site(visitor):
    asked = "/chat?path=local%2Fa+b"
    form = visitor.get(asked, headers={"Accept": "text/html"}, follow_redirects=True)
    assert f'name="next" value="{asked}"' in form.text
    assert f'name="next" value="{asked}"' in visitor.post("/login", data={"next": asked}, follow_redirects=True).text
    targets = [asked, "/runs/7", "//elsewhere.invalid", "/\\elsewhere.invalid", "https://elsewhere.invalid", "/\n"]
    led_to = [visitor.post("/login", data={"token": TOKEN, "next": target}).headers["location"] for target in targets]
    assert led_to == [asked, "/runs/7", "/", "/", "/", "/"]


def test_a_form_works_only_from_this_sessions_own_page(visitor, grillo):
    earlier, key = sign_in(visitor), sign_in(visitor)
    for route in (route for forms in pages.FORMS for route in forms.routes):
        url = re.sub("{.+}", "1", route.path)
        assert [visitor.post(url, data=data).status_code for data in ({}, {"csrf": earlier})] == [403, 403]
    form = {"csrf": key, "path": "local/a", "muted": True, "back": "/chats?q=a"}
    assert visitor.post("/mute", data=form, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert visitor.post("/mute", data=form | {"back": "//elsewhere.invalid"}).status_code == 400
    assert visitor.post("/compaction/start", data={"csrf": key}).status_code == 400
    assert grillo.sql("SELECT FROM grillo.chats") == []
    assert visitor.post("/mute", data=form).headers["location"] == "/chats?q=a#chat-local/a"
    assert grillo.verdict("local/a") == "muted"


def test_the_command_refuses_to_start_in_one_line(grillo, web_port):
    def refusal():
        ran = grillo.command("web")
        assert (ran.code, ran.err.count("\n")) == (1, 0)
        return ran.err

    assert refusal().startswith("grillo: GRILLO_API_TOKEN")
    grillo.set(api_token=TOKEN, web_port=web_port)
    assert refusal().startswith(f"grillo: GRILLO_WEB_PORT: port {web_port} is taken")
    grillo.set(web_port=free_port())
    grillo.rebuild(migrated=False)
    assert refusal().startswith("grillo: GRILLO_DATABASE_URL")


def test_the_command_outlasts_redis_and_logs_no_token(grillo, tmp_path):
    def ready():
        with suppress(httpx2.TransportError):
            return client.get("/readyz").status_code == 200

    port = free_port()
    with Valkey(tmp_path / "valkey") as valkey:
        own = {"GRILLO_API_TOKEN": TOKEN, "GRILLO_WEB_PORT": str(port), "GRILLO_REDIS_URL": valkey.url}
        command = [sys.executable, "-m", "grillo_tasks.cli", "web"]
        web = subprocess.Popen(command, env=os.environ | own, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        client = httpx2.Client(base_url=f"http://127.0.0.1:{port}", headers=BEARER, timeout=30)
        try:
            wait_for(ready)
            sign_in(client)
            valkey.__exit__(None, None, None)
            assert [client.get(path).status_code for path in ("/readyz", "/api/grillo/compaction")] == [200, 503]
            assert "Redis does not answer" in client.get("/").text
            assert "grillo_redis_up 0.0" in client.get("/metrics").text
            posted = client.post("/api/grillo/messages", json={"interface_path": "local/a", "text": "MARKED"})
            assert posted.json()["status"] == "pending"
        finally:
            client.close()
            web.terminate()
            log = web.communicate()[0]
    assert b"A request failed" in log and b"MARKED" not in log
