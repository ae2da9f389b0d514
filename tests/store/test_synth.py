import json
import time

import pytest

from grillo_tasks.chats.forget import forget
from grillo_tasks.store.db import transaction
from tests.support.platforms import Discord, Matrix
from tests.support.synth import JSONB_DIARY, JSONB_ELSEWHERE, OLD, beside_synth
from tests.support.world import LONG_DAY, ago, answer, memory

synth = pytest.fixture(beside_synth, name="synth")

DM, OTHER = "telegram_bot/700", "telegram_bot/7001"
FEELING = "quietly content, a little tired from the walk, and glad that the tap has finally stopped its dripping"
EVERY_COLUMN = {
    "personal_thought": "I liked the quay.",
    "emotions": '[{"type": "calm", "intensity": 4}]',
    "interaction_summary": "We talked about the move.",
    "interface": "telegram_bot",
    "chat_id": "700",
    "thread_id": "3",
    "user_message": "How was the harbour?",
    "context_tags": '["home", "港"]',
    "involved_users": '["Marta"]',
}
STORES = {
    "current": {},
    "no optional tables": {"optional": False},
    "all jsonb": {"changes": JSONB_DIARY + JSONB_ELSEWHERE},
    "jsonb diary": {"changes": JSONB_DIARY},
    "text diary": {"changes": JSONB_ELSEWHERE},
    "old": {"changes": OLD},
    "old and not ours to alter": {"changes": OLD, "guest": True},
}


def forgotten(chat):
    with transaction() as db:
        return forget(db, chat)["deleted"]


def as_json(value):
    return json.loads(value) if isinstance(value, str) else value


@pytest.mark.parametrize("store", STORES)
def test_every_beat_restore_and_forget_work_in_each_kind_of_store(grillo, synth, store):
    synth.build(**STORES[store])
    grillo.set(observer_store_memories=True)
    grillo.model.script = lambda call: memory(feeling=FEELING) if "summary" in call.keys else answer(call)

    grillo.line(DM, hours=3)
    assert grillo.json("observe")["sends"] == {"sent": 1}
    assert grillo.column("SELECT scope FROM memories WHERE source = 'grillo_observer'") == [DM]

    grillo.line(OTHER, "When is the ferry?", minutes=2)
    grillo.failure(OTHER, metadata='{"engine": "x"}'), grillo.failure(OTHER, minutes=90)
    assert grillo.json("recover")["outcomes"] == {"recovered": 1}
    marks = [as_json(mark) for mark in grillo.column("SELECT metadata FROM llm_failure_log ORDER BY id")]
    assert marks == [
        {"engine": "x", "processed_by_recovery": True, "grillo_outcome": "recovered"},
        {"processed_by_recovery": True, "grillo_outcome": "expired"},
    ]
    assert [(m.path, [m.text]) for m in grillo.telegram.messages] == [(path, grillo.said(path)) for path in (DM, OTHER)]

    ids = [grillo.diary(**EVERY_COLUMN), grillo.diary("Later I slept.", emotions=None, involved_users="null")]
    diary = synth.rows("ai_diary")
    assert grillo.json("compact")["persisted"] == 1
    (made,) = [row for row in synth.rows("memories") if row["source"] == "compaction"]
    (index,) = synth.rows("archived_memories")
    assert (made["author"], made["scope"], as_json(made["tags"])) == ("grillo", None, ["home"])
    assert made["created_at"] == max(row["created_at"] for row in diary)
    assert 0 < len(made["emotion"]) <= 50 and FEELING.startswith(made["emotion"])
    assert (as_json(index["source_ids"]), index["compaction_level"]) == (ids, 1)
    day = ago(days=5).date().isoformat()
    assert as_json(index["notes"]) == {"path": "day_unit", "day": day, "feeling": FEELING}
    assert (synth.rows("ai_diary"), grillo.column("SELECT id FROM ai_diary_archive ORDER BY id")) == ([], ids)

    assert grillo.command("restore", day).code == 0
    assert synth.rows("ai_diary") == diary
    assert synth.rows("ai_diary_archive") == synth.rows("archived_memories") == []

    assert forgotten(DM)["lines"] == 2
    assert grillo.column("SELECT DISTINCT interface_path FROM chat_history_cache") == [OTHER]
    assert (synth.rows("memories"), synth.rows("ai_diary")) == ([], diary)


def test_text_that_is_not_json_survives_an_archive_of_jsonb(grillo, synth):
    synth.build(JSONB_ELSEWHERE)
    deep = "[" * 30_000 + "]" * 30_000
    for days, text in enumerate(["calm, tired", "", "[NaN]", r'["\u0000"]', r'["\ud83d"]', '[ "a" ,1.50]', deep], 3):
        grillo.diary(days=days, emotions=text)
    diary = synth.rows("ai_diary")
    run = grillo.json("compact")
    assert [result["status"] for result in run["results"]] == ["persisted"] * 7
    grillo.command("restore", "--run", run["run_id"])
    assert synth.rows("ai_diary") == diary


