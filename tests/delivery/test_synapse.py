"""The Matrix transport against a real homeserver. SYNAPSE_VENV names a virtual environment with matrix-synapse."""

import json
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

import httpx2
import pytest

from grillo_tasks.delivery.transports import check_transports, transport_for
from grillo_tasks.delivery.transports.base import NotNow, Part
from tests.support.platforms.fixtures import configure, failure, send

__all__ = ["configure"]

pytestmark = pytest.mark.skipif(not os.environ.get("SYNAPSE_VENV"), reason="SYNAPSE_VENV is not set")
PYTHON = Path(os.environ.get("SYNAPSE_VENV", "")).absolute() / "bin/python"
BURST = 20


@pytest.fixture(scope="module")
def synapse(tmp_path_factory):
    home = tmp_path_factory.mktemp("synapse")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    roomy = {"per_second": 1000, "burst_count": 1000}
    config = {
        "server_name": "localhost",
        "report_stats": False,
        "listeners": [
            {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http", "resources": [{"names": ["client"]}]}
        ],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "signing_key_path": "signing.key",
        "macaroon_secret_key": "only for this test",
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        "rc_registration": roomy,
        "rc_message": {"per_second": 0.01, "burst_count": BURST},
    }
    (home / "config.yaml").write_text(json.dumps(config))
    command = [PYTHON, "-m", "synapse.app.homeserver", "-c", "config.yaml"]
    subprocess.run([*command, "--generate-keys"], cwd=home, check=True)
    with (
        subprocess.Popen(command, cwd=home, stderr=subprocess.PIPE, text=True) as process,
        ThreadPoolExecutor() as pool,
    ):
        try:
            log = []
            for line in process.stderr:
                log.append(line)
                if "Synapse now listening" in line:
                    break
            else:
                pytest.fail("".join(log))
            pool.submit(process.stderr.read)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


class Account:
    def __init__(self, url):
        self.url, self.token = url, None
        made = self.ask("POST", "/register", {"password": "a password", "auth": {"type": "m.login.dummy"}})
        self.id, self.token = made["user_id"], made["access_token"]

    def ask(self, method, route, body=None):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        reply = httpx2.request(method, f"{self.url}/_matrix/client/v3{route}", json=body, headers=headers, timeout=30)
        return reply.raise_for_status().json()


class Room:
    def __init__(self, url, **options):
        self.bot, self.person = Account(url), Account(url)
        # The bot makes the room, so it has the power to ping everyone.
        self.id = self.bot.ask("POST", "/createRoom", {"preset": "public_chat", **options})["room_id"]
        self.path, self.route = f"matrix/{self.id}", f"/rooms/{quote(self.id)}"
        self.person.ask("POST", f"{self.route}/join", {})

    def say(self, who, text):
        route = f"{self.route}/send/m.room.message/{uuid4()}"
        return who.ask("PUT", route, {"msgtype": "m.text", "body": text})["event_id"]

    def seen(self):
        events = self.person.ask("GET", f"{self.route}/messages?dir=f&limit=100")["chunk"]
        return [e["content"] for e in events if e["type"] == "m.room.message" and e["sender"] == self.bot.id]

    def highlights(self):
        joined = self.person.ask("GET", f"/sync?timeout=0&filter={quote(json.dumps({'x': str(uuid4())}))}")
        return joined["rooms"]["join"][self.id]["unread_notifications"]["highlight_count"]


@pytest.fixture
def room(request, synapse, configure):
    room = Room(synapse, **getattr(request, "param", {}))
    configure({"GRILLO_MATRIX_API_URL": synapse, "GRILLO_MATRIX_TOKEN": room.bot.token})
    return room


@pytest.mark.parametrize("room", [{"room_version": "10"}, {"room_version": "12"}], indirect=True)
def test_a_resend_under_the_same_key_shows_once(room):
    for key in ("a/b.1", "a/b.1", "a/b.2"):
        transport_for(room.path).send(Part(room.path, f"Hello {key}", key, "observer"))
    assert [content["body"] for content in room.seen()] == ["Hello a/b.1", "Hello a/b.2"]


@pytest.mark.parametrize("room", [{"room_version": "3"}], indirect=True)
def test_a_message_joins_a_thread_whose_id_holds_a_slash(room):
    root = next(event for event in (room.say(room.person, "A question") for _ in range(BURST)) if "/" in event)
    send(f"{room.path}/{root}")
    relation = room.seen()[0]["m.relates_to"]
    assert (relation["rel_type"], relation["event_id"]) == ("m.thread", root)


def test_an_unknown_thread_closes_the_chat(room):
    assert failure(f"{room.path}/$unknown").chat_closed and not room.seen()


@pytest.mark.parametrize("unit", ["a", "😀", "\x01"])
def test_a_long_message_arrives_whole(room, unit):
    root = room.say(room.person, "A question")
    send(f"{room.path}/{root}", unit * 70_000)
    assert "".join(content["body"] for content in room.seen()) == unit * 70_000


def test_at_room_and_a_name_highlight_nobody_though_a_plain_event_would(room):
    text = f"@room {room.person.id} 2 * 3 <3"
    send(room.path, text)
    assert (room.seen()[0]["body"], room.highlights()) == (text, 0)
    room.say(room.bot, text)
    assert room.highlights() == 1


def test_a_429_gives_its_wait_and_took_nothing(room):
    sent = 0
    with pytest.raises(NotNow) as caught:
        while sent <= BURST:
            send(room.path)
            sent += 1
    assert caught.value.scope == "platform" and 30 < caught.value.wait <= 100
    assert len(room.seen()) == sent


def test_a_room_that_the_bot_left_or_never_joined_closes_the_chat(room):
    room.bot.ask("POST", f"{room.route}/leave", {})
    assert failure(room.path).chat_closed and failure("matrix/!unknown:localhost").chat_closed


def test_an_encrypted_room_gets_nothing(room):
    room.bot.ask("PUT", f"{room.route}/state/m.room.encryption/", {"algorithm": "m.megolm.v1.aes-sha2"})
    assert "encrypted" in str(failure(room.path)) and not room.seen()


def test_the_check_passes_until_the_token_is_revoked(room):
    assert check_transports() == [("GRILLO_MATRIX_TOKEN", None)]
    room.bot.ask("POST", "/logout", {})
    assert "GRILLO_MATRIX_TOKEN" in check_transports()[0][1]
    assert not failure(room.path).chat_closed
