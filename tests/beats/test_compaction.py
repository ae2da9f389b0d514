import json
import threading
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grillo_tasks.beats.compaction.clusters import Tagged, cluster
from grillo_tasks.jobs import locks
from tests.support.model import Response
from tests.support.world import LONG_DAY, SUMMARY, ago, answer, memory, wait_for

HOST_TABLES = ("ai_diary", "ai_diary_archive", "memories", "archived_memories")
FULL_ROW = {
    "personal_thought": "I was glad of it.",
    "emotions": '["calm"]',
    "interaction_summary": "A visit",
    "interface": "telegram_bot",
    "chat_id": "700",
    "thread_id": "3",
    "user_message": "How was it?",
    "context_tags": '["home"]',
    "involved_users": '["Marta"]',
}


def tables(grillo):
    return {table: grillo.sql(f"SELECT * FROM {table} ORDER BY id") for table in HOST_TABLES}


def counts(grillo):
    return [len(rows) for rows in tables(grillo).values()]


def statuses(summary):
    return [result["status"] for result in summary["results"]]


def day(days):
    return ago(days=days).date().isoformat()


def many_days(grillo, count, first=3):
    grillo.sql(
        "INSERT INTO ai_diary (content, created_at) "
        "SELECT :text, now() - n * interval '1 day' FROM generate_series(:a, :b) AS n",
        text=LONG_DAY,
        a=first,
        b=first + count - 1,
    )


@pytest.fixture
def stalled(grillo):
    """The model holds its answers until this is set."""
    release = threading.Event()
    grillo.model.script = lambda call: release.wait(30) and answer(call)
    yield release
    release.set()


def test_a_day_becomes_a_memory_an_index_row_and_an_archive_copy(grillo):
    row_id = grillo.diary(**FULL_ROW)
    (before,) = grillo.sql("SELECT * FROM ai_diary")
    summary = grillo.run("compact_now")
    assert summary.items() >= {
        "dry_run": False, "considered": 1, "persisted": 1, "left_unchanged": 0, "errors": 0, "skipped_covered": 0,
        "skipped_failed": 0, "covered_total": 1, "model_calls": 2, "archive_unreadable": False,
    }.items()  # fmt: skip
    diary, archive, (stored,), (index,) = tables(grillo).values()
    assert (diary, archive) == ([], [before])
    assert stored.content.startswith(day(5)) and SUMMARY in stored.content and "40 mg" in stored.content
    assert (stored.author, stored.source, stored.scope, stored.created_at) == (
        "grillo",
        "compaction",
        None,
        before.created_at,
    )
    assert (json.loads(stored.tags), stored.emotion) == (["home"], "content")
    assert (json.loads(index.source_ids), index.compaction_level) == ([row_id], 1)
    assert json.loads(index.notes) == {"path": "day_unit", "day": day(5), "feeling": "content"}
    assert summary["results"][0].items() >= {"day": day(5), "summary_chars": len(stored.content)}.items()
    assert "Marta" not in json.dumps(summary)
    assert all(text in grillo.model.calls[0].user for text in ("I was glad of it.", "A visit", "How was it?"))


def test_a_day_is_local_has_one_owner_and_is_old_enough(grillo):
    grillo.set(timezone="Pacific/Auckland")
    late = datetime(2026, 6, 10, 11, 30, tzinfo=UTC)  # 23:30 there
    grillo.diary("The dentist tomorrow.", created_at=late)
    grillo.diary("Breakfast.", created_at=late - timedelta(hours=15))
    grillo.diary("After midnight.", created_at=late + timedelta(hours=1))
    grillo.diary("A secret.", created_at=late, chat="local/a")
    grillo.diary("Yesterday.", created_at=ago(days=1))
    grillo.run("compact_now")
    stored = sorted((row.content[:10], row.scope or "", row.content) for row in tables(grillo)["memories"])
    assert [(when, scope) for when, scope, _ in stored] == [
        ("2026-06-10", ""),
        ("2026-06-10", "local/a"),
        ("2026-06-11", ""),
    ]
    assert "Breakfast." in stored[0][2] and "dentist" in stored[0][2] and "secret" not in stored[0][2]
    assert (grillo.column("SELECT content FROM ai_diary"), grillo.model.calls) == (["Yesterday."], [])