def test_an_archive_id_that_is_taken_costs_neither_row(grillo, synth):
    synth.build()
    assert grillo.insert("ai_diary_archive", content="An older day.") == grillo.diary()
    before = synth.snapshot()
    run = grillo.json("compact")
    assert sorted(grillo.column("SELECT content FROM ai_diary_archive")) == ["An older day.", LONG_DAY]
    grillo.command("restore", "--run", run["run_id"])
    assert synth.snapshot() == before


def test_a_row_that_says_grillo_belongs_to_the_shared_diary(grillo, synth):
    synth.build()
    grillo.diary(chat=DM), grillo.diary("Later I slept.", chat=OTHER)
    assert forgotten(DM)["diary"] == 0
    assert grillo.json("compact")["persisted"] == 1
    assert grillo.sql("SELECT scope, source_count FROM memories, archived_memories") == [(None, 2)]


def test_chats_are_not_copied_into_the_shared_diary(grillo, synth):
    synth.build()
    grillo.line(DM, days=5)
    grillo.run("housekeep"), grillo.json("compact")
    assert synth.rows("ai_diary") == synth.rows("memories") == []


@pytest.mark.parametrize("changes", ["", JSONB_ELSEWHERE], ids=["text", "jsonb"])
def test_only_a_first_level_index_row_with_an_array_of_ids_covers_a_day(grillo, synth, changes):
    synth.build(changes)
    ids = [grillo.diary(days=days) for days in range(3, 9)]
    listed = [f"[{ids[0]}]", f'[ "{ids[1]}",\n 99999999999999999999999 ]', None, "null", "[]", f'{{"id": {ids[2]}}}']
    listed += [f'"see day {ids[3]}"'] if changes else [f"see day {ids[3]}", "", f"[by hand, {ids[4]}, maybe"]
    for text in listed:
        grillo.insert("archived_memories", summary="By hand.", source_ids=text, notes=None if changes else "{oops")
    grillo.insert("archived_memories", summary="Of memories.", source_ids=f"[{ids[5]}]", compaction_level=2)
    run = grillo.json("compact")
    assert (run["skipped_covered"], run["persisted"]) == (2, 4)
    assert grillo.column("SELECT id FROM ai_diary ORDER BY id") == ids[:2]


def test_dry_runs_leave_the_hosts_tables_alone(grillo, synth):
    synth.build()
    grillo.set(observer_store_memories=True)
    grillo.line(DM, hours=3), grillo.line(OTHER, minutes=2), grillo.diary()
    grillo.failure(OTHER), grillo.failure(DM, minutes=90)
    before = synth.snapshot()
    assert grillo.json("observe", "--dry-run")["verdicts"]["eligible"] == 1
    assert grillo.json("recover", "--dry-run")["would"] == {"recovered": 1}
    assert "Marta" in grillo.json("compact", "--dry-run")["results"][0]["memory_content"]
    assert synth.snapshot() == before and not grillo.telegram.messages


def test_the_hosts_own_mark_does_not_stop_a_reply_that_is_owed(grillo, synth):
    synth.build()
    grillo.line(DM, minutes=2)
    grillo.failure(DM, metadata='{"processed_by_recovery": true}', content_preview="BROKEN OUTPUT")
    assert grillo.json("recover")["outcomes"] == {"recovered": 1}
    assert "BROKEN OUTPUT" not in grillo.model.calls[0].prompt


def test_config_gives_the_persona_the_zone_and_the_fallback_text(grillo, synth):
    synth.build()
    grillo.set(timezone="")
    synth.config(SYNTH_NAME="Rekku", SYNTH_PROFILE="You love {kites}.", TZ="asia/tokyo", FAILED_MESSAGE_TEXT="Oops.")
    grillo.line(DM, minutes=3), grillo.line(DM, "Oops.", sender="synth", minutes=2), grillo.failure(DM)
    assert grillo.json("recover")["outcomes"] == {"recovered": 1}
    assert "Rekku" in grillo.model.calls[0].prompt and "You love {kites}." in grillo.model.calls[0].prompt
    assert grillo.json("status")["timezone"] == "Asia/Tokyo"
    grillo.set(timezone="Europe/Rome")
    assert grillo.json("status")["timezone"] == "Europe/Rome"


