"""`grillo replay`, in a process of its own, since it moves the clock and changes the store."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.model import ScriptedModel
from tests.support.notes import note
from tests.support.platforms import Telegram
from tests.support.world import answer

START = datetime(2025, 3, 3, 19, 20, tzinfo=UTC)
NOWHERE = "postgresql://nobody@/none?host=/nonexistent"


def line(text="I planted the seedlings.", sender="Ada", **span):
    at = (START + timedelta(**span)).isoformat()
    return {"interface_path": "telegram_bot/700", "sender_id": sender, "text": text, "created_at": at}


EVENINGS = [row for day in (1, 0) for row in (line(days=day), line("Nice!", "Mira", days=day, minutes=1))]


@pytest.fixture
def replay(tmp_path):
    def run(lines, *options, **settings):
        (tmp_path / "chat.jsonl").write_text("\n".join(map(json.dumps, lines)))
        env = {key: value for key, value in os.environ.items() if not key.startswith("GRILLO_")}
        env |= {"GRILLO_TIMEZONE": "UTC", "GRILLO_DATABASE_URL": NOWHERE, "GRILLO_HOME": str(tmp_path / "home")}
        (scratch := tmp_path / "scratch").mkdir(exist_ok=True)
        command = [sys.executable, "-m", "grillo_tasks.cli", "replay", "chat.jsonl", *options]
        ran = subprocess.run(
            command, env=env | settings | {"TMPDIR": str(scratch)}, cwd=tmp_path, capture_output=True, text=True
        )
        assert not list(scratch.glob("grillo-*")), "the scratch store was left behind"
        return ran

    return run


def choices(ran):
    assert ran.returncode == 0, ran.stderr
    [chat] = json.loads(ran.stdout)["chats"]
    return chat["choices"]


def test_a_replay_shows_each_day_and_the_reason_for_each_message(replay):
    shown = replay(EVENINGS, "--bot", "Mira").stdout
    told = "18:00 outreach, 23 h after their last line, as their usual hours began; they wrote 80 min later"
    assert f"Tue 2025-03-04  --------..........Go----  {told}" in shown
    assert "held: unanswered_limit" in shown
    assert "Grillo would have sent 4 messages" in shown


def test_a_stop_in_the_file_ends_the_outreach_and_no_model_is_called(replay):
    with ScriptedModel(answer) as model:
        lines = [*EVENINGS, line("/stop", days=1, hours=1)]
        ran = replay(lines, "--bot", "Mira", "--json", GRILLO_CORTEX=model.name, GRILLO_CORTEX_URL=model.url)
        assert [(choice["at"], choice["text"]) for choice in choices(ran)] == [("2025-03-04T18:00:00+00:00", None)]
        assert not model.calls


def test_with_write_the_model_sees_only_the_past_and_nothing_is_sent(replay):
    lines = [*EVENINGS, line("/stop", days=1, hours=1), line("A word from the future.", days=2)]
    with ScriptedModel(answer) as model, Telegram() as telegram:
        settings = {"GRILLO_CORTEX": model.name, "GRILLO_CORTEX_URL": model.url, **telegram.environment}
        [choice] = choices(replay(lines, "--bot", "Mira", "--write", "--json", **settings))
        [written] = [call for call in model.calls if not call.keys]
        assert choice["status"] == "sent" and choice["text"]
        assert "seedlings" in written.prompt and "future" not in written.prompt
        assert not telegram.messages


def test_with_write_a_plan_gets_its_follow_up_after_its_day(replay):
    exam = note("plan", "Ada has an exam.", "My exam is on Wednesday", "2025-03-05")
    lines = [line("My exam is on Wednesday"), line("/stop", days=4)]
    with ScriptedModel(lambda call: {"notes": [exam]} if "notes" in call.keys else answer(call)) as model:
        ran = replay(lines, "--write", "--json", GRILLO_CORTEX=model.name, GRILLO_CORTEX_URL=model.url)
    assert [choice["at"][:10] for choice in choices(ran) if choice["follow_up"]] == ["2025-03-06"]


@pytest.mark.parametrize(
    ("lines", "options", "cause"),
    [([line() | {"created_at": None}], [], "no created_at"), (EVENINGS, ["--write"], "GRILLO_CORTEX")],
)
def test_what_cannot_be_replayed_is_refused_with_its_cause(replay, lines, options, cause):
    ran = replay(lines, *options)
    assert (ran.returncode, ran.stdout) == (1, "")
    assert cause in ran.stderr
