import pytest

from grillo_tasks.operations.readers import DateOrder, read_diary
from tests.operations.readers.files import chat, diary, jsonl, refusal, remarks


def days(*dates):
    return jsonl(*({"date": date, "text": "A day."} for date in dates))


def read(*dates, **options):
    return [day for day, _ in diary(days(*dates), **options)]


def times(*written):
    rows = "".join(f'local/a;7;Hi;"{at}"\n' for at in written)
    return [line[3] for line in chat("interface_path;sender_id;text;created_at\n" + rows)]


@pytest.mark.parametrize(
    "written",
    [
        *("2026-03-31", "2026/03/31", "2026.3.31", "20260331", 20260331, "2026年3月31日", "2026. 3. 31."),
        *("31.03.2026", "31.3.2026", "31. 3. 2026", "31/03/2026", "3/31/2026", "31-03-2026"),
        *("31 March 2026", "31 Mar 2026", "31-Mar-2026", "March 31st, 2026", "Tuesday, 31\xa0March 2026"),
        *("31. März 2026", "31 de marzo de 2026", "31 mars 2026", "31 марта 2026 г."),
    ],
)
def test_a_day_is_read_however_it_is_spelt(written):
    assert read(written) == ["2026-03-31"]


@pytest.mark.parametrize(
    "written",
    [
        *("2026-03-31 14:02", "31.03.2026 14:02:00", "3/31/2026 2:02 PM", "31/03/2026, 14:02", "2026/3/31 14:02"),
        *("2026-03-31 12:02:00+00", "2026-03-31T17:32+0530", "2026-03-31 12:02:00 UTC", "1774958520"),
        *("1774958520000", "20260331T120200Z"),
        *("Tue, 31 Mar 2026 08:02:00 -0400", "Tue Mar 31 2026 13:02:00 GMT+0100 (British Summer Time)"),
    ],
)
def test_a_time_is_read_in_its_own_zone_or_else_in_grillos(written):
    assert times(written) == ["2026-03-31T12:02:00"]


def test_the_hour_that_comes_twice_keeps_its_order():
    assert times("25.10.2026 02:50", "25.10.2026 02:10") == ["2026-10-25T00:50:00", "2026-10-25T01:10:00"]


@pytest.mark.parametrize(
    "dates",
    [
        ["03/04/2026"],
        ["03-04-2026", "2026-03-31", "31.03.2026"],
        ["03/04/2026", "31/03/2026", "03/31/2026"],
        ["13/04/26"],
    ],
)
def test_a_date_that_could_be_read_two_ways_says_so_and_how_to_settle_it(dates):
    message = refusal(diary, days(*dates))
    assert f"line 1: date: {dates[0]} is ambiguous" in message and "--dates day-first" in message


def test_the_files_other_dates_or_the_operator_settle_the_order():
    assert read("03/04/2026", "13/04/2026") == ["2026-04-03", "2026-04-13"]
    assert read("03/04/2026", "04/13/2026") == ["2026-03-04", "2026-04-13"]
    assert "were read month-first" in remarks(read_diary, days("03/04/2026", "04/13/2026"))
    assert read("03/04/2026", "3/5/26", order=DateOrder.MONTH_FIRST) == ["2026-03-04", "2026-03-05"]
    assert read("03.04.2026", "04/04/2026") == ["2026-04-03", "2026-04-04"]


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        *((part, "not a whole date") for part in ("March 2026", "31 March", "14:02", "2026-W13", "3 Apr 05", "soon")),
        ("31.03.2026 14.02", "not a whole date"),
        ("202603311402", "not a whole date"),
        ("31.02.2026", "no day of the calendar"),
        ("2026/31/03", "no day of the calendar"),
        ("0001-01-01 00:00", "not between the years"),
        (46112, "spreadsheet"),
        ("31 March 2026 14:02 CST", "the zone CST could be read two ways"),
    ],
)
def test_no_part_of_a_date_is_made_up(written, cause):
    assert cause in refusal(diary, days(written))
