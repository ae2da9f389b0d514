"""A store that the first release made, with memories, mutes and work still owed."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from grillo_tasks.chats.history import History
from grillo_tasks.memory.recall.context import context
from grillo_tasks.operations import intake
from grillo_tasks.operations.inputs import NewLine
from grillo_tasks.store import clock
from grillo_tasks.store.db import transaction
from tests.support.world import LONG_DAY

MADE_AT = datetime(2027, 1, 2, 14, 42, 23, tzinfo=UTC)
HOST_TABLES = ("chat_history_cache", "ai_diary_archive", "memories", "archived_memories", "llm_failure_log")


@pytest.fixture
def released(grillo):
    grillo.rebuild(migrated=False)
    with transaction() as db:
        db.connection.connection.cursor().execute(Path(__file__).with_name("release_0_1_0.sql").read_text())
    clock.move_to(MADE_AT)
    grillo.set(outreach_usual_hours=False)
    return grillo


@pytest.fixture
def upgraded(released):
    assert released.command("migrate").code == 0
    return released


def test_it_is_refused_until_it_is_migrated_and_the_hosts_rows_then_stay_as_they_were(released):
    before = [released.sql(f"SELECT * FROM {table} ORDER BY id") for table in HOST_TABLES]
    assert "run `grillo migrate`" in released.command("status").err
    assert released.command("migrate").code == 0
    assert [released.sql(f"SELECT * FROM {table} ORDER BY id") for table in HOST_TABLES] == before
    assert released.json("status")["backlog"] == {"replies": 1, "drafts": 1, "readings": 0, "days": 2, "outbox": 3}


def test_mutes_and_opt_outs_hold(upgraded):
    verdicts = {chat["chat"]: chat["verdict"] for chat in upgraded.run("observe", dry_run=True)["chats"]}
    assert (verdicts["local/muted"], verdicts["local/stopped"]) == ("muted", "muted")


def test_the_work_that_was_owed_is_done(upgraded):
    upgraded.rest(minutes=2)
    assert [message.text for message in upgraded.telegram.messages] == ["The parcel has come.", "Otters hold hands."]
    assert [len(upgraded.said(chat)) for chat in ("local/failed", "local/quiet", "local/proposed")] == [1, 1, 0]
    assert (upgraded.statuses("replies"), upgraded.statuses("days")[3:]) == (["recovered"], ["persisted"] * 2)
    assert upgraded.json("approve", 1)["status"] == "sent"


def test_it_gains_recall_with_no_model_call(upgraded):
    upgraded.set(owner_chats="telegram_bot/7")
    with transaction() as db:
        found = context(History(db, "telegram_bot/7"), "cat ferry").passages
    assert {each.source for each in found if "ferry" in each.text} >= {"archive"}
    assert [each.source for each in found if "My cat is ill." in each.text] == ["line"]
    assert upgraded.model.calls == []


def test_its_old_passes_can_be_restored(upgraded):
    assert [upgraded.json("restore", "--run", run_id)["restored"] for run_id in (1, 2)] == [2, 1]
    (row,) = upgraded.sql("SELECT * FROM ai_diary WHERE personal_thought IS NOT NULL")
    assert (row.content, row.involved_users) == (LONG_DAY, '["Marta"]')
    assert upgraded.sql("SELECT * FROM memories") == upgraded.sql("SELECT * FROM ai_diary_archive") == []


def test_no_line_is_folded_twice_or_left_out_and_a_posted_id_is_still_known(upgraded):
    upgraded.pass_time(days=1)
    upgraded.run("housekeep")
    days = "\n".join(upgraded.column("SELECT content FROM ai_diary UNION ALL SELECT content FROM ai_diary_archive"))
    lines = upgraded.column("SELECT message_text FROM chat_history_cache")
    assert len(lines) == 9 and all(days.count(text) == lines.count(text) for text in lines)
    with transaction() as db:
        again = NewLine(interface_path="telegram_bot/7", sender_id="7", text="My cat is ill.", id="1")
        assert intake.add_lines(db, [again]) == 0
