"""The fleet as an operator meets it: Celery's own commands, a start that fails, Flower and the logs."""

import ast
import secrets
import socket
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import pytest

from grillo_tasks import embedded
from grillo_tasks.embedded.servers import PORTS, listen_once
from grillo_tasks.settings import QUEUES
from tests.support.fleet import wait_for
from tests.support.fleet_fixtures import *  # noqa: F403
from tests.support.model import Response
from tests.support.platforms import Reply
from tests.support.world import LONG_DAY, answer

KEY, LINE, DIARY = "sk-key-MARKED", "my line is MARKED", "The diary is MARKED."


@pytest.fixture(scope="module")
def workers(fleet):
    """One at the default level and one at `info`."""
    started = [fleet.worker(loglevel=level, cortex_api_key=KEY, concurrency=6) for level in (None, "info")]
    return [worker.wait_until_ready() for worker in started]


@pytest.mark.parametrize("given", ["CELERY_APP", "CELERY_BROKER_URL"])
def test_celery_call_and_celery_result_give_a_finished_pass(fleet, workers, model, given):
    day = fleet.diary(days=len(given))
    only_broker = dict.fromkeys(fleet.environment) | {"CELERY_BROKER_URL": fleet.valkey.url}
    settings = only_broker if given == "CELERY_BROKER_URL" else {}

    task_id = fleet.run("celery", "call", "grillo.compact_now", **settings).stdout.strip()
    # With no app, Celery must be told where results are kept.
    backend = ["--result-backend", fleet.valkey.url] if settings else []
    shown = fleet.run("celery", *backend, "result", task_id, **settings)

    assert shown.returncode == 0, shown.stderr
    assert ast.literal_eval(shown.stdout)["outcomes"] == {"persisted": 1}
    assert fleet.memories_of(day) == 1


@pytest.mark.parametrize("program", ["worker", "beat"])
@pytest.mark.parametrize("key", ["GRILLO_COMPACT_TIME", "GRILLO_DATABASE_URL"])
def test_a_bad_setting_or_an_unreachable_database_stops_the_start_in_one_line(fleet, program, key):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        nowhere = f"postgresql://grillo:MARKED@127.0.0.1:{deaf.getsockname()[1]}/postgres"
        ran = fleet.run("celery", program, **{key: nowhere if "URL" in key else "25:00"})

    assert complaint(ran).startswith(f"{key}: ")
    assert "MARKED" not in ran.stdout + ran.stderr


def test_a_meaning_model_that_cannot_load_stops_a_worker_in_one_line(fleet, tmp_path):
    ran = fleet.run("celery", "worker", dup_meaning_threshold=None, HF_HUB_CACHE=tmp_path, HF_HUB_OFFLINE=1)

    assert "GRILLO_DUP_MEANING_THRESHOLD" in complaint(ran)


def complaint(ran):
    """The only line on standard error, after Celery's warning to whoever runs it as root."""
    assert ran.returncode == 1
    (line,) = ran.stderr.rpartition("_warn_or_raise_security_error(egid, euid, gid, uid,")[2].strip().splitlines()
    return line


@pytest.fixture
def flower(fleet, workers):
    options = Path(embedded.__file__).with_name("flower_options.py")
    port = next(port for port in iter(lambda: secrets.choice(PORTS), None) if _free(port))
    process = fleet.start("celery", "flower", f"--conf={options}", api_token="token", flower_port=port)
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}", auth=("grillo", "token"), trust_env=False) as client:

        def hears_events():
            assert process.alive, process.logs()
            with suppress(httpx2.TransportError):
                fleet.call("housekeep")
                return client.get("/api/tasks").json()

        wait_for(hears_events)
        yield client


def _free(port):
    with suppress(OSError):
        return listen_once("127.0.0.1", port) is None


