"""Grillo on a Redis that others use too, or that evicts keys."""

from contextlib import closing

import pytest
from celery import Celery

from tests.support.fleet import Fleet, wait_for
from tests.support.fleet_fixtures import *  # noqa: F403

SCHEDULE = "grillo:redbeat::schedule"


@pytest.fixture(scope="module", autouse=True)
def workers(fleet):
    return [fleet.worker(concurrency=6).wait_until_ready()]


@pytest.fixture(scope="module")
def beat(fleet):
    fleet.redis.zadd("redbeat::schedule", {"redbeat:their.task": 1})
    fleet.redis.sadd("redbeat::statics", "their.task")
    fleet.redis.hset("redbeat:their.task", "definition", "{}")
    beat = fleet.beat(failure_recovery_interval=1)
    wait_for(beat.led_since)
    return beat


def test_another_celery_apps_tasks_and_schedule_are_untouched(fleet, workers, beat):
    url = fleet.valkey.url
    with closing(Celery(broker=url, backend=url, set_as_current=False)) as other:
        other.conf.broker_write_url = url
        for _ in range(20):
            other.send_task("their.task", ['THEIRS "task": "grillo.observe"'], ignore_result=True)
        queued = fleet.redis.lrange("celery", 0, -1)
        assert other.send_task("grillo.housekeep").get(timeout=30)["pruned"] == 0
    assert len(queued) == 20 and fleet.redis.lrange("celery", 0, -1) == queued
    assert fleet.redis.zrange("redbeat::schedule", 0, -1, withscores=True) == [("redbeat:their.task", 1)]
    assert fleet.redis.smembers("redbeat::statics") == {"their.task"}
    assert fleet.redis.exists("redbeat:their.task") and "THEIRS" not in workers[0].logs()


def test_a_grillo_with_another_store_is_refused_on_this_redis_database_and_runs_on_the_next(fleet):
    with Fleet(dup_meaning_threshold="off") as second:
        for command in ("celery", "worker"), ("celery", "beat"), ("grillo_tasks.cli", "observe"):
            ran = second.run(*command, redis_url=fleet.valkey.url)
            assert ran.returncode == 1 and "a Grillo with another store uses this Redis" in ran.stderr
        next_database = fleet.valkey.url.removesuffix("/0") + "/1"
        second.worker(concurrency=2, redis_url=next_database)
        wait_for(lambda: second.run("grillo_tasks.cli", "observe", redis_url=next_database).returncode == 0)


@pytest.mark.parametrize("evicted", [[SCHEDULE], ["grillo:redbeat:grillo.recover"]])
def test_a_schedule_that_redis_evicts_returns_while_beat_keeps_its_lock(fleet, beat, evicted):
    assert fleet.redis.delete(*evicted)
    ticks = beat.logs().count("Sending due task grillo.recover")
    wait_for(lambda: beat.logs().count("Sending due task grillo.recover") > ticks + 1)
    assert fleet.redis.zcard(SCHEDULE) == 5 and beat.logs().count("This beat leads") == 1
