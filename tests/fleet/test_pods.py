"""With no container engine: the files go through their own tools, and each container's command runs as a process."""

import json
import os
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import kubernetes_validate
import pytest
import yaml
from dotenv import dotenv_values

from grillo_tasks.embedded.programs import programs
from grillo_tasks.settings import QUEUES, Settings
from tests.support.fleet import Fleet, Process, wait_for
from tests.support.model import ScriptedModel
from tests.support.world import LONG_DAY, ago, answer

ROOT = Path(__file__).parents[2]
KUBERNETES = ROOT / "workers/kubernetes"
TOKEN = "api-token-MARKED-0123456789"
REQUIRED = {"GRILLO_API_TOKEN": TOKEN, "GRILLO_TIMEZONE": "UTC", "POSTGRES_PASSWORD": "p1", "REDIS_PASSWORD": "p2"}

_LAST_STAGE = (ROOT / "workers/Dockerfile").read_text().replace("\\\n", "").rpartition("\nFROM ")[2]
IMAGE = [shlex.split(line) for line in _LAST_STAGE.splitlines()[1:] if line and not line.startswith("#")]
IMAGE_ENV = dict(word.split("=", 1) for step in IMAGE if step[0] == "ENV" for word in step[1:])
IMAGE_FILES = {step[-1]: ROOT / step[-2] for step in IMAGE if step[0] == "COPY" and step[1] != "--from=build"}


def compose_config(folder, **values):
    """What Compose makes of the file, once .env.example is copied and these values are filled in."""
    filled = "".join(f"{key}={value}\n" for key, value in values.items())
    (folder / ".env").write_text((ROOT / ".env.example").read_text() + filled)
    command = [programs("docker-compose") / "docker-compose", "--file", ROOT / "docker-compose.yml"]
    command += ["--project-directory", folder, "config", "--format=json"]
    return subprocess.run(command, env={"HOME": str(folder)}, capture_output=True, text=True)


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    ran = compose_config(tmp_path_factory.mktemp("compose"), **REQUIRED)
    assert (ran.returncode, ran.stderr) == (0, "")
    return json.loads(ran.stdout)["services"]


@pytest.fixture(scope="module")
def objects():
    return list(yaml.safe_load_all(subprocess.check_output([programs("kustomize") / "kustomize", "build", KUBERNETES])))


@pytest.fixture(scope="module")
def config_map(objects):
    return next(found["data"] for found in objects if found["kind"] == "ConfigMap")


@pytest.fixture(scope="module")
def workloads(objects):
    return {
        found["metadata"]["name"].removeprefix("grillo-"): found["spec"]
        for found in objects
        if found["kind"] in ("Deployment", "Job")
    }


def pod(workload):
    return workload["template"]["spec"]


def container(workload):
    (only,) = pod(workload)["containers"]
    return only


def test_the_manifests_fit_the_kubernetes_schemas_and_hold_no_secret(objects):
    example = yaml.safe_load((KUBERNETES / "secret.example.yaml").read_text())
    for found in (*objects, example):
        kubernetes_validate.validate(found, kubernetes_validate.latest_version(), strict=True)
    assert "Secret" not in {found["kind"] for found in objects}
    assert not example["metadata"]["name"] and not any(example["stringData"].values())


def test_every_key_in_the_examples_is_a_setting(config_map):
    secret = yaml.safe_load((KUBERNETES / "secret.example.yaml").read_text())["stringData"]
    keys = {*config_map, *secret, *IMAGE_ENV, *dotenv_values(ROOT / ".env.example")}
    assert {key[7:].lower() for key in keys if key.startswith("GRILLO_")} <= Settings.model_fields.keys()


def test_each_service_reaches_the_port_of_one_deployment(objects, workloads):
    services = [found["spec"] for found in objects if found["kind"] == "Service"]
    assert len(services) == 2
    for service in services:
        (chosen,) = [w for w in workloads.values() if service["selector"] == w["template"]["metadata"]["labels"]]
        assert service["ports"][0]["targetPort"] == container(chosen)["ports"][0]["name"]


def test_every_pod_is_confined_and_gets_no_service_variables(workloads):
    for workload in workloads.values():
        assert pod(workload)["enableServiceLinks"] is False
        assert ["USER", "{runAsUser}:{runAsGroup}".format(**pod(workload)["securityContext"])] in IMAGE
        assert container(workload)["securityContext"]["readOnlyRootFilesystem"]
        assert container(workload)["resources"]["requests"].keys() == {"cpu", "memory"}