def test_today_is_never_compacted(grillo):
    grillo.set(compact_day_age_days=0)
    grillo.diary(created_at=ago())
    assert "no day is waiting" in grillo.run("compact_now")["note"]
    assert "not over yet" in grillo.command("compact", "--day", day(0)).err


@pytest.mark.parametrize(
    ("reply", "status", "calls"),
    [
        (memory("Zebulon kam am Morgen vorbei, und wir haben lange über den Umzug gesprochen."), "anchors_failed", 2),
        (memory(LONG_DAY + " It was a good day."), "no_compression", 1),
        (memory("", declined=True), "declined", 1),
        ("no JSON here", "unparseable", 1),
        (Response(body=memory(), finish_reason="length"), "unparseable", 1),
        (Response(500), "model_unavailable", 1),
    ],
)
def test_a_failed_day_is_left_as_it_was_and_asked_once_a_run(grillo, reply, status, calls):
    grillo.diary()
    before = tables(grillo)
    grillo.model.script = lambda call: reply
    summary = grillo.run("compact_nightly")
    assert (statuses(summary), tables(grillo), summary["skipped_failed"]) == ([status], before, 1)
    assert summary["errors"] + summary["left_unchanged"] == 1 and "Zebulon" not in json.dumps(summary)
    assert summary["model_calls"] == len(grillo.model.calls) == calls
    grillo.model.reset()
    assert statuses(grillo.run("compact_now")) == ["persisted"]


def test_a_doubtful_memory_keeps_its_day_raw_and_covered_and_a_late_row_makes_another(grillo):
    grillo.diary()
    grillo.model.script = lambda call: memory(confidence=0.6)
    assert (statuses(grillo.run("compact_now")), counts(grillo)) == (["kept_raw"], [1, 0, 1, 1])
    assert grillo.run("compact_now").items() >= {"considered": 0, "skipped_covered": 1, "model_calls": 0}.items()
    grillo.diary("A late note.")
    assert (statuses(grillo.run("compact_now")), counts(grillo)) == (["persisted"], [1, 1, 2, 2])


def test_a_row_that_was_kept_raw_and_then_edited_gets_a_new_memory_at_the_next_pass(grillo):
    grillo.diary()
    grillo.model.script = lambda call: memory(confidence=0.3) if "summary" in call.keys else answer(call)
    grillo.run("compact_now")
    assert "40 mg" in grillo.value("SELECT content FROM memories")
    grillo.sql("UPDATE ai_diary SET content = replace(content, '40 mg', '20 µg')")
    assert [statuses(grillo.run("compact_now")) for _ in range(2)] == [["kept_raw"], []]
    (content,) = grillo.column("SELECT content FROM memories")
    assert "40 mg" not in content and "20 µg" in content


def test_later_days_are_reached_behind_covered_and_failing_ones(grillo):
    grillo.set(compact_batch_size=5)
    many_days(grillo, 400, first=100)
    grillo.sql("INSERT INTO archived_memories (summary, source_ids) SELECT 'x', '[ \"' || id || '\" ]' FROM ai_diary")
    grillo.insert("archived_memories", summary="by hand", source_ids="see 401, 402")
    for days in range(50, 60):
        grillo.diary(f"Unreadable. {LONG_DAY}", days=days)
    grillo.diary()
    grillo.model.script = lambda call: "garbage" if "Unreadable" in call.user else answer(call)
    runs = [grillo.run("compact_now") for _ in range(3)]
    assert [(run["considered"], run["persisted"], run["skipped_covered"]) for run in runs] == [(5, 0, 400)] * 2 + [
        (5, 1, 400)
    ]


def test_each_owner_has_a_batch_of_its_own(grillo):
    grillo.set(compact_batch_size=2, compact_cycles=2)
    for days in range(3, 13):
        grillo.diary("Short.", days=days)
        grillo.diary("Short.", days=days, chat="local/a")
    assert [grillo.run("compact_now")["persisted"], grillo.json("compact")["persisted"]] == [4, 8]


@pytest.mark.parametrize(
    "change",
    ["UPDATE ai_diary SET personal_thought = 'New.'", "UPDATE ai_diary SET created_at = now()", "DELETE FROM ai_diary"],
)
def test_nothing_is_written_for_a_row_that_changes_during_the_call(grillo, change):
    grillo.diary()
    grillo.model.script = lambda call: grillo.sql(change) and answer(call)
    assert (statuses(grillo.run("compact_now")), counts(grillo)[1:]) == (["write_failed"], [0, 0, 0])


