"""Calls from a Celery client that knows only the broker's URL, as `celery call` does without CELERY_APP.

Such a client writes to the unprefixed list `celery`, which another app on this Redis may use too. No worker of Grillo's
consumes that list. Grillo's own tasks are moved out of it, and every other one stays where it is.
"""

import threading
import time
from contextlib import suppress

from redis import RedisError

from grillo_tasks.jobs import locks
from grillo_tasks.settings import REDIS_PREFIX

POLL_SECONDS = 0.5
NEWEST = 50
"""How many of the list's tasks each look reads."""

# The tasks' arguments are in base64, so only the header can match.
_MOVE = """
local tasks = redis.call('LRANGE', KEYS[1], 0, ARGV[1] - 1)
for place = #tasks, 1, -1 do
    if string.find(tasks[place], '"task": "grillo.', 1, true) then
        redis.call('LREM', KEYS[1], 1, tasks[place])
        redis.call('LPUSH', KEYS[2], tasks[place])
    end
end
"""


def start_fetching() -> None:
    threading.Thread(target=_fetch, name="grillo-bare-calls", daemon=True).start()


def _fetch() -> None:
    move = locks.client().register_script(_MOVE)
    while True:
        with suppress(RedisError):
            move(["celery", f"{REDIS_PREFIX}celery"], [NEWEST])
        time.sleep(POLL_SECONDS)