def test_the_grace_period_covers_a_model_call(workloads, config_map):
    for name in "worker-chat", "worker-memory":
        assert pod(workloads[name])["terminationGracePeriodSeconds"] > float(config_map["GRILLO_CORTEX_TIMEOUT"])


def test_compose_runs_what_the_manifests_run(compose, workloads):
    assert compose.keys() == {*workloads, "postgres", "redis"}
    for name, workload in workloads.items():
        assert compose[name]["command"] == container(workload)["command"]
        assert compose[name].get("deploy", {}).get("replicas", 1) == workload.get("replicas", 1)
        if name.startswith("worker-"):
            minutes, seconds = divmod(pod(workload)["terminationGracePeriodSeconds"], 60)
            assert compose[name]["stop_grace_period"] == f"{minutes}m{seconds}s"


def test_compose_publishes_only_on_loopback_and_keeps_the_inner_ports(tmp_path):
    services = json.loads(compose_config(tmp_path, **REQUIRED, GRILLO_WEB_PORT=9000).stdout)["services"]
    ports = [(p["host_ip"], p["published"], p["target"]) for s in services.values() for p in s.get("ports", ())]
    assert sorted(ports) == [("127.0.0.1", "5555", 5555), ("127.0.0.1", "9000", 8420)]
    assert services["web"]["environment"]["GRILLO_WEB_PORT"] == "8420"
    assert services["web"]["environment"]["GRILLO_DATABASE_URL"] == "postgresql://grillo:p1@postgres/grillo"


@pytest.mark.parametrize("key", REQUIRED)
def test_compose_has_no_default_password_token_or_zone(tmp_path, key):
    ran = compose_config(tmp_path, **REQUIRED | {key: ""})
    assert ran.returncode and f"{key} is missing a value" in ran.stderr


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_the_redis_container_answers_its_probe_only_with_the_password(compose, tmp_path):
    service, port, path = compose["redis"], str(free_port()), {"PATH": f"{programs('valkey')}:{os.defpath}"}
    line = service["healthcheck"]["test"][1].replace("valkey-cli", f"valkey-cli -p {port}")

    def healthy(variables):
        return subprocess.run(line, shell=True, env=path | variables, capture_output=True).returncode == 0

    command = [*service["command"], "--bind", "127.0.0.1", "--port", port]
    with subprocess.Popen(command, env=path, cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: healthy(service["environment"]), 20)
            assert not healthy({})
        finally:
            server.kill()


class Container(Process):
    """A container's command, with the image's paths and the pods' ports moved to this machine's."""

    def __init__(self, fleet, name, command, places, variables):
        self.command, self.places = command, places
        self.alive_file = fleet.folder / f"{name}.alive"
        super().__init__(fleet, name, (), variables | {"GRILLO_ALIVE_FILE": self.alive_file})

    def spawn(self):
        self._run(self._here(self.command), self.environment, cwd=self.fleet.folder)

    def execute(self, command):
        return subprocess.run(
            self._here(command), env=self.environment, cwd=self.fleet.folder, capture_output=True, text=True
        )

    def passes(self, probe, spec):
        if "exec" in probe:
            return self.execute(probe["exec"]["command"]).returncode == 0
        (port,) = [port["containerPort"] for port in spec["ports"] if port["name"] == probe["httpGet"]["port"]]
        try:
            return self.get(port, probe["httpGet"]["path"]).status_code < 400
        except httpx2.TransportError:
            return False

    def get(self, port, path, **options):
        return httpx2.get(f"http://127.0.0.1:{self.places[str(port)]}{path}", timeout=20, trust_env=False, **options)

    def _here(self, words):
        for there, here in self.places.items():
            words = [word.replace(there, str(here)) for word in words]
        return words


