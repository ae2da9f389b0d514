import pytest

from tests.support.synth import NARROW, NO_IS_TEST, OLD, beside_synth

synth = pytest.fixture(beside_synth, name="synth")

DM = "telegram_bot/700"
FIXTURES = ["fake/1", "FakeInterface", "telegram_bot/1", "telegram_bot/123", "telegram_bot/5551234567"]
FIXTURES += ["synth_webui/42", "synth_webui/sid"]
REAL = ["telegram_bot/12", "telegram_bot/1234", "synth_webui/420", "matrix/!fake:example.org", None]


def has_schema(synth):
    return synth.sql("SELECT to_regnamespace('grillo') IS NOT NULL")[0][0]


def test_a_current_store_is_left_exactly_as_it_was(grillo, synth):
    synth.build(migrated=False)
    grillo.line(DM, hours=3), grillo.diary(), grillo.failure("fake/1")
    before = synth.snapshot()
    assert grillo.json("migrate")["paused"]
    assert synth.snapshot() == before
    assert grillo.json("status")["store"] == "synth"
    assert "grillo resume" in grillo.command("status").out


def test_an_old_store_gets_wider_columns_and_is_test_and_nothing_else(grillo, synth):
    synth.build(OLD, migrated=False)
    grillo.line(DM, hours=3), grillo.diary()
    grillo.insert("memories", content="Ada keeps bees.", emotion="fond", created_at="2025-01-01")
    before = synth.snapshot()
    grillo.json("migrate")
    after = synth.snapshot()
    widened = {("memories", name, "text") for name in ("emotion", "scope", "emotion_state", "author", "source")}
    changed = {column[:3] for column in after["columns"] - before["columns"]}
    assert changed == widened | {("llm_failure_log", "is_test", "smallint")}
    assert len(after["columns"]) == len(before["columns"]) + 1
    assert after | {"columns": None} == before | {"columns": None}
    assert grillo.json("migrate")["changes"] == []
    assert synth.snapshot() == after


def test_old_test_rows_are_flagged_once(grillo, synth):
    synth.build(NO_IS_TEST, migrated=False)
    fixtures = [*map(grillo.failure, FIXTURES), grillo.failure(DM, reason="test reason")]
    for path in REAL:
        grillo.failure(path)
    grillo.json("migrate")
    grillo.failure("telegram_bot/123")
    grillo.json("migrate")
    assert grillo.column("SELECT id FROM llm_failure_log WHERE is_test = 1 ORDER BY id") == fixtures


def test_a_role_that_does_not_own_the_tables_migrates_without_changing_them(grillo, synth):
    synth.build(OLD, guest=True, migrated=False)
    before = synth.snapshot()
    changes = grillo.json("migrate")["changes"]
    assert sum("skipped" in change for change in changes) == 6
    assert synth.snapshot() == before and has_schema(synth)


def test_test_rows_are_not_recovered_where_is_test_could_not_be_added(grillo, synth):
    synth.build(NO_IS_TEST, guest=True)
    for path in "telegram_bot/123", DM:
        grillo.line(path, minutes=2), grillo.failure(path)
    grillo.json("recover")
    assert [message.path for message in grillo.telegram.messages] == [DM]


def test_a_schema_made_for_a_role_that_may_not_make_one_is_used(grillo, synth):
    synth.build(guest=True, migrated=False)
    synth.sql(f"REVOKE CREATE ON DATABASE {synth.owner.database} FROM {synth.role}")
    refused = grillo.command("migrate")
    assert refused.code == 1 and "permission denied" in refused.err
    synth.sql(f"CREATE SCHEMA grillo AUTHORIZATION {synth.role}")
    assert grillo.json("migrate")["paused"]


def test_a_column_that_a_view_holds_is_skipped_and_the_others_are_widened(synth):
    changes = synth.build(NARROW + "CREATE VIEW moods AS SELECT emotion FROM memories")["changes"]
    assert [change.split()[1] for change in changes if "skipped" in change] == ["memories.emotion"]
    assert sum("done" in change for change in changes) == 4


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("ALTER TABLE ai_diary RENAME created_at TO timestamp", "Start a current SyntH once"),
        ("ALTER TABLE chat_history_cache RENAME created_at TO timestamp", "Start a current SyntH once"),
        ("DROP TABLE archived_memories", "archived_memories is missing"),
        ("DROP TABLE memories; CREATE TABLE memories (id uuid, body text)", "memories is not the host's"),
        ("ALTER TABLE ai_diary_archive ALTER created_at TYPE timestamp", "timestamp with time zone"),
    ],
)
def test_a_table_in_another_shape_stops_the_migration_with_no_change(grillo, synth, change, words):
    synth.build(OLD + change, migrated=False)
    before = synth.snapshot()
    ran = grillo.command("migrate")
    assert ran.code == 1 and words in ran.err
    assert synth.snapshot() == before and not has_schema(synth)


def test_nothing_scheduled_runs_until_the_owner_resumes(grillo, synth):
    synth.build()
    grillo.line(DM, hours=3), grillo.diary()
    for task in "observe", "recover", "compact_nightly":
        assert grillo.run(task, scheduled=True) == {"started": False, "reason": "paused"}
    assert grillo.model.calls == []
    grillo.command("resume")
    assert not grillo.json("migrate")["paused"]
    grillo.run("observe", scheduled=True)
    assert len(grillo.telegram.messages) == 1
