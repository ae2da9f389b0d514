"""`grillo replay`."""

import sys
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from grillo_tasks.cli.common import AsJson, brief, find_store, progress_bar, say, show
from grillo_tasks.cli.imports import Bot, Chat, Dates
from grillo_tasks.embedded.scratch import scratch_store
from grillo_tasks.operations.readers import Source, read_chat
from grillo_tasks.operations.replay import Choice, Replay, Story
from grillo_tasks.settings import GrilloError, settings
from grillo_tasks.store import host
from grillo_tasks.store.db import transaction
from grillo_tasks.store.statuses import Standing, Status
from grillo_tasks.text.counting import some

HOUR = timedelta(hours=1)
PERSON, SENT, UNSENT, OTHER_HOLD = "o", "G", "g", "x"
MARKS = {
    Standing.AWAITING_REPLY: "-",
    Standing.UNUSUAL_HOUR: ".",
    Standing.QUIET_HOURS: "z",
    Standing.LIVE_CONVERSATION: "-",
    Standing.BUSY: "-",
    Standing.ELIGIBLE: " ",
    Standing.INACTIVE: " ",
}
ENDS = {
    Standing.AWAITING_REPLY: "the wait for a reply ended",
    Standing.UNUSUAL_HOUR: "their usual hours began",
    Standing.QUIET_HOURS: "the quiet hours ended",
    Standing.LIVE_CONVERSATION: "the conversation ended",
    Standing.GROUP_GAP: "the group's gap ended",
    Standing.ASKED_TO_WAIT: "the wait that they asked for ended",
    Standing.AWAITING_FOLLOW_UP: "their plan's day ended",
}
LEGEND = f"""\
{PERSON} a person wrote   {SENT} Grillo would have written   {UNSENT} it tried, and nothing went
Held:  - for a reply, or a pause   . not a usual hour   z quiet hours   {OTHER_HOLD} for the reason named"""


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    bot: Bot = None,
    write: Annotated[bool, typer.Option("--write", help="Also call the model, to read the chat and write.")] = False,
    days: Annotated[int | None, typer.Option(min=1, max=36500, help="Play only the file's last days.")] = None,
    chat: Chat = None,
    dates: Dates = None,
    as_json: AsJson = False,
) -> None:
    """Play a chat file on a simulated clock, and show when Grillo would have written, and why.

    It works in a scratch store, and sends nothing.
    """
    find_store()  # For the settings of a running `grillo up`, such as its model.
    if reason := settings().forbids("send_message"):
        raise GrilloError(f"Grillo would never write: {reason}")
    if write and not settings().cortex:
        raise GrilloError("GRILLO_CORTEX: --write needs a model, and none is set")
    with scratch_store():
        with transaction() as db:
            zone = host.of(db).zone
        source = Source(file, zone, chat, bot, dates, unnamed_chat="local/replay")
        played = Replay(read_chat(source), days=days, write=write)
        for remark in source.remarks():
            say(remark, sys.stderr)
        with progress_bar("days played") as draw:
            stories = played.play(draw)
    chats = [{"interface_path": story.chat, "choices": list(map(asdict, story.choices))} for story in stories]
    show({"chats": chats}, as_json, lambda _: _print(stories, played.start, zone))


def _print(stories: list[Story], start: datetime, zone: ZoneInfo) -> None:
    for story in stories:
        say(f"{story.chat}, in {zone.key} time\n\n{'':16}0     6     12    18")
        end = max([start, *story.human_times[-1:], *(choice.at for choice in story.choices[-1:])])
        first, last = start.astimezone(zone).date(), end.astimezone(zone).date()
        days = (first + timedelta(days=number) for number in range((last - first).days + 2))
        for row in _rows(story, days, zone):
            say(row.rstrip())
        say(f"\n{_summary(story, end, zone)}\n")
    say(LEGEND)


def _rows(story: Story, days: Iterator[date], zone: ZoneInfo) -> Iterator[str]:
    """A row for each day, with its events beside it. Days that repeat the row before are counted."""
    drawn = [(day, _strip(story, day, zone), _events(story, day, zone)) for day in days]
    for (strip, events), group in groupby(drawn, key=lambda row: row[1:]):
        same = [day for day, _, _ in group]
        folded = len(same) > 3 and not events and PERSON not in strip
        for day in same[:1] if folded else same:
            yield f"{day:%a %Y-%m-%d}  {strip}  " + f"\n{'':42}".join(events)
        if folded:
            yield f"{'':16}(and {len(same) - 1} more such days)"


def _strip(story: Story, day: date, zone: ZoneInfo) -> str:
    return "".join(_mark(story, datetime.combine(day, time(hour), zone).astimezone(UTC)) for hour in range(24))


def _mark(story: Story, start: datetime) -> str:
    if chosen := _between(story, start, start + HOUR):
        return SENT if any(choice.status is Status.SENT for choice in chosen) else UNSENT
    if bisect_left(story.human_times, start) < bisect_left(story.human_times, start + HOUR):
        return PERSON
    place = bisect_left(story.verdicts, start + HOUR, key=lambda held: held.since)
    return MARKS.get(story.verdicts[place - 1].verdict, OTHER_HOLD) if place else " "


def _between(story: Story, start: datetime, end: datetime) -> list[Choice]:
    first, last = (bisect_left(story.choices, at, key=lambda choice: choice.at) for at in (start, end))
    return story.choices[first:last]


def _events(story: Story, day: date, zone: ZoneInfo) -> list[str]:
    start, end = (datetime.combine(day + timedelta(days=step), time(), zone) for step in (0, 1))
    events = [(choice.at, _told(choice)) for choice in _between(story, start, end)]
    events += [
        (held.since, f"held: {held.verdict}")
        for held in story.verdicts
        if start <= held.since < end and held.verdict not in MARKS
    ]
    return [f"{at.astimezone(zone):%H:%M} {text}" for at, text in sorted(events)]


def _told(choice: Choice) -> str:
    kind = "follow-up" if choice.follow_up else "outreach"
    what = kind if choice.status is Status.SENT else f"{choice.status} ({choice.detail})"
    told = f"{what}, {_span(choice.at - choice.last_human_at)} after their last line"
    if choice.waited_for in ENDS:
        told += f", as {ENDS[choice.waited_for]}"
    if choice.next_human_at:
        told += f"; they wrote {_span(choice.next_human_at - choice.at)} later"
    return told + (f"\n{'':48}“{brief(choice.text, 600)}”" if choice.text else "")


def _summary(story: Story, end: datetime, zone: ZoneInfo) -> str:
    sent = [choice for choice in story.choices if choice.status is Status.SENT]
    timely = sum(choice.next_human_at is not None and choice.next_human_at - choice.at <= 2 * HOUR for choice in sent)
    summary = f"Grillo would have sent {some(len(sent), 'message')}, {timely} of them within 2 hours before a line."
    if len(story.usual_hours) < 24:
        local = sorted(end.replace(hour=hour, minute=0).astimezone(zone).time() for hour in story.usual_hours)
        summary += f" Usual hours: {', '.join(f'{hour:%H:%M}' for hour in local)}."
    return summary


def _span(span: timedelta) -> str:
    if span < 2 * HOUR:
        return f"{span / timedelta(minutes=1):.0f} min"
    return f"{span / HOUR:.0f} h" if span < 48 * HOUR else f"{span / (24 * HOUR):.0f} days"
