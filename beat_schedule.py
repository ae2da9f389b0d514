"""The whole schedule, and the RedBeat scheduler that emits it."""

import logging
from typing import Any

import redbeat.schedulers
import redis
from celery import signals
from celery.schedules import crontab

from grillo_tasks.logs import show_life
from grillo_tasks.settings import SWEEP_INTERVAL, GrilloError, Settings, settings

log = logging.getLogger("grillo_tasks.beat")


def schedule(s: Settings) -> dict[str, dict[str, Any]]:
    nightly = crontab(hour=s.compact_time.hour, minute=s.compact_time.minute)
    tick = {"scheduled": True}  # Ticks that piled up give one run, and a beat's tick yields to `grillo pause`.
    entries = [
        (s.observer_enabled, "grillo.observe", s.observer_interval, tick),
        (s.failure_recovery_enabled, "grillo.recover", s.failure_recovery_interval, tick),
        (s.compact_enabled, "grillo.compact_nightly", nightly, tick),
        (True, "grillo.housekeep", s.beat_interval, {}),
        (True, "grillo.sweep", SWEEP_INTERVAL, tick),
    ]
    return {task: {"task": task, "schedule": when, "kwargs": kwargs} for on, task, when, kwargs in entries if on}


class RedBeatScheduler(redbeat.schedulers.RedBeatScheduler):  # type: ignore[misc]
    """RedBeat in the host's time zone. Where RedBeat would exit on losing its lock, this one stands by again."""

    def __init__(self, app: Any, **options: Any) -> None:
        from grillo_tasks.beats.schedule import note_running
        from grillo_tasks.jobs.locks import check_redis
        from grillo_tasks.store import host
        from grillo_tasks.store.db import transaction
        from grillo_tasks.store.migrate import check_store

        try:
            check_redis()
            check_store()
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
                return float(super().tick(*args, **options))
        except redis.RedisError as error:
            log.warning("Beat lost Redis or its lock (%s), and will try again", type(error).__name__)
        return float(self.max_interval)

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
