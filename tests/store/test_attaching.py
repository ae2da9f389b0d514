"""The steps of docs/synth.md, with its own SQL, on a native install of SyntH."""

import re
from pathlib import Path
from uuid import uuid4

import pytest
from sqlalchemy.exc import ProgrammingError

from tests.support.synth import beside_synth, reconnect

synth = pytest.fixture(beside_synth, name="synth")

MANUAL = (Path(__file__).parents[2] / "docs/synth.md").read_text("utf-8")
MAKE_ROLE, TURN_OFF, REMOVE = re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL)


def found(grillo, check, status):
    checks = grillo.json("doctor")["checks"]
    return "".join(finding["detail"] for finding in checks if (finding["check"], finding["status"]) == (check, status))


def follow(synth, sql, role):
    """The test server's superuser is called grillo, so the role takes another name."""
    synth.sql(re.sub(r"(ROLE|AUTHORIZATION|BY) grillo", rf"\1 {role}", sql), superuser=True)


@pytest.fixture
def attached(grillo, synth):
    synth.install_natively()
    follow(synth, MAKE_ROLE, role := f"grillo_{uuid4().hex}")
    synth.connect_as(role, "PASSWORD")
    synth.sql(found(grillo, "rights", "fault").partition("run: ")[2])
    grillo.json("migrate")
    return synth


def test_the_hosts_backup_still_works(grillo, attached):
    assert attached.back_up() == "" and found(grillo, "backup", "ok")
    assert grillo.json("migrate")["changes"] == []


@pytest.mark.parametrize("lost", ["SCHEMA grillo", "grillo.outbox", "ALL SEQUENCES IN SCHEMA grillo"])
def test_a_backup_that_was_locked_out_is_a_fault_that_migrating_mends(grillo, attached, lost):
    grillo.sql(f"REVOKE ALL ON {lost} FROM {attached.owner.username}")
    assert "pg_dump: error" in attached.back_up()
    assert "grillo migrate" in found(grillo, "backup", "fault")
    assert "pg_dump" in grillo.json("migrate")["changes"][0]
    assert attached.back_up() == ""


def test_a_role_that_could_not_dump_the_database_is_not_let_in(grillo, attached):
    other = f"other_{uuid4().hex}"
    attached.sql(f"CREATE ROLE {other} LOGIN; GRANT SELECT ON memories TO {other}", superuser=True)
    grillo.json("migrate")
    assert not grillo.value("SELECT has_schema_privilege(:role, 'grillo', 'USAGE')", role=other)


def test_the_role_reads_its_own_rows_of_config_and_no_secret(grillo, attached):
    attached.config(SYNTH_NAME="Rekku", GRILLO_CORTEX_API_KEY="MARKED")
    follow(attached, TURN_OFF, attached.role)
    with pytest.raises(ProgrammingError, match="permission denied"):
        grillo.sql("SELECT value FROM config")
    assert "MARKED" not in str(grillo.sql("SELECT * FROM grillo_config()"))
    assert found(grillo, "SyntH's observer", "ok") and "SYNTH_NAME" not in found(grillo, "persona", "note")
    attached.sql("ALTER TABLE config ALTER value TYPE varchar(9000)")  # Nothing of Grillo's pins SyntH's table.
    assert grillo.json("status")["store"] == "synth"


def test_a_role_that_reads_all_of_config_is_told_how_to_narrow_it(grillo, synth):
    synth.build(guest=True)
    synth.sql(found(grillo, "secrets", "note").partition("run: ")[2])
    assert not grillo.value("SELECT has_table_privilege('config', 'SELECT')")
    assert found(grillo, "rights", "ok") and not found(grillo, "secrets", "note")


def test_the_removal_leaves_no_role_schema_or_function(attached):
    before = attached.snapshot()
    reconnect()
    follow(attached, REMOVE, attached.role)
    left = "SELECT to_regrole(%s), to_regnamespace('grillo'), to_regproc('grillo_config')"
    assert attached.sql(left, attached.role) == [(None, None, None)]
    assert attached.snapshot() == before and attached.back_up() == ""
