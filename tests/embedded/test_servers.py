import json
import os
import socket
import stat
from contextlib import closing

import httpx2
import psutil
import psycopg2
import pytest
import redis

from grillo_tasks.embedded.files import private_folder
from grillo_tasks.embedded.ollama import Ollama
from grillo_tasks.embedded.servers import Postgres, Valkey
from grillo_tasks.settings import GrilloError


def query(url, sql):
    with closing(psycopg2.connect(url)) as connection, connection, connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchone()[0]


@pytest.fixture(scope="module")
def own_postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres"), durable=False) as server:
        yield server


def test_postgres_keeps_its_url_and_rows_through_a_kill_and_a_stop(own_postgres):
    url = own_postgres.url
    query(url, "CREATE TABLE kept AS SELECT 7 AS n; SELECT 1")
    own_postgres.process.kill()
    own_postgres.start()
    assert query(url, "SELECT n FROM kept") == 7
    own_postgres.stop()
    with Postgres(own_postgres.folder, durable=False) as again:
        assert again.url == url
        assert query(url, "SELECT n FROM kept") == 7
    own_postgres.start()


def test_postgres_folds_case_outside_ascii(own_postgres):
    assert query(own_postgres.url, "SELECT lower('ÀÉЖΩ')") == "àéжω"


def test_postgres_refuses_a_wrong_password(own_postgres):
    with pytest.raises(psycopg2.OperationalError, match="authentication failed"):
        psycopg2.connect(own_postgres.url.replace(own_postgres.password, "guess"))


def test_a_failed_statement_leaves_no_text_in_the_log_of_postgres(own_postgres):
    with pytest.raises(psycopg2.IntegrityError):
        query(own_postgres.url, "CREATE TABLE said (t text UNIQUE); INSERT INTO said VALUES ('hush'), ('hush')")
    assert "duplicate key" in own_postgres.output()
    assert "hush" not in own_postgres.output()


def test_postgres_is_not_root_and_its_folder_stays_shut(own_postgres):
    assert psutil.Process(own_postgres.process.pid).uids().effective != 0
    assert stat.S_IMODE(own_postgres.folder.stat().st_mode) == 0o700
    assert stat.S_IMODE((own_postgres.folder / "password").stat().st_mode) == 0o600


def test_valkey_needs_its_password_and_comes_back_empty_at_the_same_url(tmp_path):
    with Valkey(tmp_path) as valkey, redis.Redis.from_url(valkey.url) as client:
        client.set("claim", 1)
        with pytest.raises(redis.AuthenticationError), redis.Redis("127.0.0.1", valkey.port, retry=None) as stranger:
            stranger.ping()
        valkey.start()
        assert client.get("claim") is None


def test_a_server_whose_port_was_taken_between_runs_moves(tmp_path):
    with Valkey(tmp_path) as first:
        pass
    with socket.create_server(("127.0.0.1", first.port)), Valkey(tmp_path) as second:
        assert second.port != first.port
        assert second.ready()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a folder for another user")
def test_a_folder_that_another_user_made_is_refused(tmp_path):
    os.chown(tmp_path, 12345, 12345)
    with pytest.raises(GrilloError, match=r"GRILLO_HOME: .* belongs to another user"):
        private_folder(tmp_path)


def test_a_pull_shows_its_progress_and_a_failure_in_mid_stream_is_named(tmp_path, capsys):
    steps = [{"status": "pulling manifest"}, {"status": "pulling 1f2e", "total": 200, "completed": 100}]
    body = "\n".join(map(json.dumps, [*steps, {"error": "no space\nleft"}]))
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, text=body))
    with (
        httpx2.Client(base_url="http://ollama.test", transport=transport) as api,
        pytest.raises(GrilloError, match="--local-model: tiny: no space left"),
    ):
        Ollama(tmp_path, 4096)._pull(api, "tiny")
    assert "50%" in capsys.readouterr().err


def test_of_the_files_that_an_import_left_only_those_of_a_model_stay(tmp_path):
    ollama = Ollama(tmp_path, 4096)
    ollama._models = tmp_path / "models"
    for name, text in {"blobs/sha256-a1": "", "blobs/sha256-b2": "", "manifests/hub/tiny": '"sha256:a1"'}.items():
        (ollama._models / name).parent.mkdir(parents=True, exist_ok=True)
        (ollama._models / name).write_text(text)
    ollama._drop_unused(set(ollama._blobs()))
    assert [blob.name for blob in ollama._blobs()] == ["sha256-a1"]
