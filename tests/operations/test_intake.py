import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from grillo_tasks.chats.forget import forget
from grillo_tasks.operations import intake
from grillo_tasks.operations.inputs import NewLine
from grillo_tasks.store.db import transaction
from tests.support.world import ago, wait_for


def line(path="local/a", text="Hello.", **more):
    return NewLine(interface_path=path, sender_id="7", text=text, **more)


def add(lines):
    with transaction() as db:
        return intake.add_lines(db, lines)


def forget_chat(path):
    with transaction() as db:
        return forget(db, path)


def test_a_forget_that_waits_for_its_chat_holds_up_no_other_chat(grillo):
    with ThreadPoolExecutor() as pool:
        with transaction() as db:
            intake.add_lines(db, [line("local/a")])
            forgetting = pool.submit(forget_chat, "local/a")
            wait_for(lambda: grillo.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
            assert pool.submit(add, [line("local/b")]).result(20) == 1
            assert pool.submit(forget_chat, "local/c").result(20)["muted"]
        assert forgetting.result(20)["deleted"]["lines"] == 1


def test_thousands_of_lines_of_one_time_are_each_stored_once_in_any_order_and_at_once(grillo):
    at = ago(days=1)
    lines = [line(f"local/{number % 2}", f"Line {number}", created_at=at) for number in range(3000)]
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(add, [lines, lines[::-1]])) == [0, 3000]
    others = [line("local/0", f"Other {number}", created_at=at) for number in range(3000)]
    assert [add(others), add(others + lines)] == [3000, 0]
    assert grillo.value("SELECT count(DISTINCT message_text) FROM chat_history_cache") == 6000


def test_lines_of_one_time_cost_time_in_step_with_their_number(grillo):
    def seconds(count):
        lines = [line(f"local/{count}", f"Line {number}", created_at=at) for number in range(count)]
        start = time.thread_time()
        assert [add(lines), add(lines[::-1])] == [count, 0]
        return time.thread_time() - start

    at = ago(days=1)
    seconds(1)  # The statements are compiled once.
    assert seconds(6000) < 30 * seconds(600) + 0.05


def test_an_id_is_free_again_once_its_chat_is_forgotten(grillo):
    assert add([line(id="1")]) == 1
    forget_chat("local/a")
    assert [add([line(text="Anew.", id="1")]) for _ in range(2)] == [1, 0]


def test_a_year_of_lines_with_no_ids_leaves_nothing_a_line_in_grillos_own_tables(grillo):
    grillo.set(observer_store_memories=True, outreach_quiet_minutes=10**5)
    for _ in range(12):
        add([line(text=f"Line {number}", created_at=ago(hours=number + 1)) for number in range(50)])
        grillo.run("observe")
        grillo.pass_time(days=32)
        grillo.run("housekeep")
    assert grillo.value("SELECT count(*) FROM memories") == 600
    assert [grillo.value(f"SELECT count(*) FROM grillo.{table}") for table in ("received", "noted_lines")] == [0, 0]


def test_a_lines_id_takes_about_a_hundred_bytes_however_long_it_is(grillo):
    start = ago(days=1)
    assert add([line(id=f"{n:0100}", created_at=start + timedelta(seconds=n)) for n in range(10_000)]) == 10_000
    assert grillo.value("SELECT pg_total_relation_size('grillo.received')") < 120 * 10_000
