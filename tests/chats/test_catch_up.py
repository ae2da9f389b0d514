"""One row a chat, kept up from a history that the host writes directly, late and out of order."""

from contextlib import closing

import psycopg2
import pytest

from grillo_tasks.beats.compaction import fold
from grillo_tasks.chats.catch_up import catch_up
from grillo_tasks.chats.review import review
from tests.support.world import ago

ADD = "INSERT INTO chat_history_cache (interface_path, sender_id, sender_name, message_text, created_at) VALUES %s"


@pytest.fixture
def slow_host(postgres):
    with closing(psycopg2.connect(postgres.url, options="-c search_path=public")) as connection:
        yield connection


def diary(grillo):
    return sorted(line for day in grillo.column("SELECT content FROM ai_diary") for line in day.splitlines())


def test_a_row_follows_its_lines_in_any_order_and_under_all_its_paths(grillo):
    grillo.line("telegram_bot/7/3", name="Ada L.", hours=1)
    catch_up()
    grillo.line("telegram_bot/7", name="Ada", hours=9)
    grillo.line("telegram_bot/7", sender="self", hours=8)
    catch_up()
    (row,) = grillo.sql("SELECT * FROM grillo.chats")
    assert (row.name, row.paths, row.crowd) == ("Ada L.", ["telegram_bot/7", "telegram_bot/7/3"], False)
    assert ago(hours=2) < row.human_at and ago(hours=9) < row.own_at < ago(hours=7)
    grillo.line("telegram_bot/7", sender="8", days=30)
    catch_up()
    assert grillo.sql("SELECT name, crowd FROM grillo.chats") == [("Ada L.", True)]


def test_a_line_that_commits_after_later_ones_is_seen_and_folded_once(grillo, slow_host):
    slow_host.cursor().execute(ADD, [("local/a", "7", "Ada", "/stop", ago(days=3))])
    grillo.line("local/a", "Second.", days=2)
    for _ in range(3):
        grillo.run("housekeep")
    slow_host.commit()
    for _ in range(2):
        grillo.run("housekeep")
    assert diary(grillo) == ["Ada: /stop", "Ada: Second."]
    assert grillo.run("observe")["verdicts"] == {"muted": 1}


def test_a_host_that_is_always_writing_does_not_stop_the_folding(grillo, slow_host):
    for number in range(3):
        slow_host.cursor().execute(ADD, [("local/b", "7", "Ada", "Busy.", ago(seconds=number))])
        grillo.line("local/a", f"Line {number}.", days=2, seconds=number)
        grillo.run("housekeep")
        slow_host.commit()
    assert diary(grillo) == ["Ada: Line 0.", "Ada: Line 1."]


def test_todays_lines_wait_while_a_backfilled_one_is_folded(grillo):
    grillo.line("local/a", "Today.")
    grillo.line("local/a", "Last week.", days=7)
    assert (grillo.run("housekeep")["folded"], diary(grillo)) == (1, ["Ada: Last week."])
    grillo.line("local/a", "Last month.", days=30)
    grillo.pass_time(days=1)
    assert [grillo.run("housekeep")["folded"] for _ in range(2)] == [2, 0]
    assert diary(grillo) == ["Ada: Last month.", "Ada: Last week.", "Ada: Today."]


def test_a_scan_and_a_fold_touch_only_the_chats_that_changed(grillo):
    for number in range(5):
        grillo.line(f"local/{number}", days=2)
    grillo.run("housekeep")
    review()
    versions = "SELECT chat, xmin::text FROM grillo.chats"
    before = set(grillo.sql(versions))
    grillo.line("local/3", days=3)
    review()
    grillo.run("housekeep")
    assert [chat for chat, _ in set(grillo.sql(versions)) - before] == ["local/3"]


def test_a_fold_reads_a_chats_new_lines_and_not_its_history(grillo, monkeypatch):
    def counted(db, *args):
        sql = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'chat_history_cache'"
        before = db.sql(sql).scalar_one()
        made = real(db, *args)
        read.append(db.sql(sql).scalar_one() - before)
        return made

    grillo.sql("""
        INSERT INTO chat_history_cache (interface_path, sender_id, message_text, created_at)
        SELECT 'local/a', '7', 'Old.', now() - interval '5 days' - n * interval '1 min'
        FROM generate_series(1, 10000) n;
        ANALYZE chat_history_cache
    """)
    real, read = fold._fold, []
    monkeypatch.setattr(fold, "_fold", counted)
    grillo.run("housekeep")
    grillo.line("local/a", "New.", days=2)
    assert grillo.run("housekeep")["folded"] == 1
    assert read[0] >= 10_000 and read[-1] < 100


def test_a_changed_setting_reaches_every_stored_verdict(grillo):
    grillo.line("local/a", minutes=10)
    assert grillo.run("observe", dry_run=True)["verdicts"] == {"live_conversation": 1}
    grillo.set(outreach_quiet_minutes=5)
    assert grillo.run("observe", dry_run=True)["verdicts"] == {"eligible": 1}


def test_a_row_whose_lines_the_host_deleted_gets_no_message_and_is_corrected(grillo):
    grillo.line("local/a", hours=3)
    catch_up()
    grillo.sql("DELETE FROM chat_history_cache")
    assert [grillo.run("observe")["drafts"] for _ in range(2)] == [1, 0]
    assert (grillo.statuses("drafts"), grillo.model.calls) == (["inactive"], [])
