"""The overview, its card, and the pages of runs."""

import itertools

from grillo_tasks.store.db import transaction
from grillo_tasks.web import chart
from tests.support.model import Response
from tests.support.web import held_model
from tests.support.world import answer, wait_for


def figures(operator):
    return dict(zip(operator.all(".//dt", "compaction"), operator.all(".//dd", "compaction"), strict=True))


def test_a_refused_key_needs_attention_and_no_tile_of_waiting_work_is_green(operator, grillo):
    grillo.line("local/ada", hours=3)
    grillo.model.script = lambda call: Response(401)
    run = grillo.run("observe")["run_id"]
    operator.open("/")
    assert ("needs attention" in operator.text("health"), operator.title) == (
        True,
        "Needs attention · Overview · Grillo",
    )
    assert "GRILLO_CORTEX_API_KEY" in operator.all(".//*[@role='alert']")[0]
    assert "waits for the model" in operator.text("beat-observer")
    assert "waits for the model" in operator.open(f"/runs/{run}").text("heading")


def test_a_pass_whose_every_day_failed_is_not_shown_as_finished(operator, grillo):
    grillo.diary()
    grillo.model.script = lambda call: Response(400)
    grillo.run("compact_now")
    operator.open("/")
    assert "needs attention" in operator.text("health")
    assert "finished" not in operator.text("beat-compaction") + operator.text("compaction")


def test_the_card_counts_memories_and_explains_the_days_that_are_left(operator, grillo):
    grillo.set(compact_cycles=1, compact_batch_size=3)
    for days in range(1, 10):
        grillo.diary(days=days)
    assert "A pass takes at most 3 days of each diary" in operator.open("/").text("compaction")
    operator.press("Run")
    grillo.settle()
    operator.open("/memories").press("Restore").open("/")
    assert figures(operator) == {"Memories": "2", "Days to compact": "5", "Too young": "1", "Restored": "1"}
    assert "No pass takes a restored day until you ask" in operator.text("compaction")


def test_a_pass_says_how_long_the_model_asked_it_to_wait(operator, grillo):
    grillo.diary()
    grillo.model.script = lambda call: Response(429, headers={"Retry-After": "300"})
    operator.open("/").press("Run")
    grillo.settle()
    assert "0 of 1 day The work waits for the model" in operator.open("/").text("compaction")
    assert "the work goes on in 5 min" in operator.text("compaction")


def test_a_cancelled_pass_says_what_it_had_done(operator, grillo):
    grillo.set(cortex_concurrency=1, compact_check=False)
    for days in 5, 6, 7:
        grillo.diary(days=days)
    calls = itertools.count()
    grillo.model.script = lambda call: Response(429, headers={"Retry-After": "300"}) if next(calls) else answer(call)
    operator.open("/").press("Run")
    grillo.settle()
    operator.open("/").press("Cancel")
    assert "cancelled after 1 of 3 days. What it had done stays done" in operator.text("compaction")
    assert "1 of 3 days compacted, then cancelled" in operator.text("beat-compaction")
    assert "1 of 3 days compacted, then cancelled" in operator.open("/runs").text()


def test_cancel_ends_only_the_pass_that_the_page_showed(operator, grillo):
    grillo.diary()
    with held_model(grillo):
        cancel = operator.open("/").press("Dry run").form("Cancel")
        wait_for(lambda: grillo.model.calls)
        operator.send(cancel).press("Run")
        assert operator.send(cancel).notice == "That pass had already ended."
    wait_for(lambda: grillo.statuses("days") == ["cancelled", "persisted"])


def test_a_dry_run_is_not_shown_or_charted_as_work_done(operator, grillo):
    grillo.diary()
    run = grillo.run("compact_now", dry_run=True)["run_id"]
    for url, part in ("/", "compaction"), (f"/runs/{run}", None):
        assert "1 would be compacted" in operator.open(url).text(part)
        assert ("persisted" in operator.text(part), operator.all(".//*[@class='pill good']", part)) == (False, [])
    with transaction() as db:
        day = chart.last_day(db)
    assert (any(day["outcomes"].values()), any(day["tokens"].values())) == (False, True)


def test_the_card_says_when_a_pass_stopped_early_or_stood_down(operator, grillo):
    grillo.diary()
    grillo.model.script = lambda call: Response(401)
    operator.open("/").press("Run")
    wait_for(lambda: "The pass stopped early" in operator.open("/").text("compaction"))
    grillo.sql("ALTER TABLE archived_memories RENAME TO elsewhere")
    operator.press("Run")
    wait_for(lambda: "The pass stood down: the archive cannot be read" in operator.open("/").text("compaction"))
    grillo.set(compact_enabled=False)
    assert operator.open("/").all(".//button[@disabled]", "compaction") == ["Run", "Dry run", "Cancel"]
