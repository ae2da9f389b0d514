import json
import os

import pytest

from grillo_tasks.beats import schedule
from grillo_tasks.jobs import locks
from grillo_tasks.operations.doctor.fleet import BEAT_LOCK
from grillo_tasks.store.db import transaction
from tests.support.model import Response
from tests.support.synth import beside_synth, reconnect
from tests.support.world import ago

synth = pytest.fixture(beside_synth, name="synth")

DM = "telegram_bot/700"
OFF = {"GRILLO_OBSERVER_ENABLED": "False", "GRILLO_COMPACT_ENABLED": "0", "GRILLO_FAILURE_RECOVERY_WINDOW_MIN": "0.0"}


@pytest.fixture
def doctor(grillo):
    """Gives the details that have a status, by check. A beat's lock is held, and the sweep has just run."""

    def run(status="fault", *, sweep=True):
        if sweep:
            grillo.sweep()
        ran = grillo.command("doctor", "--json")
        assert "MARKED" not in ran.out + ran.err
        report, found = json.loads(ran.out), {}
        assert ran.code == (not report["ok"]) == any(check["status"] == "fault" for check in report["checks"])
        for check in report["checks"]:
            if check["status"] == status:
                found[check["check"]] = f"{found.get(check['check'], '')}{check['detail']}\n"
        return found

    grillo.set(api_token="api-token-MARKED-0123456789", cortex_api_key="key-MARKED")
    locks.client().set(BEAT_LOCK, "a beat")
    yield run
    locks.client().delete(BEAT_LOCK)


def test_a_sound_fleet_has_no_fault_and_costs_one_call_and_no_message(grillo, doctor):
    assert doctor() == {}
    assert (len(grillo.model.calls), grillo.telegram.messages) == (1, [])
    assert doctor("ok").keys() == {
        *(
            "settings",
            "database",
            "tables",
            "rights",
            "backup",
            "schema",
            "redis",
            "neighbours",
            "workers",
            "beat",
            "schedule",
        ),
        *("model", "meaning model", "transports", "API token"),
    }
    assert grillo.command("doctor").out.endswith("No faults.\n")


def test_every_bad_value_and_unknown_key_is_named_and_the_checks_go_on(grillo, doctor, tmp_path):
    grillo.sweep()
    (tmp_path / ".env").write_text("GRILLO_OBSERVER_ENABLE=false\nGRILLO_COMPACT_TIME=25:00\nOTHER=1\n")
    grillo.set(telegram_tokn="MARKED", observer_interval="soon", discord_token="a MARKED", matrix_token="MARKED")
    grillo.set(web_service_host="10.0.0.1", web_port="tcp://10.0.0.1:8420")
    before = dict(os.environ)
    faults = doctor(sweep=False)
    assert faults.keys() == {"settings"} and dict(os.environ) == before
    for words in (
        "GRILLO_OBSERVER_ENABLE in .env is not a setting; did you mean GRILLO_OBSERVER_ENABLED?",
        "GRILLO_TELEGRAM_TOKN in the environment is not a setting; did you mean GRILLO_TELEGRAM_TOKEN?",
        "enableServiceLinks",
        *(f"GRILLO_{key}: " for key in ("COMPACT_TIME", "OBSERVER_INTERVAL", "DISCORD_TOKEN", "MATRIX_API_URL")),
        "GRILLO_WEB_PORT: ",
    ):
        assert words in faults["settings"]
    assert len(faults["settings"].splitlines()) == 8 and len(grillo.model.calls) == 1


def test_a_bad_url_is_one_fault_and_skips_only_what_needs_it(grillo, doctor):
    grillo.set(cortex_url="localhost:11434", database_url="mysql://synth:MARKED@db/synth")
    assert len(doctor(sweep=False)["settings"].splitlines()) == 2
    assert {"model", "database", "rights"} <= doctor("skipped", sweep=False).keys()
    assert {"redis", "workers", "transports"} <= doctor("ok", sweep=False).keys()


def test_the_key_of_a_fallback_with_a_bad_url_is_not_sent_to_the_main_endpoint(grillo, doctor):
    grillo.set(cortex_fallback="second", cortex_fallback_url="example.org/v1", cortex_fallback_api_key="MARKED")
    assert doctor("skipped", sweep=False)["model"] == "mend GRILLO_CORTEX_FALLBACK_URL first\n"
    assert not grillo.model.calls


@pytest.mark.parametrize("key", ["GRILLO_TELEGRAM_API_URL", "GRILLO_DISCORD_API_URL"])
def test_a_platform_with_a_bad_url_is_not_checked_at_its_default_one(grillo, doctor, monkeypatch, key):
    monkeypatch.setattr("grillo_tasks.operations.doctor.outside.check_transports", list)
    grillo.set(**{key: "localhost:8081"})
    assert doctor("skipped", sweep=False)["transports"] == f"mend {key} first\n"


