"""The Celery app and its configuration: `CELERY_APP=grillo_tasks.app`."""

from typing import Any

from celery import Celery, signals

from grillo_tasks import logs
from grillo_tasks.settings import QUEUES, REDIS_PREFIX, GrilloError, settings


def _configuration() -> dict[str, Any]:
    from beat_schedule import schedule  # It imports the beats, which import this module.

    return without_the_schedule() | {"beat_schedule": schedule(settings())}


def without_the_schedule() -> dict[str, Any]:
    try:
        url = settings().required_url("redis_url")
    except GrilloError as error:
        raise SystemExit(str(error)) from None
    tls = {"ssl_cert_reqs": "required"} if url.startswith("rediss:") else None
    return {
        # Celery lets CELERY_BROKER_URL override broker_url, but not the two that follow it.
        "broker_url": url,
        "broker_read_url": url,
        "broker_write_url": url,
        "broker_use_ssl": tls,
        "broker_connection_max_retries": None,
        "broker_transport_options": {
            "global_keyprefix": REDIS_PREFIX,
            "socket_timeout": 30,
            "socket_connect_timeout": 5,
            "socket_keepalive": True,
            # Keep no copy of what a worker holds: kombu's worker dies restoring one after Redis restarts.
            "ack_emulation": False,
        },
        "result_backend": url,
        "redis_backend_use_ssl": tls,
        "task_queues": {name: {"exchange": name, "routing_key": name} for name in QUEUES},
        "task_routes": ("grillo_tasks.tasks.route",),
        # Tasks are acknowledged early: the sweep, not the broker, brings back what a dead worker held.
        "task_acks_late": False,
        # Tasks wait on the network. Threads ignore time limits, so every call carries its own timeout.
        "worker_pool": "threads",
        "worker_concurrency": 3 * settings().cortex_concurrency + 96,  # With room for every platform to hang.
        "worker_prefetch_multiplier": 1,
        "worker_send_task_events": True,
        "beat_scheduler": "beat_schedule:RedBeatScheduler",
        # A standby beat takes over within the lock's 12 s, plus one 3 s loop.
        "beat_max_loop_interval": 3,
        "redbeat_key_prefix": f"{REDIS_PREFIX}redbeat:",
        "redbeat_lock_timeout": 12,
    }


app = Celery("grillo", include=["grillo_tasks.tasks"], set_as_current=False)
app.add_defaults(_configuration)
signals.heartbeat_sent.connect(logs.show_life)  # The consumer's own timer, which turns only while it is connected.


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def _set_up_logging(loglevel: int, logfile: str | None, **_: object) -> None:
    logs.configure(loglevel, logfile)
