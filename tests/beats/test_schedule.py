from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from beat_schedule import schedule
from grillo_tasks.beats.registry import BEATS, LEDGERS
from grillo_tasks.jobs import tallies
from grillo_tasks.settings import settings
from grillo_tasks.store.db import transaction
from tests.support.world import ago


def scheduled(grillo, beat):
    return grillo.value("SELECT count(*) FROM grillo.runs WHERE beat = :beat AND slot IS NOT NULL", beat=beat)


@pytest.mark.parametrize("clock", ["02:30", "03:00", "00:00"])
@pytest.mark.parametrize("start", [datetime(2026, 3, 27, 12, tzinfo=UTC), datetime(2026, 10, 23, 12, tzinfo=UTC)])
def test_each_night_has_one_slot_when_the_clocks_change(grillo, clock, start):
    grillo.set(compact_time=clock)
    moments = [start + timedelta(minutes=10 * step) for step in range(6 * 24 * 4)]
    slots = [BEATS["compaction"].timing().slot_at(moment, ZoneInfo("Europe/Rome")) for moment in moments]
    names = [slot.name for slot in slots]
    assert names == sorted(names) and len(set(names)) == 5
    assert all(slot.start <= moment < slot.end for slot, moment in zip(slots, moments, strict=True))


def test_a_first_start_is_not_a_missed_night_but_a_night_spent_down_gives_one_pass(grillo):
    grillo.set(compact_time=f"{ago(hours=2):%H:%M}")
    grillo.command("resume")
    grillo.sweep()
    assert (grillo.run("compact_nightly", scheduled=True)["reason"], scheduled(grillo, "compaction")) == ("not_due", 0)
    grillo.pass_time(days=3)
    for _ in range(3):
        grillo.sweep()
        grillo.run("compact_nightly", scheduled=True)
    assert [scheduled(grillo, beat) for beat in ("compaction", "observer")] == [1, 1]


def test_a_pause_holds_scheduled_runs_alone(grillo):
    grillo.command("resume")
    assert grillo.json("pause") == {"paused": True}
    grillo.pass_time(days=3)
    grillo.sweep()
    for task in "observe", "recover", "compact_nightly":
        assert grillo.run(task, scheduled=True) == {"started": False, "reason": "paused"}
        assert grillo.run(task)["started"]
    assert "paused" in grillo.command("status").out and grillo.json("status")["problems"] == []


def test_status_says_when_nothing_has_run_for_three_intervals(grillo):
    grillo.command("resume")
    grillo.run("observe")
    grillo.run("recover")
    grillo.pass_time(minutes=7)
    beats = grillo.json("status")["beats"]
    assert {name: beat["overdue"] for name, beat in beats.items()} == {
        "recovery": True,
        "observer": False,
        "compaction": False,
    }
    assert "recovery is overdue" in grillo.command("status").out
    grillo.sweep()
    assert grillo.json("status")["problems"] == []


def test_a_disabled_beat_is_not_scheduled(grillo):
    grillo.set(observer_enabled=False, failure_recovery_interval=7)
    entries = schedule(settings())
    assert "grillo.observe" not in entries and entries["grillo.recover"]["schedule"] == 7
    assert "disabled" in grillo.command("observe").out


def test_housekeeping_prunes_old_records_and_keeps_the_totals_and_the_means_to_restore(grillo):
    grillo.line("local/a", hours=1)
    grillo.diary()
    grillo.run("observe")
    run_id = grillo.run("compact_now")["run_id"]
    grillo.set(compact_enabled=False)
    with transaction() as db:
        before = tallies.totals(db, LEDGERS)
    grillo.pass_time(days=40)
    grillo.send("local/b", "Recent.")
    assert grillo.run("housekeep")["pruned"] == 3
    with transaction() as db:
        after = {(row.ledger, row.outcome): row for row in tallies.totals(db, LEDGERS)}
    assert any(row.prompt_tokens for row in before)
    assert all(after[row.ledger, row.outcome].prompt_tokens == row.prompt_tokens for row in before)
    assert (after["outbox", "sent"].rows, grillo.statuses("outbox")) == (2, ["sent"])
    assert grillo.json("restore", "--run", run_id)["restored"] == 1