@pytest.mark.parametrize("blank", [None, "", " \n"])
def test_blank_config_rows_count_as_absent(grillo, synth, blank):
    synth.build()
    grillo.set(timezone="")
    synth.config(**dict.fromkeys(["SYNTH_NAME", "SYNTH_PROFILE", "TZ", "FAILED_MESSAGE_TEXT"], blank))
    grillo.line(DM, minutes=3), grillo.line(DM, "😵", sender="self", minutes=2), grillo.failure(DM)
    assert grillo.json("recover")["outcomes"] == {"recovered": 1}
    assert "Synth" in grillo.model.calls[0].prompt


def test_a_bad_zone_in_config_names_the_setting_that_overrides_it(grillo, synth):
    synth.build("INSERT INTO config VALUES ('TZ', 'Mars/Olympus')", migrated=False)
    grillo.set(timezone="")
    ran = grillo.command("migrate")
    assert ran.code == 1 and "GRILLO_TIMEZONE" in ran.err
    grillo.set(timezone="UTC")
    assert grillo.command("migrate").code == 0


@pytest.mark.parametrize("changes", ["", JSONB_ELSEWHERE], ids=["text", "jsonb"])
def test_an_outreach_shows_in_the_hosts_history_page_and_touches_its_path(grillo, synth, changes):
    synth.build(changes + f"INSERT INTO interface_paths VALUES ('{DM}', 1), ('{OTHER}', 1)")
    grillo.line(DM, "My secret is marzipan.", hours=3)
    grillo.json("observe")
    assert grillo.send("synth_webui/abc", "The kettle is on.") == "sent"
    (entry,) = synth.rows("grillo_activity_log")
    assert (entry["beat_type"], [entry["response_text"]]) == ("observer", grillo.said(DM))
    assert "marzipan" not in entry["prompt_text"] and as_json(entry["metadata"])["interface_path"] == DM
    used = dict(grillo.sql("SELECT interface_path, last_used FROM interface_paths"))
    assert used == {DM: pytest.approx(time.time(), abs=120), OTHER: 1}
    forgotten(DM)
    assert synth.rows("grillo_activity_log") == []


def test_optional_tables_that_refuse_a_write_do_not_undo_a_send(grillo, synth):
    synth.build(guest=True)
    synth.sql(f"REVOKE INSERT, UPDATE ON grillo_activity_log, interface_paths FROM {synth.role}")
    grillo.line(DM, hours=3)
    assert grillo.json("observe")["sends"] == {"sent": 1}
    assert len(grillo.said(DM)) == len(grillo.telegram.messages) == 1


def test_blocked_people_and_dead_chats_are_never_written_to(grillo, synth):
    synth.build("""
        INSERT INTO blocklist VALUES (700), (800);
        INSERT INTO delivery_dead_targets (interface, chat_id) VALUES ('telegram_bot', '-100'), ('discord_bot', '22'),
            ('discord_bot', '801'), ('matrix_chat', '!a:example.org'), ('synth_webui', 'gone');
    """)
    barred = ["telegram_bot/700/9", "telegram_bot/-100", "telegram_bot/-100/5", "discord_bot/800", "discord_bot/801"]
    barred += ["discord_bot/11/22", "discord_bot/11/22/33", "matrix/!a:example.org/$t", "matrix_chat/!a:example.org"]
    barred += ["synth_webui/gone", "grillo/-1", "vessel/1", "integration:x", "ollama_serve/1", "openai_api/1"]
    barred += ["discord_live_11"]
    free = [OTHER, "telegram_bot/22", "telegram_bot/-200/700", "discord_bot/11/23", "matrix/!b:example.org"]
    with Discord() as discord, Matrix() as matrix:
        discord.know("discord_bot/11/23")
        grillo.set(outreach_max_per_run=0, **discord.environment, **matrix.environment)
        for path in barred + free:
            grillo.line(path, hours=3)
        grillo.line("telegram_bot/-300", "Only a blocked person writes here.", sender="700", hours=3)
        grillo.json("observe")
        for path in barred:
            grillo.line(path, minutes=1), grillo.failure(path)
        assert grillo.json("recover")["outcomes"] == {"unroutable": len(barred)}
        assert grillo.send("telegram_bot/700", "Hello again.") == "rejected"
        reached = [message.path for server in (grillo.telegram, discord, matrix) for message in server.messages]
    assert sorted(reached) == sorted(free)
    assert len(grillo.model.calls) == len(free)