# Postgres quotes the chat's line in its error, as it does a row that breaks a constraint.
CRASH = """
    CREATE FUNCTION crash() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        RAISE 'cannot take %', (SELECT max(message_text) FROM chat_history_cache WHERE interface_path = NEW.chat);
    END $$;
    CREATE TRIGGER crash BEFORE INSERT ON grillo.outbox
        FOR EACH ROW WHEN (NEW.chat LIKE '%4') EXECUTE FUNCTION crash();
    CREATE TRIGGER crash BEFORE INSERT ON grillo.drafts FOR EACH ROW EXECUTE FUNCTION crash();
"""


def test_no_chat_text_or_secret_shows_in_flower_results_or_logs(fleet, workers, flower, model, telegram):
    def quoting_model(call):
        quote = {"error": {"message": f"{call.headers['authorization']} {call.prompt}"}}
        if "(0)" in call.user or ("summary" in call.keys and len(model.calls) % 2):
            return Response(400, quote)
        return (
            answer(call)
            if call.keys
            else f"Otters would agree with you, and so do I: {LINE}. They hold hands while they sleep."
        )

    def quoting_telegram(request):
        status = {"1": 400, "2": 500}.get(str(request.json["chat_id"])[-1])
        return status and Reply(status, {"ok": False, "description": f"{request.target} {request.json}"})

    model.script, telegram.intercept = quoting_model, quoting_telegram
    fleet.sql(CRASH)
    fleet.line("telegram_bot/399", LINE, hours=0.5)
    beat = fleet.beat()
    for number, worker in enumerate(workers):
        with alone(fleet, worker, workers):
            failures = [fleet.failed_turn(f"telegram_bot/3{number}{case}", f"{LINE} ({case})") for case in range(5)]
            fleet.call("recover")
            assert [fleet.outcome(failure) for failure in failures[:4]] == ["failed"] * 3 + ["recovered"]
            wait_for(lambda worker=worker: "failed: RaiseException" in worker.logs())
            fleet.sql("UPDATE grillo.replies SET crashes = 5 WHERE settled_at IS NULL")
            fleet.lapse()
            assert fleet.outcome(failures[4]) == "failed"
            for days in 30, 31:
                fleet.diary(days=days + 2 * number, content=f"{LONG_DAY} {DIARY}")
            assert fleet.call("compact_now", dry_run=True).get(timeout=30)["model_calls"]
            assert fleet.call("compact_now").get(timeout=30)["model_calls"]
            crashed = fleet.call("observe")
            assert "RaiseException" in str(crashed.get(timeout=30, propagate=False))
            wait_for(lambda id=crashed.id: flower.get("/api/tasks").json().get(id, {}).get("traceback"))

    beat.wait_until_ready()
    configured = wait_for(lambda: "broker_url" in (text := flower.get("/api/workers?refresh=1").text) and text)
    shown = {
        "Flower's workers": configured,
        "Flower's tasks": flower.get("/api/tasks").text,
        "Flower's metrics": flower.get("/metrics").text,
        "Flower's broker page": flower.get("/broker").text,
        **{f"{worker.name} in Flower": flower.get(f"/worker/{worker.name}@fleet").text for worker in workers},
        "results": "".join(fleet.redis.mget(fleet.redis.keys("celery-task-meta-*"))),
        **{f"the log of {process.name}": process.logs() for process in fleet.processes},
    }
    assert any(KEY in call.headers["authorization"] and DIARY in call.user for call in model.calls)
    assert (
        "MARKED" in telegram.token and "Traceback" in shown["results"] and "grillo.deliver" in shown["Flower's tasks"]
    )
    for place, text in shown.items():
        for secret in "MARKED", fleet.postgres.password, fleet.valkey.password:
            assert secret not in text, f"{place}: {text[max(text.find(secret) - 200, 0) :][:300]}"


@contextmanager
def alone(fleet, worker, workers):
    """Only this worker takes tasks."""
    others = [f"{other.name}@fleet" for other in workers if other is not worker]
    for queue in QUEUES:
        fleet.app.control.cancel_consumer(queue, destination=others, reply=True, timeout=10)
    yield
    for queue in QUEUES:
        fleet.app.control.add_consumer(queue, destination=others, reply=True, timeout=10)
