import math

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from grillo_tasks.chats import hours

seeded = examples(derandomize=True, deadline=None, database=None)
moments = st.lists(st.floats(0, 2e9), min_size=1, max_size=200)
NIGHT = {22, 23, 0, 1, 2, 3, 4, 5, 6, 7}


def at(day, hour):
    return (20_000 + day) * 86400 + hour * 3600


def daily(*clock, days=range(7)):
    return [at(day, hour) for day in days for hour in clock]


def usual(times, **options):
    return hours.usual(hours.learn(b"", times), **options)


def test_with_no_line_every_hour_is_usual():
    assert hours.chart(hours.learn(b"", [])) == []
    assert hours.next_window(usual([]), at(0, 3.5)) == (at(0, 3.5), math.inf)


def test_one_conversation_is_enough_to_wait_for_its_hour():
    window = hours.next_window(usual([at(0, 3.1), at(0, 3.4)]), at(0, 15.4))
    assert window == (at(1, 2), at(1, 4))


def test_a_window_that_is_open_starts_now_and_can_span_midnight():
    assert hours.next_window(usual(daily(23.5, 24.5)), at(9, 23.25)) == (at(9, 23.25), at(10, 1))


def test_a_week_of_daytime_lines_and_one_at_night_leave_the_night_alone():
    week = [at(day, 9 + 1.5 * day) for day in range(7)]
    assert not usual([*week, at(7, 3)]) & NIGHT


def test_a_burst_of_lines_does_not_outweigh_other_days():
    burst = [at(7, 2) + 9 * line for line in range(800)]
    assert usual([*daily(18.5, days=range(4)), *burst]) == {17, 18}


def test_a_person_with_two_habits_has_two_windows():
    assert {8, 20} <= usual(daily(8.5, 20.5)) <= {7, 8, 9, 19, 20, 21}


def test_a_new_habit_replaces_an_old_one_that_had_more_days():
    assert usual(daily(9.5, days=range(60)) + daily(20.5, days=range(60, 90))) == {19, 20}


def test_barred_hours_leave_the_best_of_the_others():
    assert usual(daily(23.5) + daily(12.5, days=range(3)), barred=NIGHT) <= {11, 12, 13, 20, 21}
    assert usual(daily(6.5, 7.5), barred=NIGHT) == {8, 9}


def test_a_person_who_writes_only_at_barred_hours_gets_the_last_hours_before_them():
    assert usual(daily(3.5, 4.5), barred=NIGHT) == {20, 21}


@seeded
@given(moments, st.integers(1, 30))
def test_the_best_window_is_as_long_as_asked(times, length):
    best = usual(times, at_least=length)
    windows = [hours.next_window(best, at(0, hour)) for hour in range(24)]
    assert max(end - start for start, end in windows) >= length * 3600


@seeded
@given(moments, st.sets(st.integers(0, 23), max_size=23))
def test_some_hour_is_always_usual_and_none_is_barred(times, barred):
    best = usual(times, barred=barred)
    assert best and not best & barred


@seeded
@given(moments, st.randoms())
def test_lines_can_be_learnt_in_any_order_and_twice(times, chance):
    learnt = b""
    for time in chance.sample(times * 2, len(times) * 2):
        learnt = hours.learn(learnt, [time])
    assert learnt == hours.learn(b"", times)


@pytest.mark.parametrize("days", [1, 1000])
def test_what_is_learnt_stays_small_and_gives_a_chart(days):
    learnt = hours.learn(b"", daily(5.5, days=range(days)))
    assert len(learnt) <= 512
    assert (len(hours.chart(learnt)), hours.chart(learnt)[5], hours.chart(learnt)[17]) == (24, 255, 0)