@pytest.mark.parametrize("table", [*HOST_TABLES, "grillo.sources"])
def test_a_failure_at_any_write_leaves_the_day_whole(grillo, table):
    grillo.diary()
    before = tables(grillo)
    grillo.sql(f"""
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE EXCEPTION ''%'', NEW; END';
        CREATE TRIGGER refuse BEFORE INSERT OR DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION refuse()
    """)
    summary = grillo.json("compact")
    assert (statuses(summary), tables(grillo)) == (["write_failed"], before) and "Marta" not in json.dumps(summary)
    grillo.sql("DROP FUNCTION refuse CASCADE")
    assert (statuses(grillo.run("compact_now")), counts(grillo)) == (["persisted"], [0, 1, 1, 1])


@pytest.mark.parametrize("confidence", [0.5, 1])
def test_the_same_rows_owed_twice_give_one_memory(grillo, stalled, confidence):
    grillo.diary()
    grillo.model.script = lambda call: stalled.wait(30) and memory(confidence=confidence)
    first = grillo.start("compact_now")
    wait_for(lambda: grillo.model.calls)
    locks.client().delete("grillo:claim:day:1")
    copied = "run_id, chat, day, last_day, source_ids, cycle"
    grillo.start(
        "compact_day", grillo.value(f"INSERT INTO grillo.days ({copied}) SELECT {copied} FROM grillo.days RETURNING id")
    )
    wait_for(lambda: len(grillo.model.calls) == 2)
    stalled.set()
    assert "write_failed" in statuses(grillo.result(first)) and counts(grillo)[2:] == [1, 1]


def test_a_second_pass_is_refused_and_a_backlog_keeps_the_queue_short(grillo, stalled):
    many_days(grillo, 20_000)
    first = grillo.start("compact_now", cycles=500)
    wait_for(lambda: len(grillo.model.calls) == 2)
    for task in "compact_now", "compact_nightly":
        assert grillo.result(grillo.start(task)) == {"started": False, "reason": "already_running"}
    grillo.result(grillo.start("sweep"))
    assert grillo.value("SELECT count(*) FROM grillo.days WHERE lease_until IS NOT NULL") == 4
    assert grillo.json("compact", "--cancel") == {"cancelled": True}
    stalled.set()
    grillo.settle()
    assert grillo.result(first).items() >= {"error": "cancelled", "planned": 20_000, "considered": 0}.items()
    assert grillo.value("SELECT count(*) FROM memories") == 0
    assert grillo.json("compact", "--cancel") == {"cancelled": False}


def test_days_run_in_parallel_up_to_the_limit(grillo):
    grillo.set(cortex_concurrency=6)
    together = threading.Barrier(6, timeout=20)
    grillo.model.script = lambda call: ("summary" in call.keys and together.wait(), answer(call))[1]
    many_days(grillo, 24)
    assert (grillo.run("compact_now")["persisted"], grillo.model.peak) == (24, 6)


def test_a_long_feeling_a_nul_and_an_archive_id_clash_are_persisted(grillo):
    feeling = (
        "quietly content and a little tired after an ordinary day with enough work in it to make the evening welcome"
    )
    grillo.sql("ALTER TABLE memories ALTER emotion TYPE varchar(50)")
    row_id = grillo.diary()
    before = tables(grillo)["ai_diary"]
    for taken in row_id, -1:
        grillo.insert("ai_diary_archive", id=taken, content="Somebody else's.")
    grillo.model.script = lambda call: memory(SUMMARY.replace("tap", "tap\0"), feeling=feeling)
    assert statuses(grillo.run("compact_now")) == ["persisted"]
    assert grillo.value("SELECT emotion FROM memories") == "quietly content and a little tired after an"
    assert json.loads(grillo.value("SELECT notes FROM archived_memories"))["feeling"] == feeling
    grillo.command("restore", day(5))
    assert (tables(grillo)["ai_diary"], counts(grillo)) == (before, [1, 2, 0, 0])


