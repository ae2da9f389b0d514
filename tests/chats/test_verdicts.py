"""Seeded properties of the outreach gates."""

from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from grillo_tasks.chats import hours
from grillo_tasks.chats.facts import Facts
from grillo_tasks.chats.verdicts import ELIGIBLE, Rules
from grillo_tasks.settings import Settings

DEFAULTS = Settings.model_construct()
UTC, HOUR = ZoneInfo("UTC"), timedelta(hours=1)
seeded = settings(derandomize=True, deadline=None, max_examples=150)

nows = st.integers(1_770_000_000, 1_810_000_000).map(lambda seconds: datetime.fromtimestamp(seconds, UTC))
ages = st.timedeltas(timedelta(), 20 * 24 * HOUR)
zones = st.sampled_from([None, "Europe/Rome", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Santiago"])


@st.composite
def chats(draw):
    now = draw(nows)
    outreach = [now - age for age in draw(st.lists(ages, max_size=4))]
    own_at = max([now - draw(ages), *outreach])
    chat = Facts(
        "local/a", now - draw(ages), own_at, crowd=draw(st.booleans()), timezone=draw(zones), outreach=outreach
    )
    chat.hours = hours.learn(b"", [(now - age).timestamp() for age in draw(st.lists(ages, max_size=6))])
    return now, chat


@seeded
@given(chats())
def test_an_eligible_chat_is_active_quiet_awake_and_under_its_cap(drawn):
    now, chat = drawn
    if Rules(DEFAULTS, UTC, now).verdict(chat) is ELIGIBLE:
        assert now - chat.human_at < 14 * 24 * HOUR and now - max(chat.human_at, chat.own_at) >= HOUR / 4
        if chat.timezone or not chat.hours:
            assert 8 <= now.astimezone(ZoneInfo(chat.timezone or "UTC")).hour < 22
        else:
            assert now.hour in hours.usual(chat.hours)
        assert len(chat.unanswered()) < 3 and (chat.human_at >= chat.own_at or now - chat.own_at >= 12 * HOUR)


@seeded
@given(chats())
def test_a_hold_lasts_until_the_time_that_it_names_and_no_longer(drawn):
    now, chat = drawn
    verdict = Rules(DEFAULTS, UTC, now).verdict(chat)
    if verdict.until:
        assert verdict.until > now and Rules(DEFAULTS, UTC, verdict.until - HOUR / 3600).verdict(chat) is not ELIGIBLE
        assert Rules(DEFAULTS, UTC, verdict.until).verdict(chat).name != verdict.name


@seeded
@given(chats(), st.floats(0, 1, exclude_max=True))
def test_the_next_time_is_the_first_that_every_gate_allows(drawn, share):
    now, chat = drawn
    next_at = Rules(DEFAULTS, UTC, now).next_at(chat)
    assert not next_at or Rules(DEFAULTS, UTC, next_at).verdict(chat) is ELIGIBLE
    earlier = now + ((next_at or now + 1000 * HOUR) - now) * share - HOUR / 3600
    assert earlier < now or Rules(DEFAULTS, UTC, earlier).verdict(chat) is not ELIGIBLE


@seeded
@given(chats(), st.floats(0, 1, exclude_max=True))
def test_time_alone_changes_no_verdict_before_its_review(drawn, share):
    now, chat = drawn
    rules = Rules(DEFAULTS, UTC, now)
    verdict = rules.verdict(chat)
    review_at = rules.review_at(chat, verdict) or now + 1000 * HOUR
    later = max(now, now + (review_at - now) * share - HOUR / 3600)
    assert Rules(DEFAULTS, UTC, later).verdict(chat).name == verdict.name


@seeded
@given(
    chats(),
    st.sampled_from(
        [
            {"muted": True},
            {"stopped_at": datetime(2020, 1, 1, tzinfo=UTC)},
            {"drafting": True},
            {"waiting": True},
            {"barred": "x"},
        ]
    ),
)
def test_a_mute_an_opt_out_open_work_or_a_bar_always_holds(drawn, change):
    now, chat = drawn
    assert Rules(DEFAULTS, UTC, now).verdict(replace(chat, **change)) is not ELIGIBLE


@seeded
@given(nows, zones, st.timedeltas(HOUR / 6, 12 * HOUR))
def test_however_often_it_runs_a_silent_person_gets_at_most_three_messages(start, zone, interval):
    chat = Facts("local/a", start, timezone=zone, outreach=[])
    for now in (start + step * interval for step in range(15 * 24 * HOUR // interval)):
        if Rules(DEFAULTS, UTC, now).verdict(chat) is ELIGIBLE:
            chat.own_at = now
            chat.outreach.append(now)
    assert 1 <= len(chat.outreach) <= 3
