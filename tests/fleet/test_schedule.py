"""Beat processes, and a fleet whose servers restart under it."""

import json
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from redbeat.decoder import RedBeatJSONEncoder

from tests.support.fleet import wait_for
from tests.support.fleet_fixtures import *  # noqa: F403

ZONE = "Pacific/Chatham"  # UTC+12:45 or +13:45


@pytest.fixture(scope="module")
def night(fleet):
    """Compaction's time: the minute that began just before the schedule first ran."""
    fleet.sql("CREATE TABLE config (config_key text, value text); INSERT INTO config VALUES ('TZ', %(tz)s)", tz=ZONE)
    night = datetime.now(ZoneInfo(ZONE)).replace(second=0, microsecond=0)
    fleet.environment |= {
        "GRILLO_TIMEZONE": None,
        "GRILLO_COMPACT_TIME": f"{night:%H:%M}",
        "GRILLO_OBSERVER_INTERVAL": 2,
        "GRILLO_FAILURE_RECOVERY_INTERVAL": 1,
    }
    return night


@pytest.fixture(scope="module")
def beats(fleet, night):
    return [fleet.beat(), fleet.beat()]


@pytest.fixture(scope="module", autouse=True)
def workers(fleet, beats):
    worker = fleet.worker(concurrency=8).wait_until_ready()
    for beat in beats:
        beat.wait_until_ready()
    return [worker]


def leader(beats):
    wait_for(lambda: any(beat.led_since() for beat in beats if beat.alive))
    return max((beat for beat in beats if beat.alive), key=lambda beat: beat.led_since())


def wait_for_a_scheduled_run(fleet):
    sql = "SELECT 1 FROM grillo.runs WHERE beat = 'observer' AND slot IS NOT NULL AND started_at > %(now)s"
    now = datetime.now(UTC)
    wait_for(lambda: fleet.sql(sql, now=now), what="a scheduled run")


def test_beat_alone_fires_all_three_beats_and_compaction_by_the_hosts_zone(fleet, beats, night, model, telegram):
    fleet.line("telegram_bot/201", hours=0.5)
    failure, day = fleet.failed_turn("telegram_bot/202"), fleet.diary(days=5)

    assert fleet.outcome(failure) == "recovered"
    wait_for(lambda: len(telegram.messages) == 2)
    assert {message.path for message in telegram.messages} == {"telegram_bot/201", "telegram_bot/202"}
    # A night before the first start was not missed.
    assert fleet.call("compact_nightly", scheduled=True).get(timeout=30) == {"started": False, "reason": "not_due"}

    # As if the schedule had been running for five minutes. In any other zone the time would still not have come.
    earlier = (night - timedelta(minutes=5)).astimezone(UTC)
    fleet.sql("UPDATE grillo.state SET value = %(at)s WHERE key = 'scheduled_since'", at=str(earlier.timestamp()))
    entry = "grillo:redbeat:grillo.compact_nightly"
    fleet.redis.hset(entry, "meta", json.dumps({"last_run_at": earlier}, cls=RedBeatJSONEncoder))
    fleet.redis.zadd("grillo:redbeat::schedule", {entry: earlier.timestamp()})

    wait_for(lambda: "Sending due task grillo.compact_nightly" in leader(beats).logs(), what="the nightly tick")
    wait_for(lambda: fleet.memories_of(day))
    assert fleet.column("SELECT slot FROM grillo.runs WHERE beat = 'compaction'") == [f"{night:%Y-%m-%d}"]


@pytest.mark.parametrize("server", ["valkey", "postgres"])
def test_the_schedule_and_owed_work_come_back_unaided_after_a_restart(fleet, beats, workers, model, telegram, server):
    processes = {process: process.pid for process in (*beats, *workers) if process.alive}
    model.stop()
    failure = fleet.failed_turn(path := f"telegram_bot/{210 + len(server)}")
    sql = "SELECT 1 FROM grillo.replies WHERE failure_id = %(id)s AND attempt > 0"
    wait_for(lambda: fleet.sql(sql, id=failure), what="a first try")
    # A task that is lost from the queue comes back with its lease, 30 s on. Here none is queued.
    fleet.sql("UPDATE grillo.holds SET until = now() + interval '1 h'")
    wait_for(lambda: not fleet.sql("SELECT 1 FROM grillo.replies WHERE lease_until > now()"))
    # A worker keeps such a task unacknowledged, as it does the one that ends a short wait.
    fleet.app.send_task("grillo.sweep", kwargs={"waking": True}, countdown=100, ignore_result=True)
    wait_for(lambda: not fleet.depth("celery"))

    getattr(fleet, server).kill()
    model.start()
    getattr(fleet, server).start()
    wait_for_a_scheduled_run(fleet)
    fleet.sql("UPDATE grillo.holds SET until = now()")

    assert fleet.outcome(failure) == "recovered"
    assert [message.path for message in telegram.messages] == [path]
    assert fleet.redis.zcard("grillo:redbeat::schedule") >= 5
    assert all(process.alive and process.pid == pid for process, pid in processes.items())


def test_one_of_two_beats_ticks_and_the_other_takes_over_within_20_seconds(fleet, beats):
    first = leader(beats)
    second = next(beat for beat in beats if beat is not first)
    ticks, led, start = second.logs().count("Sending due task"), second.led_since(), time.time()
    for _ in range(10):  # Ticks that piled up.
        fleet.call("observe", scheduled=True)
    wait_for_a_scheduled_run(fleet)
    assert second.logs().count("Sending due task") == ticks

    first.kill()
    killed = time.time()
    sql = "SELECT count(*) FROM grillo.runs WHERE beat = 'observer' AND started_at > to_timestamp(%(start)s)"
    assert fleet.value(sql, start=start) <= (time.time() - start) // 2 + 2

    wait_for(lambda: second.led_since() > led, timeout=20 - (time.time() - killed), what="the takeover")
    wait_for_a_scheduled_run(fleet)
    assert second.logs().count("Sending due task") > ticks