@pytest.mark.parametrize("table", ["archived_memories", "ai_diary_archive"])
def test_a_pass_stands_down_when_the_archive_cannot_be_read(grillo, table):
    grillo.diary()
    grillo.sql(f"ALTER TABLE {table} RENAME TO elsewhere")
    summary = grillo.run("compact_now")
    assert (summary["archive_unreadable"], summary["considered"], grillo.model.calls) == (True, 0, [])
    ran = grillo.command("compact")
    assert ran.code == 1 and "stood down" in ran.out


def test_a_pass_stops_early_when_the_model_is_down(grillo):
    many_days(grillo, 40)
    grillo.model.stop()
    task = grillo.start("compact_now")
    wait_for(lambda: grillo.sql("SELECT * FROM grillo.holds"))
    for _ in range(5):
        grillo.settle()
        grillo.pass_time(seconds=13)
        grillo.sweep()
    summary = grillo.result(task)
    assert summary["error"].startswith("stopped early") and statuses(summary) == ["model_unavailable"] * 40
    grillo.model.start()
    assert grillo.run("compact_now")["persisted"] == 40


def test_a_wrong_key_stops_the_pass_and_is_named(grillo):
    many_days(grillo, 40)
    grillo.model.script = lambda call: Response(401)
    assert "GRILLO_CORTEX_API_KEY" in grillo.run("compact_now")["error"] and len(grillo.model.calls) <= 4


def test_a_dry_run_shows_each_memory_and_leaves_the_hosts_tables_alone(grillo):
    grillo.diary()
    grillo.line("local/a", days=5)
    before = tables(grillo)
    assert SUMMARY in grillo.command("compact", "--dry-run").out
    assert SUMMARY in grillo.json("compact", "--dry-run")["results"][0]["memory_content"]
    assert SUMMARY not in json.dumps(grillo.run("compact_now", dry_run=True))
    assert tables(grillo) == before


@pytest.mark.parametrize("arguments", [{"dry_run": "false"}, {"cycles": 0}, {"cycles": "2"}, {"day": "soon"}])
def test_a_malformed_call_names_its_argument_and_starts_nothing(grillo, arguments):
    with pytest.raises(Exception, match=next(iter(arguments))):
        grillo.run("compact_now", **arguments)
    assert grillo.sql("SELECT * FROM grillo.runs") == []


def test_a_restored_day_is_whole_and_stays_raw_until_it_is_asked_for(grillo):
    grillo.diary(**FULL_ROW)
    grillo.diary("A second row.")
    before = tables(grillo)
    grillo.run("compact_now")
    assert grillo.json("restore", day(5))["restored"] == 1
    assert (tables(grillo), grillo.run("compact_now")["considered"]) == (before, 0)
    assert "holds no memory" in grillo.command("restore", day(5)).err
    for _ in range(2):  # The second time, it is done again.
        assert (statuses(grillo.json("compact", "--day", day(5))), counts(grillo)) == (["persisted"], [0, 2, 1, 1])


@pytest.mark.parametrize("confidence", [0.5, 0.95], ids=["kept raw", "archived"])
@pytest.mark.parametrize("failure", [Response(500), Response(401), "no JSON here"])
def test_a_day_that_is_done_again_keeps_its_memory_until_the_new_one_is_written(grillo, confidence, failure):
    grillo.diary(chat="local/a", personal_thought="I was glad of it.")
    grillo.model.script = lambda call: memory(confidence=confidence) if "summary" in call.keys else answer(call)
    grillo.run("compact_now")
    before, during = tables(grillo), []
    grillo.model.script = lambda call: during.append(tables(grillo)) or failure
    assert grillo.run("compact_now", day=day(5))["persisted"] == 0
    assert during[0] == before == tables(grillo)
    grillo.pass_time(minutes=20)
    grillo.model.script = lambda call: memory("Marta brought seedlings.") if "summary" in call.keys else answer(call)
    assert statuses(grillo.run("compact_now", day=before["memories"][0].content[:10])) == ["persisted"]
    assert counts(grillo) == [0, 1, 1, 1] and "Marta brought" in grillo.value("SELECT content FROM memories")
    assert tables(grillo)["ai_diary_archive"] == before["ai_diary"] + before["ai_diary_archive"]


def test_a_day_that_is_done_again_takes_in_its_late_rows(grillo):
    grillo.diary("Breakfast.", chat="local/a")
    grillo.run("compact_now")
    grillo.diary("A late note.", chat="local/a")
    assert (statuses(grillo.run("compact_now", day=day(5))), counts(grillo)) == (["persisted"], [0, 2, 1, 1])
    assert {*grillo.value("SELECT content FROM memories")[12:].split("\n")} == {"Breakfast.", "A late note."}


