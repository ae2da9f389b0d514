"""Finding a memory, and undoing one."""

from grillo_tasks.web.pages import memories
from tests.support.world import LONG_DAY, SUMMARY, ago

ADA = "telegram_bot/500"


def day(days):
    return ago(days=days).date().isoformat()


def days_shown(operator):
    return operator.all(".//article//h2")


def test_memories_are_in_the_order_of_their_days_and_found_by_date_word_owner_or_run(operator, grillo):
    grillo.line(ADA, minutes=1)
    grillo.diary("The boiler broke.", days=5, chat=ADA)
    grillo.diary(days=40)
    first = grillo.run("compact_now")["run_id"]
    grillo.diary("A heron on the roof.", days=80)
    grillo.run("compact_now")
    assert days_shown(operator.open("/memories")) == [day(5), day(40), day(80)]
    assert days_shown(operator.follow(f"{ago(days=80):%b %Y}")) == [day(80)]
    for q, days in {day(40): [40], day(80)[:7]: [80], "HERON": [80], "neighbours": [40], "ada boiler": [5]}.items():
        assert days_shown(operator.open("/memories", q=q)) == [day(back) for back in days], q
    assert "No memory matches" in operator.open("/memories", q="ada heron").text()
    assert days_shown(operator.open("/memories", chat=f"{ADA}/9")) == [day(5)]
    assert days_shown(operator.open(f"/runs/{first}").follow("Its memories")) == [day(5), day(40)]
    operator.open(f"/runs/{first}").follow(day(40))
    assert (SUMMARY in operator.text(), LONG_DAY in operator.text()) == (True, True)
    assert days_shown(operator.follow("All of this diary")) == [day(40), day(80)]


def test_one_of_a_days_two_memories_is_restored_alone_and_the_page_stays(operator, grillo, monkeypatch):
    monkeypatch.setattr(memories, "MEMORIES", 1)
    for text in "The boiler broke.", "A heron on the roof.":
        grillo.diary(text, days=5)
        grillo.run("compact_now")
    restore = operator.open("/memories").follow("Older").form("Restore")
    operator.send(restore)
    assert (operator.url.params["start"], "The day is back in the diary" in operator.text()) == ("1", True)
    assert grillo.column("SELECT content FROM ai_diary") == ["The boiler broke."]
    assert ["heron" in text for text in grillo.column("SELECT content FROM memories")] == [True]
    assert operator.send(restore).notice.startswith("Nothing was done")


def test_a_restored_day_is_compacted_again_and_no_other_diarys(operator, grillo):
    grillo.diary("The boiler broke.", days=5)
    grillo.run("compact_now")
    grillo.diary("A heron on the roof.", days=5, chat=ADA)
    operator.open("/memories").press("Restore").press("Compact again")
    grillo.settle()
    assert (operator.url.path, grillo.column("SELECT content FROM ai_diary")) == ("/runs/2", ["A heron on the roof."])


def test_a_deleted_memory_is_gone_and_not_made_again(operator, grillo):
    grillo.diary()
    grillo.run("compact_now")
    delete = operator.open("/memories/1").form("Delete")
    assert (operator.send(delete).notice, SUMMARY in operator.text()) == ("Deleted.", False)
    assert operator.send(delete).notice.startswith("Nothing was done")
    grillo.run("compact_now")
    assert grillo.value("SELECT count(*) FROM memories") == 0
