"""The whole schedule, and the RedBeat scheduler that emits it.

| Task                   | By default     | Setting                          |
|------------------------|----------------|----------------------------------|
| grillo.recover         | every 2 min    | GRILLO_FAILURE_RECOVERY_INTERVAL |
| grillo.observe         | every hour     | GRILLO_OBSERVER_INTERVAL         |
| grillo.compact_nightly | at 03:00       | GRILLO_COMPACT_TIME              |
| grillo.housekeep       | every 30 min   | GRILLO_BEAT_INTERVAL             |
| grillo.sweep           | every 15 s     |                                  |
"""

import logging
from typing import Any

import redbeat.schedulers
import redis
from celery import signals
from celery.schedules import crontab

from grillo_tasks.beats.registry import BEATS
from grillo_tasks.beats.schedule import note_running
from grillo_tasks.beats.timing import Nightly, Timing
from grillo_tasks.jobs import locks
from grillo_tasks.logs import show_life
from grillo_tasks.settings import SWEEP_INTERVAL, GrilloError, Settings, settings
from grillo_tasks.store import host, migrate
from grillo_tasks.store.db import transaction

log = logging.getLogger("grillo_tasks.beat")


def schedule(s: Settings) -> dict[str, dict[str, Any]]:
    tick = {"scheduled": True}  # Ticks that piled up give one run, and a beat's tick yields to `grillo pause`.
    entries = [(beat.task, _for_celery(beat.timing()), tick) for beat in BEATS.values() if beat.enabled()]
    entries += [("grillo.housekeep", s.beat_interval, {}), ("grillo.sweep", SWEEP_INTERVAL, tick)]
    return {task: {"task": task, "schedule": when, "kwargs": kwargs} for task, when, kwargs in entries}


def _for_celery(timing: Timing) -> Any:
    return crontab(hour=timing.at.hour, minute=timing.at.minute) if isinstance(timing, Nightly) else timing.seconds


class RedBeatScheduler(redbeat.schedulers.RedBeatScheduler):  # type: ignore[misc]
    """RedBeat in the host's time zone. Where RedBeat would exit on losing its lock, this one stands by again."""

    def __init__(self, app: Any, **options: Any) -> None:
        try:
            locks.check_redis()
            migrate.check_store()
            locks.refuse_another_grillo(migrate.identity())
            with transaction() as db:
                note_running(db)
                app.conf.timezone = host.of(db).zone.key
        except GrilloError as error:
            raise SystemExit(str(error)) from None
        vars(app).pop("timezone", None)  # Celery caches the zone that it read first.
        # Set here alone: Flower shows a worker's configuration, and would not mask the password in this key.
        app.conf.redbeat_redis_url = settings().required_url("redis_url")
        app.conf.redbeat_redis_options = {"socket_timeout": 10, "socket_connect_timeout": 5}
        super().__init__(app, **options)

    def tick(self, *args: Any, **options: Any) -> float:
        show_life()
        try:
            if (self.lock and self.lock.owned()) or self._lead():
                self._mend_schedule()
                return float(super().tick(*args, **options))
        except redis.RedisError as error:
            log.warning("Beat lost Redis or its lock (%s), and will try again", type(error).__name__)
        return float(self.max_interval)

    def _mend_schedule(self) -> None:
        """A Redis that is short of memory can evict any of the schedule's keys, and keep the lock."""
        client, conf = redbeat.schedulers.get_redis(self.app), self.app.redbeat_conf
        keys = [conf.key_prefix + name for name in conf.schedule]
        if client.exists(*keys) < len(keys) or None in client.zmscore(conf.schedule_key, keys):
            log.warning("Redis lost a part of the schedule, which is now written again")
            self.setup_schedule()

    def _lead(self) -> bool:
        """Take the lock if it is free, then write the schedule again: Redis may have come back empty."""
        client = redbeat.schedulers.get_redis(self.app)
        lock = client.lock(self.lock_key, timeout=self.lock_timeout, blocking=False)
        lock.lua_extend = client.register_script(redbeat.schedulers.LUA_EXTEND_TO_SCRIPT)
        self.lock: Any = None
        if lock.acquire():
            self.setup_schedule()
            self.lock = lock
            log.info("This beat leads")
            # RedBeat writes a new entry as having just run, and owed work has waited long enough.
            self.app.send_task("grillo.sweep", kwargs={"scheduled": True}, ignore_result=True)
        return self.lock is not None


# RedBeat's own standby blocks before its first tick, where it would show no life and not outlive a restart of Redis.
signals.beat_init.disconnect(redbeat.schedulers.acquire_distributed_beat_lock)