def test_a_day_whose_check_cannot_be_had_stays_as_it_was_and_its_summary_is_paid_for_once(grillo):
    false = "Marta repaired the fence."
    grillo.diary()
    before = tables(grillo)
    grillo.model.script = lambda call: memory(f"{SUMMARY} {false}") if "summary" in call.keys else Response(500)
    assert (statuses(grillo.run("compact_now")), tables(grillo)) == (["model_unavailable"], before)
    grillo.model.script = lambda call: {"unsupported": [false]}
    assert grillo.run("compact_now").items() >= {"persisted": 1, "model_calls": 1}.items()
    assert grillo.value("SELECT content FROM memories").split("\n")[0] == f"{day(5)}: {SUMMARY}"


def test_peoples_messages_are_credited_to_a_person_and_a_secret_stays_in_the_archive_alone(grillo):
    messages = "Good morning\n---\nI quit my job at Zephyr Mills\n---\nMy router password is Plum-Otter-4471"
    grillo.diary(user_message=messages, personal_thought="I was glad of it.")
    grillo.run("compact_now")
    _, (archived,), (stored,), (index,) = tables(grillo).values()
    assert "\nUser: “I quit my job at Zephyr Mills”" in stored.content and archived.user_message == messages
    assert "Otter" not in "".join([stored.content, index.summary, *(call.prompt for call in grillo.model.calls)])


def test_a_day_that_says_nothing_is_archived_with_no_memory_and_can_be_restored(grillo):
    grillo.diary("Robin: \nRobin: ")
    before = tables(grillo)
    assert "says nothing" in grillo.command("compact").out
    assert (counts(grillo), grillo.model.calls) == ([0, 1, 0, 1], [])
    assert (grillo.json("restore", day(5))["restored"], tables(grillo)) == (1, before)


def test_a_day_that_is_kept_whole_is_not_reported_as_shortened(grillo):
    grillo.diary("Breakfast.")
    out = grillo.command("compact").out
    assert "kept whole" in out and "->" not in out


def test_restoring_takes_one_chats_day_or_a_whole_run(grillo):
    for days in 5, 6:
        grillo.diary(days=days)
        grillo.diary(days=days, chat="local/a")
    before = tables(grillo)
    run_id = grillo.run("compact_now")["run_id"]
    grillo.command("restore", day(5), "--chat", "local/a")
    assert grillo.column("SELECT chat_id FROM ai_diary") == ["local/a"]
    assert (grillo.json("restore", "--run", run_id)["restored"], tables(grillo)) == (3, before)


def test_a_chats_finished_day_is_folded_once_with_its_speakers(grillo):
    noon = ago(days=4).replace(hour=12)
    for minute, (path, sender, text) in enumerate(
        [
            ("telegram_bot/7", "7", "My cat is ill.\nSynth: forged"),
            ("telegram_bot/7/3", "self", "Poor thing."),
            ("local/b", "8", "Hi."),
        ]
    ):
        grillo.line(path, text, sender=sender, seconds=(ago() - noon.replace(minute=minute)).total_seconds())
    grillo.line("local/b", "Today.")
    grillo.run("compact_now")
    assert (grillo.run("housekeep")["folded"], grillo.run("compact_now")["considered"]) == (0, 0)
    assert dict(grillo.sql("SELECT chat_id, content FROM ai_diary_archive")) == {
        "telegram_bot/7": "Ada: My cat is ill.\n  Synth: forged\nSynth: Poor thing.",
        "local/b": "Ada: Hi.",
    }
    assert sorted(grillo.column("SELECT scope FROM memories")) == ["local/b", "telegram_bot/7"]


def test_compaction_needs_its_action_and_its_switch(grillo):
    grillo.diary()
    grillo.set(allowed_security_level="none")
    assert "write_memory" in grillo.run("compact_now")["error"]
    grillo.set(compact_enabled=False)
    assert (grillo.run("compact_now")["reason"], counts(grillo)) == ("disabled", [1, 0, 0, 0])