@pytest.mark.parametrize(
    "line",
    [
        "GRILLO_DISCORD_TOKEN: MARKED",
        "GRILLO_DISCORD_TOKEN:MARKED",
        "GRILLO_WEBHOOK_SECRET:MARKED=",
        'export GRILLO_PERSONA="She says "MARKED" a lot"',
    ],
)
def test_a_malformed_line_of_the_env_file_is_named_by_its_number_alone(doctor, tmp_path, line):
    (tmp_path / ".env").write_text(f"# GRILLO_PERSONA: a comment\nOTHER: 1\nGRILLO_PERSONA_NAME=\n\n{line}\n")
    (fault,) = doctor(sweep=False)["settings"].splitlines()
    assert fault.startswith("line 5 of .env is ignored")


def test_an_env_file_that_cannot_be_read_is_a_fault(doctor, tmp_path):
    (tmp_path / ".env").write_bytes("GRILLO_PERSONA_NAME=Zoë".encode("utf-16"))
    assert doctor(sweep=False) == {"settings": ".env: save it as UTF-8\n"}


def test_refused_passwords_and_tokens_are_all_reported_without_showing_them(
    grillo, doctor, synth, postgres, valkey, monkeypatch
):
    grillo.set(database_url=postgres.url.replace(postgres.password, "MARKED"), api_token="MARKED")
    grillo.set(telegram_token="1:MARKED")
    reconnect()
    grillo.model.script = lambda call: Response(401, {"error": {"message": "Incorrect API key: key-MARKED"}})
    with monkeypatch.context() as patch:
        wrong = type(locks.client()).from_url(valkey.url.replace(valkey.password, "MARKED"))
        patch.setattr(locks, "client", lambda: wrong)
        faults = doctor(sweep=False)
    assert faults.keys() == {"database", "redis", "model", "transports", "API token"}
    assert "password" in faults["database"] and "password" in faults["redis"]
    assert "GRILLO_CORTEX_API_KEY" in faults["model"] and "GRILLO_TELEGRAM_TOKEN" in faults["transports"]


def test_a_model_that_is_down_or_writes_no_json_is_a_fault(grillo, doctor):
    grillo.model.script = lambda call: ""
    assert "GRILLO_CORTEX" in doctor()["model"]
    grillo.model.stop()
    assert "server is up" in doctor()["model"]


def test_a_queue_with_no_worker_a_missing_beat_and_a_stopped_sweep_are_faults(grillo, doctor, monkeypatch):
    assert "has not run yet" in doctor(sweep=False)["schedule"]
    with transaction() as db:
        schedule.note_running(db)
    assert doctor(sweep=False) == {}
    grillo.sweep(), grillo.pass_time(minutes=5)
    locks.client().delete(BEAT_LOCK)
    monkeypatch.setattr("grillo_tasks.operations.doctor.fleet.QUEUES", ("celery", "unserved"))
    faults = doctor(sweep=False)
    assert faults.keys() == {"workers", "beat", "schedule"}
    assert "celery worker -Q unserved" in faults["workers"] and "the sweep last ran 30" in faults["schedule"]


def test_an_empty_database_and_one_that_was_not_migrated_say_to_migrate(grillo, doctor, synth):
    grillo.rebuild(migrated=False)
    assert "grillo migrate" in doctor(sweep=False)["tables"]
    synth.build(migrated=False)
    assert "grillo migrate" in doctor(sweep=False)["schema"]
    synth.sql("ALTER TABLE ai_diary RENAME created_at TO timestamp")
    assert "Start a current SyntH once" in doctor(sweep=False)["tables"]


def test_the_grants_that_it_prints_are_enough_for_every_beat(grillo, doctor, synth):
    synth.build(guest=True)
    synth.sql(f"REVOKE ALL ON ALL TABLES IN SCHEMA public FROM {synth.role}")
    synth.sql(f"REVOKE ALL ON ALL SEQUENCES IN SCHEMA public FROM {synth.role}")
    grillo.set()
    synth.sql(doctor(sweep=False)["rights"].partition("run: ")[2])
    assert doctor() == {}
    grillo.line(DM, hours=3), grillo.line("telegram_bot/8", minutes=2), grillo.failure("telegram_bot/8"), grillo.diary()
    assert grillo.json("recover")["sends"] == grillo.json("observe")["sends"] == {"sent": 1}
    run = grillo.json("compact")
    assert run["persisted"] == len(synth.rows("grillo_activity_log")) == 1
    assert grillo.command("restore", "--run", run["run_id"]).code == 0


def test_the_hosts_switches_are_read_from_its_config(grillo, doctor, synth):
    synth.build()
    names = {"SyntH's observer", "SyntH's recovery", "SyntH's compaction"}
    assert doctor() == {} and names <= doctor("note").keys()
    assert "on by default" in (note := doctor("note")["SyntH's observer"]) and "outreach from both" in note
    synth.config(GRILLO_OBSERVER_ENABLED="True", GRILLO_COMPACT_ENABLED="1", GRILLO_FAILURE_RECOVERY_WINDOW_MIN="30")
    faults = doctor()
    assert faults.keys() == names and "GRILLO_FAILURE_RECOVERY_WINDOW_MIN=0" in faults["SyntH's recovery"]
    grillo.set(compact_enabled=False)
    assert doctor().keys() == names - {"SyntH's compaction"}
    synth.config(**OFF)
    assert names <= doctor("ok").keys()


