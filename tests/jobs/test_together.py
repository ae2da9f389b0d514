import threading
import time
from concurrent.futures import ThreadPoolExecutor

from grillo_tasks.jobs.together import together


def test_callers_share_runs_and_each_is_served_by_one_that_began_after_its_call():
    asked, seen, first_is_running, go_on = [], [], threading.Event(), threading.Event()

    @together
    def work():
        seen.append(list(asked))
        first_is_running.set()
        go_on.wait(30)
        time.sleep(0.01)

    def call(number):
        asked.append(number)
        work()
        return number in seen[-1]

    with ThreadPoolExecutor(20) as pool:
        calls = [pool.submit(call, 0)]
        first_is_running.wait(30)
        calls += [pool.submit(call, number) for number in range(1, 20)]
        while len(asked) < 20:
            time.sleep(0.01)
        go_on.set()
    assert all(each.result() for each in calls) and 2 <= len(seen) < 10