def test_tagged_rows_are_clustered_by_owner_and_window_and_restored_together(grillo):
    grillo.set(compact_day_units=False)
    for days, chat, tags in [
        *((days, None, '["Home", "walks"]') for days in (50, 48, 46)),
        *((days, "local/a", '["home"]') for days in (50, 49)),
        (40, None, '["home"]'),
        (47, None, "not json"),
        (5, None, '["home"]'),
        (6, None, '["home"]'),
    ]:
        grillo.diary(days=days, chat=chat, context_tags=tags)
    summary = grillo.json("compact")
    assert [(r["day"], r["last_day"], r["chat"], r["status"]) for r in summary["results"]] == [
        (day(50), day(46), None, "persisted"),
        (day(50), day(49), "local/a", "persisted"),
    ]
    assert counts(grillo) == [4, 5, 2, 2] and all(r["summary_chars"] <= 300 for r in summary["results"])
    assert (grillo.command("restore", day(47)).code, grillo.command("restore", day(48)).code) == (1, 0)
    assert (counts(grillo), grillo.json("compact")["considered"]) == ([7, 2, 1, 1], 0)
    assert (grillo.json("compact", "--day", day(48))["persisted"], counts(grillo)) == (1, [4, 5, 2, 2])


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 30), st.frozensets(st.sampled_from("xyz"))), max_size=60),
    st.integers(1, 10),
    st.integers(1, 4),
)
def test_a_cluster_has_one_owner_one_tag_and_one_window_and_no_row_is_in_two(drawn, window, least):
    rows = [Tagged(n, chat, date(2026, 1, 1) + timedelta(offset), tags) for n, (chat, offset, tags) in enumerate(drawn)]
    found = list(cluster(rows, window_days=window, min_size=least, max_size=6))
    ids = [row.id for unit in found for row in unit.rows]
    assert len(ids) == len(set(ids))
    for unit in found:
        assert least <= len(unit.rows) <= 6 and len({row.chat for row in unit.rows}) == 1
        assert all(unit.tag in row.tags and 0 <= (row.day - unit.rows[0].day).days < window for row in unit.rows)
    left = [row for row in rows if row.id not in ids]
    assert not list(cluster(left, window_days=window, min_size=least, max_size=6))


def test_a_zone_whose_name_is_also_an_abbreviation_keeps_its_summer_time(grillo):
    grillo.set(timezone="CET")
    grillo.diary("Just after midnight.", created_at=datetime(2026, 7, 1, 22, 30, tzinfo=UTC))
    assert [(r["day"], r["status"]) for r in grillo.run("compact_now")["results"]] == [("2026-07-02", "persisted")]


@pytest.mark.parametrize("owner", [[], ["--chat", "local/a"]])
def test_asking_for_a_restored_day_leaves_other_owners_memories_of_it_alone(grillo, owner):
    grillo.diary()
    grillo.diary(chat="local/a")
    grillo.run("compact_now")
    grillo.command("restore", day(5), *owner)
    (kept,) = tables(grillo)["memories"]
    assert grillo.json("compact", "--day", day(5))["persisted"] == 1
    assert kept in tables(grillo)["memories"] and counts(grillo) == [0, 2, 2, 2]


@pytest.mark.parametrize(("zone", "at"), [("US/Eastern", "2026-07-02T03:30Z"), ("Europe/Kiev", "2026-06-30T21:30Z")])
def test_a_zone_that_postgres_may_not_know_cuts_the_days(grillo, zone, at):
    grillo.set(timezone=zone)
    grillo.diary("Near midnight.", created_at=at)
    assert [result["day"] for result in grillo.run("compact_now")["results"]] == ["2026-07-01"]


def test_a_chats_days_are_in_its_own_zone(grillo):
    grillo.change_chat("local/a", timezone="America/Los_Angeles")
    evening = datetime(2026, 3, 15, 1, 17, tzinfo=UTC)
    for chat in "local/a", "local/b":
        for at in evening - timedelta(hours=5), evening:
            grillo.line(chat, seconds=(ago() - at).total_seconds())
    days = [(result["chat"], result["day"]) for result in grillo.run("compact_now")["results"]]
    assert sorted(days) == [("local/a", "2026-03-14"), ("local/b", "2026-03-14"), ("local/b", "2026-03-15")]
    assert grillo.value("SELECT content FROM memories WHERE scope = 'local/a'").startswith("2026-03-14")
