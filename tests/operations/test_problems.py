"""Whatever keeps failing is a problem in the status, the metrics and the page, with its remedy."""

import pytest

from tests.support.model import Response
from tests.support.platforms import Reply
from tests.support.web import BEARER

pytest_plugins = ["tests.support.web"]

DM = "telegram_bot/700"


@pytest.fixture
def problems(grillo, visitor):
    def everywhere():
        found = grillo.json("status")["problems"]
        assert f"grillo_problems {len(found)}.0" in visitor.get("/metrics", headers=BEARER).text
        assert ("needs attention" in visitor.get("/", headers=BEARER).text) == bool(found)
        return " ".join(found)

    return everywhere


def refuse(grillo, table, code):
    grillo.sql(f"""
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE {code}; END';
        CREATE TRIGGER refuse BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION refuse()
    """)


@pytest.mark.parametrize(("status", "setting"), [(401, "CORTEX_API_KEY"), (402, "credit"), (404, "GRILLO_CORTEX")])
def test_a_reply_waits_for_a_mended_model_setting(grillo, problems, status, setting):
    grillo.line(DM, minutes=1)
    grillo.failure(DM)
    grillo.model.script = lambda call: Response(status)
    assert grillo.json("recover")["outcomes"] == {"pending": 1}
    assert setting in problems()
    grillo.model.reset()
    grillo.rest(seconds=30)
    assert (grillo.statuses("replies"), problems()) == (["recovered"], "")


def test_messages_wait_for_a_mended_token_and_none_is_written_twice(grillo, problems):
    grillo.line(DM, hours=3)
    grillo.telegram.intercept = lambda request: Reply(401, {"ok": False, "description": "Unauthorized"})
    grillo.run("observe")
    assert "GRILLO_TELEGRAM_TOKEN" in problems()
    grillo.line(f"{DM}1", hours=3)
    for _ in range(4):
        grillo.rest(hours=1)
        grillo.run("observe")
    assert len(grillo.model.calls) == 1
    grillo.telegram.intercept = None
    for _ in range(2):
        grillo.rest(minutes=1)
    assert (len(grillo.telegram.messages), len(grillo.model.calls), problems()) == (2, 2, "")


def test_a_worker_that_starts_gives_a_mended_setting_its_chance(grillo, problems):
    grillo.line(DM, hours=3)
    grillo.model.script = lambda call: Response(401)
    grillo.run("observe")
    grillo.sql("DELETE FROM grillo.drafts")
    assert problems()
    grillo.restart_worker()
    assert not problems()


@pytest.mark.parametrize(("code", "remedy"), [("disk_full", "disk is full"), ("division_by_zero", "grillo doctor")])
def test_a_scan_that_crashes_is_a_problem_until_one_succeeds(grillo, problems, code, remedy):
    refuse(grillo, "grillo.runs", code)
    with pytest.raises(Exception, match=r"DiskFull|DivisionByZero"):
        grillo.run("observe")
    assert "observer scan crashed" in problems() and remedy in problems()
    grillo.sql("DROP FUNCTION refuse CASCADE")
    grillo.run("observe")
    assert not problems()


def test_a_pass_in_which_every_day_fails_is_a_problem_and_its_answers_are_not_paid_for_again(grillo, problems):
    grillo.diary()
    refuse(grillo, "memories", "division_by_zero")
    paid = grillo.run("compact_now")["model_calls"]
    assert "every day of the last compaction pass failed (1 write_failed)" in problems()
    assert "then run `grillo compact`" in problems()
    grillo.sql("DROP FUNCTION refuse CASCADE")
    assert (grillo.run("compact_now")["persisted"], len(grillo.model.calls), problems()) == (1, paid, "")


def test_a_model_that_never_writes_anything_fit_to_send_is_a_problem(grillo, problems):
    grillo.set(outreach_max_per_run=0)
    for number in range(3):
        grillo.line(f"local/{number}", hours=3)
    grillo.model.script = lambda call: ""
    grillo.run("observe")
    assert "the last 3 drafts all failed" in problems()
