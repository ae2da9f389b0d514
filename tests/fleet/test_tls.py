"""A Redis that speaks only TLS."""

import json
import subprocess

import pytest

from grillo_tasks.embedded.programs import programs
from tests.support.fleet import Fleet, wait_for
from tests.support.web import free_port


@pytest.fixture
def tls(tmp_path):
    """The settings that reach it, with the option spelt as in Celery's manual."""
    tools, port, cert, key = programs("valkey"), free_port(), tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([tools / "openssl", *make.split(), "-keyout", key, "-out", cert], check=True, capture_output=True)
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    command = [tools / "valkey-server", *options.split(), "--tls-cert-file", cert, "--tls-key-file", key]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Ready to accept connections" in line for line in server.stdout)
            yield {"redis_url": f"rediss://127.0.0.1:{port}/0?ssl_cert_reqs=CERT_REQUIRED", "SSL_CERT_FILE": cert}
        finally:
            server.kill()


def test_a_worker_beat_and_a_command_work_over_tls_and_refuse_an_unknown_certificate(tls):
    with Fleet(dup_meaning_threshold="off", **tls) as fleet:
        worker, beat = fleet.worker(concurrency=2, loglevel="info"), fleet.beat()
        wait_for(lambda: " ready." in worker.logs() or not worker.alive)
        ran = fleet.run("grillo_tasks.cli", "recover", "--json")
        assert ran.returncode == 0, ran.stderr + worker.logs()
        assert json.loads(ran.stdout)["started"]
        wait_for(beat.led_since)
        refused = fleet.run("grillo_tasks.cli", "recover", SSL_CERT_FILE=None)
        assert refused.returncode == 1 and "GRILLO_REDIS_URL" in refused.stderr