@pytest.mark.parametrize("locale", ["en-US", "en-US-u-ka-shifted"])
def test_a_dms_paths_are_one_chat_in_a_database_that_sorts_by_language(grillo, synth, locale):
    """The second locale ignores punctuation, as older C libraries do: 700/5 then sorts among 7004 and 7006."""
    synth.move_to_database(f"LOCALE_PROVIDER icu ICU_LOCALE '{locale}'")
    synth.build()
    grillo.restart_worker()
    grillo.line(DM, "I keep bees.", hours=5)
    grillo.line(f"{DM}/5", "They swarmed today.", minutes=3)
    grillo.line(OTHER, "My secret is marzipan.", minutes=2), grillo.line(f"{OTHER}/5", "And nougat.", minutes=1)
    assert grillo.verdict(DM) == "live_conversation"
    grillo.failure(DM)
    assert grillo.json("recover")["outcomes"] == {"recovered": 1}
    prompt = grillo.model.calls[0].prompt
    assert "bees" in prompt and "swarmed" in prompt and "marzipan" not in prompt and "nougat" not in prompt
    grillo.diary()
    assert grillo.json("compact")["persisted"] == 1
    assert forgotten(f"{DM}/5")["lines"] == 3
    assert sorted(grillo.column("SELECT interface_path FROM chat_history_cache")) == [OTHER, f"{OTHER}/5"]


@pytest.mark.parametrize(
    ("default", "days"),
    [
        ("", ["2026-03-01", "2026-03-02"]),
        ("ALTER DATABASE {database} SET timezone = 'Pacific/Auckland'", ["2026-03-02"]),
        ("ALTER ROLE {owner} IN DATABASE {database} SET timezone = 'Pacific/Pago_Pago'", ["2026-03-01"]),
    ],
)
def test_days_are_cut_in_the_databases_zone_whatever_grillos(grillo, synth, default, days):
    synth.move_to_database("")
    synth.build(default.format(database=synth.owner.database, owner=synth.owner.username), guest=True)
    synth.sql(f"ALTER ROLE {synth.role} SET timezone = 'Asia/Tokyo'" if default else "SELECT")
    synth.connect_as(synth.role, "guest-MARKED")
    grillo.restart_worker()
    grillo.set(timezone="Asia/Tokyo")
    for at in "2026-03-01T23:00Z", "2026-03-02T10:00Z":
        grillo.insert("ai_diary", content=LONG_DAY, created_at=at)
    assert sorted(result["day"] for result in grillo.json("compact")["results"]) == days


@pytest.mark.parametrize("command", ["restore DAY", "restore --run RUN", "compact --day DAY"])
@pytest.mark.parametrize("moved", ["already back in the diary", "deleted from the archive"])
def test_a_row_that_the_host_moved_is_named_and_the_rest_comes_back(grillo, synth, command, moved):
    synth.build()
    first, second = grillo.diary(), grillo.diary(f"Later I slept. {LONG_DAY}")
    names = {"RUN": grillo.json("compact")["run_id"], "DAY": ago(days=5).date()}
    synth.unarchive(first) if "back" in moved else synth.sql("DELETE FROM ai_diary_archive WHERE id = %s", first)
    ran = grillo.command(*(names.get(word, word) for word in command.split()))
    assert ran.code == 0 and f"diary row {first} was {moved}" in ran.out
    again = command.startswith("compact")
    kept, emptied = ("ai_diary_archive", "ai_diary")[:: 1 if again else -1]
    assert grillo.column(f"SELECT id FROM {kept} ORDER BY id") == [first] * ("back" in moved) + [second]
    assert synth.rows(emptied) == [] and len(synth.rows("memories")) == len(synth.rows("archived_memories")) == again


def test_a_memory_that_is_all_that_is_left_of_its_day_outlasts_a_restore(grillo, synth):
    synth.build()
    gone, other = grillo.diary(), grillo.diary(days=6)
    run_id = grillo.json("compact")["run_id"]
    synth.sql("DELETE FROM ai_diary_archive WHERE id = %s", gone)
    done = grillo.json("restore", "--run", run_id)
    assert done["restored"] == 1 and f"row {gone} was deleted" in done["moved_rows"][0]
    assert "the memory stays" in grillo.command("restore", ago(days=5).date()).err
    assert f"row {gone} was deleted" in grillo.command("compact", "--day", ago(days=5).date()).out
    assert (grillo.column("SELECT id FROM ai_diary"), len(synth.rows("memories"))) == ([other], 1)


@pytest.mark.parametrize("allowed", [True, False])
def test_a_restore_links_the_hosts_activity_to_its_diary_row_again(grillo, synth, allowed):
    synth.build(guest=True)
    row = grillo.diary()
    for link in row, row, None:
        grillo.insert("grillo_activity_log", beat_type="dream", prompt_text="Dream.", diary_entry_id=link)
    links = "SELECT diary_entry_id FROM grillo_activity_log ORDER BY id"
    grillo.json("compact"), grillo.json("compact", "--day", day := ago(days=5).date())
    assert grillo.column(links) == [None] * 3
    if not allowed:
        synth.sql(f"REVOKE UPDATE ON grillo_activity_log FROM {synth.role}")
    assert grillo.json("restore", day)["restored"] == 1
    assert grillo.column(links) == ([row, row, None] if allowed else [None] * 3)
