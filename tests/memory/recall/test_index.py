"""The index follows the host's tables, at the cost of what is new."""

from concurrent.futures import ThreadPoolExecutor

from grillo_tasks.chats.catch_up import catch_up
from grillo_tasks.memory.recall import index
from grillo_tasks.memory.recall.documents import Holder
from grillo_tasks.store.db import transaction
from tests.support.recall import ADA, chatter, context, recalled, say

pytest_plugins = ["tests.support.web"]


def count_rows_indexed(monkeypatch):
    counts, documents = [], Holder.documents

    def counted(self, shelf, ids, *, to_show):
        found = documents(self, shelf, ids, to_show=to_show)
        counts.extend([] if to_show else [len(found)])
        return found

    monkeypatch.setattr(Holder, "documents", counted)
    return counts


def test_a_chat_that_is_short_or_never_searched_has_no_index(api, grillo):
    say(api, "A heron.", days=1)
    chatter(api, 500, path="local/long")
    catch_up()
    assert "heron" in recalled(api, "heron")
    assert grillo.sql("SELECT * FROM grillo.segments") == []


def test_it_is_smaller_than_the_historys_own_indexes_and_costs_what_is_new(api, grillo, monkeypatch):
    chatter(api, 9000, days=90)
    assert "Remark 8999 " in recalled(api, "8999") and "Remark 0 " in recalled(api, "0")
    read = count_rows_indexed(monkeypatch)
    for days in range(20, 0, -1):
        chatter(api, 50, days=days)
        catch_up()
        context(api, "weather")
    assert sum(read) < 6 * 1000
    assert grillo.value("SELECT count(*) FROM grillo.segments") < 10
    assert grillo.value("SELECT sum(passages) FROM grillo.segments") == 10_000
    size = grillo.value("SELECT sum(length(postings) + length(places) + pg_column_size(offsets)) FROM grillo.segments")
    assert size < grillo.value("SELECT pg_indexes_size('chat_history_cache')")


def test_a_line_that_is_backfilled_or_commits_late_is_found(api, grillo):
    chatter(api, 200, days=5)
    context(api, "weather")
    with transaction() as db:
        db.sql(
            "INSERT INTO chat_history_cache (interface_path, sender_id, message_text, created_at)"
            " VALUES (:chat, '7', 'A slow heron.', now() - interval '50 days')",
            chat=ADA,
        )
        chatter(api, 200, days=4)
        assert recalled(api, "heron") == ""
    say(api, "An old stork.", days=99)
    for _ in range(3):
        assert [word in recalled(api, "heron stork") for word in ("slow", "old")] == [True, True]
        catch_up()
    chatter(api, 200, days=3)
    assert recalled(api, "heron stork").count("A slow heron.") == 1
    assert grillo.value("SELECT sum(passages) FROM grillo.segments") == 602


def test_searches_at_once_index_each_line_once_and_all_find_it(api, grillo):
    say(api, "A heron.", days=50)
    with ThreadPoolExecutor(4) as pool:
        for days in range(6, 0, -1):
            chatter(api, 100, days=days)
            assert all("A heron." in text for text in pool.map(lambda _: recalled(api, "heron"), range(8)))
    assert grillo.value("SELECT sum(passages) FROM grillo.segments") == 601


def test_a_diary_day_of_more_passages_than_a_segment_holds_is_searched_whole(api, grillo):
    grillo.diary("\n".join(f"Entry {number}." for number in range(9000)), chat=ADA)
    assert all(f"Entry {number}." in recalled(api, str(number)) for number in (0, 5000, 8999))


def test_adding_to_todays_diary_row_has_only_that_row_read_again(api, grillo, monkeypatch):
    today = [grillo.diary(f"Day {days}.", chat=ADA, days=days) for days in range(9, -1, -1)][-1]
    context(api, "day")
    read = count_rows_indexed(monkeypatch)
    grillo.sql("UPDATE ai_diary SET content = content || ' A heron.' WHERE id = :id", id=today)
    assert ("heron" in recalled(api, "heron"), read) == (True, [1])


def test_an_index_of_another_release_is_made_again_and_forgetting_leaves_none(api, grillo):
    chatter(api, 200)
    context(api, "weather")
    catch_up()
    grillo.sql("UPDATE grillo.segments SET recipe = 0, postings = ''")
    assert "Remark 7 " in recalled(api, "7")
    assert grillo.column("SELECT recipe FROM grillo.segments") == [index.RECIPE]
    api.delete(f"/chats/{ADA}").raise_for_status()
    assert (recalled(api, "weather"), grillo.sql("SELECT * FROM grillo.segments")) == ("", [])