def test_the_hosts_own_work_gives_it_away_until_it_is_turned_off(grillo, doctor, synth):
    synth.build()
    grillo.insert("grillo_activity_log", beat_type="observer", prompt_text="Look around.", executed_at=ago(hours=1))
    grillo.insert("archived_memories", summary="A day.", created_at=ago(hours=9))
    grillo.line(DM, minutes=20), grillo.line(DM, "Sorry, here it is.", sender="self", minutes=17)
    grillo.failure(DM, minutes=19, metadata='{"processed_by_recovery": true}')
    assert doctor().keys() == {"SyntH's observer", "SyntH's compaction"}
    assert "may be on" in doctor("note")["SyntH's recovery"]
    synth.config(**OFF)
    assert doctor() == {}
    grillo.insert("grillo_activity_log", beat_type="observer", prompt_text="Look around.")
    assert "restart it" in doctor()["SyntH's observer"]


def test_grillos_own_work_and_the_hosts_idle_marks_are_not_taken_for_its_beats(grillo, doctor, synth):
    synth.build()
    synth.config(**OFF)
    grillo.line(DM, hours=3), grillo.diary(), grillo.line("telegram_bot/8", minutes=2), grillo.failure("telegram_bot/8")
    assert grillo.json("recover")["sends"] == grillo.json("observe")["sends"] == {"sent": 1}
    assert grillo.json("compact")["persisted"] == 1
    grillo.failure(DM, metadata='{"processed_by_recovery": true}')
    grillo.insert("grillo_activity_log", beat_type="dream", prompt_text="Dream.")
    assert {"SyntH's observer", "SyntH's recovery", "SyntH's compaction"} <= doctor("ok").keys()


def test_config_rows_are_compared_as_values(grillo, doctor, synth):
    synth.build()
    same = {"OBSERVER_INTERVAL": "3600", "COMPACT_TIME": "3:00", "COMPACT_DAY_UNITS": "True", "CORTEX_URL": ""}
    same |= {"DUP_SIMILARITY_THRESHOLD": ".850", "COMPACT_DAY_AGE_DAYS": "2", "ALLOWED_SECURITY_LEVEL": "MEDIUM"}
    other = {"OUTREACH_QUIET_MINUTES": "45", "OBSERVER_STORE_MEMORIES": "yes", "COMPACT_CYCLES": "lots"}
    other |= {"TELEGRAM_TOKEN": "2:MARKED", "DREAM_KEY": "MARKED", "DREAM_TIME": "5", "OBSERVER_LAST_RUN_TS": "1.5"}
    synth.config(**OFF, **{f"GRILLO_{key}": value for key, value in (same | other).items()})
    assert doctor("note")["SyntH's config"].splitlines() == [
        "GRILLO_COMPACT_CYCLES has a value there that Grillo would refuse",
        "GRILLO_OBSERVER_STORE_MEMORIES is true there, false here",
        "GRILLO_OUTREACH_QUIET_MINUTES is 45 there, 15 here",
        "Grillo has no such settings: GRILLO_DREAM_TIME",
    ]


def test_active_chats_on_a_platform_with_no_token_are_pointed_out(grillo, doctor):
    grillo.line(DM, hours=1), grillo.line("discord_bot/5", hours=1), grillo.line("matrix/!a:example.org", days=90)
    for path in "fluxer/1", "fluxer/2", "synth_webui/a", "grillo/-1", "discord_live_11":
        grillo.line(path, hours=1)
    assert doctor("note")["chats"].splitlines() == [
        "GRILLO_DISCORD_TOKEN is not set, so 1 active chat will get no outreach, and no reply after a failed turn",
        "Grillo has no transport for fluxer/, so 2 active chats will get no outreach, and no reply after a failed turn",
    ]
    assert grillo.command("doctor").out.endswith("No faults, but 2 NOTEs with a cost.\n")


def test_a_persona_that_grillo_cannot_see_is_pointed_out(grillo, doctor, synth):
    synth.build()
    assert "call the bot Synth" in (note := doctor("note")["persona"]) and "neutral voice" in note
    synth.config(SYNTH_NAME="Rekku"), grillo.set(persona="You love kites.")
    assert "persona" not in doctor("note")


@pytest.mark.parametrize("scheme", ["mysql", "mysql+aiomysql", "mariadb"])
def test_a_mysql_url_says_that_synth_must_move_first(grillo, scheme):
    grillo.set(database_url=f"{scheme}://synth:MARKED@synth-db:3306/synth")
    assert "SyntH must first move to Postgres" in (err := grillo.command("migrate").err) and "MARKED" not in err
