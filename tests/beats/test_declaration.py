"""Adding a beat takes its package, a line in a list and a migration."""

import json
import shutil
from pathlib import Path

import httpx2
import pytest

import grillo_tasks
from tests.support.fleet import wait_for
from tests.support.fleet_fixtures import Stage
from tests.support.web import BEARER, TOKEN, free_port

MIGRATION = """
from alembic import op

revision, down_revision = "9999", "{head}"


def upgrade():
    op.execute("CREATE TABLE grillo.greetings (LIKE grillo.drafts INCLUDING ALL)")
    op.execute("ALTER TABLE grillo.greetings ALTER reactive DROP NOT NULL")
"""


@pytest.fixture
def fleet(tmp_path):
    source, copy = Path(grillo_tasks.__file__).parent, tmp_path / "package/grillo_tasks"
    shutil.copytree(source, copy)
    shutil.copy(source.with_name("beat_schedule.py"), copy.parent)

    shutil.copytree(Path(__file__).with_name("greeter"), copy / "beats/greeter")
    listed = copy / "beats/__init__.py"
    listed.write_text(listed.read_text().replace("\n}", '\n    "greet": "grillo_tasks.beats.greeter",\n}'))
    head = max(path.name[:4] for path in (copy / "sql/versions").glob("*.py"))
    (copy / "sql/versions/9999_greetings.py").write_text(MIGRATION.format(head=head))

    settings = {"PYTHONPATH": copy.parent, "dup_meaning_threshold": "off", "api_token": TOKEN, "web_port": free_port()}
    with Stage(tmp_path, **settings) as fleet:
        yield fleet


def test_a_new_beat_gets_its_tasks_command_schedule_tab_totals_pruning_and_forgetting(fleet):
    def grillo(*words):
        return fleet.run("grillo_tasks.cli", *words).stdout

    worker, web = fleet.worker(concurrency=4), fleet.start("grillo_tasks.cli", "web")
    for chat in "local/a", "local/b":
        fleet.line(chat, minutes=1)
    assert "Wish each chat a good morning." in grillo("--help")
    worker.wait_until_ready()
    assert "2 greeted; 2 drafted" in grillo("greet")
    assert fleet.column("SELECT status FROM grillo.outbox") == ["sent"] * 2
    assert json.loads(grillo("status", "--json"))["beats"]["greeter"]["last_run"]["summary"]["greeted"] == 2

    fleet.beat(observer_enabled=False)
    wait_for(lambda: fleet.redis.exists("grillo:redbeat:grillo.greet"))
    url = f"http://127.0.0.1:{web.environment['GRILLO_WEB_PORT']}"
    with httpx2.Client(base_url=url, headers=BEARER, trust_env=False) as site:
        assert "/runs?beat=greeter" in site.get("/runs").text and "Good morning!" in site.get("/runs/1").text
        assert "Greetings" in site.get("/").text
        assert 'grillo_outcomes_total{ledger="greetings",outcome="drafted"} 2.0' in site.get("/metrics").text
        site.delete("/api/grillo/chats/local/a").raise_for_status()
    assert fleet.column("SELECT chat FROM grillo.greetings") == ["local/b"]
    fleet.sql("UPDATE grillo.greetings SET settled_at = '2020-01-01'")  # The clock of another process cannot be moved.
    assert fleet.call("housekeep").get(timeout=30)["pruned"] == 1