@pytest.fixture(scope="module")
def running(workloads, config_map, tmp_path_factory):
    """The fleet, and its containers by name. The second beat is `beat-1`."""
    ports = {"GRILLO_WEB_PORT": free_port(), "GRILLO_FLOWER_PORT": free_port()}
    places = {config_map[key]: port for key, port in ports.items()} | IMAGE_FILES
    tools = tmp_path_factory.mktemp("bin")
    for path in map(Path, IMAGE_FILES):
        if IMAGE_ENV["PATH"].startswith(f"{path.parent}:"):
            (tools / path.name).symlink_to(IMAGE_FILES[str(path)])
    with ScriptedModel(answer) as model, Fleet(CELERY_APP=None, timezone=None) as fleet:
        variables = {key: value for key, value in IMAGE_ENV.items() if not key.startswith("HF_")} | config_map | ports
        variables |= {"GRILLO_CORTEX": model.name, "GRILLO_CORTEX_URL": model.url, "GRILLO_API_TOKEN": TOKEN}
        variables |= {"PATH": f"{tools}:{Path(sys.executable).parent}:{os.defpath}", "GRILLO_WEB_HOST": "127.0.0.1"}
        # Tests may run as root, which no container does.
        variables["PYTHONWARNINGS"] = "ignore:You're running the worker with superuser"

        def start(name, workload):
            return Container(fleet, name, container(workload)["command"], places, variables)

        fleet.sql("DROP SCHEMA grillo, public CASCADE; CREATE SCHEMA public")
        assert start("migrate", workloads["migrate"]).wait() == 0
        deployments = {
            f"{name}-{replica}".removesuffix("-0"): workload
            for name, workload in workloads.items()
            for replica in range(workload.get("replicas", 0))
        }
        containers = {name: start(name, workload) for name, workload in deployments.items()}
        for name, started in containers.items():
            spec = container(deployments[name])
            wait_for(lambda c=started, s=spec: not c.alive or c.passes(s["startupProbe"], s), 100, f"{name}'s start")
            assert started.alive, started.logs()
        yield fleet, containers


def probes(name, started, workloads, compose):
    """Whether each of a container's probes passes, in Kubernetes and in Compose."""
    name = name.removesuffix("-1")
    spec = container(workloads[name])
    passed = {kind: started.passes(spec[f"{kind}Probe"], spec) for kind in ("readiness", "liveness")}
    return passed | {"compose": started.execute(compose[name]["healthcheck"]["test"][1:]).returncode == 0}


def test_the_containers_pass_their_probes_do_the_work_and_log_json(running, workloads, compose):
    fleet, containers = running
    for name, started in containers.items():
        assert probes(name, started, workloads, compose) == {"readiness": True, "liveness": True, "compose": True}

    line = {"interface_path": "local/ada", "sender_id": "7", "message_text": "I planted MARKED seedlings."}
    fleet.insert("chat_history_cache", **line, created_at=ago(hours=3))
    fleet.insert("ai_diary", content=LONG_DAY, created_at=ago(days=5))
    fleet.call("observe"), fleet.call("sweep")
    assert fleet.call("compact_now").get(timeout=60)["persisted"] == 1
    wait_for(lambda: fleet.column("SELECT status FROM grillo.outbox") == ["sent"], what="the outreach")

    doctor = containers["web"].execute(["grillo", "doctor"])
    assert doctor.returncode == 0, doctor.stdout
    assert ", ".join(f"1 for {queue}" for queue in QUEUES) in doctor.stdout

    assert containers["flower"].get(5555, "/api/tasks").status_code == 401
    assert containers["flower"].get(5555, "/api/tasks", auth=("grillo", TOKEN)).status_code == 200
    for name, started in containers.items():
        lines = started.logs().splitlines()
        assert [line for line in lines if not line.startswith("{") or "MARKED" in line] == [], name
        assert all({"asctime", "levelname", "message"} <= json.loads(line).keys() for line in lines)
    assert containers["worker-delivery"].logs() and containers["worker-memory"].logs()


@pytest.mark.parametrize("name", ["worker-chat", "beat", "beat-1"])
def test_a_frozen_process_fails_its_probes_until_it_runs_again(running, workloads, compose, name):
    frozen = running[1][name]
    frozen.pause()
    try:
        os.waitid(os.P_PID, frozen.pid, os.WSTOPPED)
        os.utime(frozen.alive_file, (time.time() - 60,) * 2)
        assert probes(name, frozen, workloads, compose) == {"readiness": False, "liveness": True, "compose": False}
        os.utime(frozen.alive_file, (time.time() - 600,) * 2)
        assert not probes(name, frozen, workloads, compose)["liveness"]
    finally:
        frozen.resume()
    wait_for(lambda: all(probes(name, frozen, workloads, compose).values()))


def test_the_page_is_not_ready_without_its_store_and_every_container_stops_cleanly(running, workloads, compose):
    fleet, containers = running
    fleet.postgres.stop()
    web = probes("web", containers["web"], workloads, compose)
    assert web == {"readiness": False, "liveness": True, "compose": False}
    for started in containers.values():
        started.terminate()
    for name, started in containers.items():
        assert started.wait(25) in (0, -15), name  # uvicorn raises the signal again, once it has shut down.
    assert not any(probes("flower", containers["flower"], workloads, compose).values())
