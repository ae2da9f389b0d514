"""Whether to reach out to a chat: a pure function of its facts and the time.

The observer's scan, the check before the model call, the check at the send and `grillo why` all ask here.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from grillo_tasks.chats import hours, plans
from grillo_tasks.chats.facts import NEVER, Facts
from grillo_tasks.chats.plans import FollowUp
from grillo_tasks.chats.routes import why_no_route
from grillo_tasks.settings import Settings, settings
from grillo_tasks.store import host
from grillo_tasks.store.db import Db
from grillo_tasks.store.notes import Note
from grillo_tasks.store.statuses import NoteKind, Standing

GRACE = timedelta(minutes=30)
"""An outreach that was begun in a chat's usual hours may go so long after them."""
_FOREVER_MINUTES = 100 * 365 * 24 * 60
_SILENCE = timedelta(days=1)


class Verdict(NamedTuple):
    name: Standing
    reason: str
    until: datetime | None = None
    """When this hold ends, if it ends by itself."""

    def shown(self) -> dict[str, str | None]:
        return {"verdict": self.name, "reason": self.reason, "until": self.until.isoformat() if self.until else None}


ELIGIBLE = Verdict(Standing.ELIGIBLE, "no gate holds it")


@dataclass(frozen=True)
class Rules:
    s: Settings
    zone: ZoneInfo
    now: datetime
    beside_synth: bool = False
    grace: timedelta = timedelta()

    @classmethod
    def current(cls, db: Db, *, grace: timedelta = timedelta()) -> Rules:
        bot = host.of(db)
        return cls(settings(), bot.zone, db.now, not bot.own, grace)

    @property
    def window(self) -> timedelta:
        return timedelta(days=self.s.observer_activity_window_days)

    @property
    def binds_every_night(self) -> bool:
        """Whether quiet hours bind a chat with no zone of its own. Grillo's zone often says nothing of its people."""
        return self.beside_synth or "outreach_quiet_hours" in self.s.model_fields_set or not self.s.outreach_usual_hours

    def verdict(self, facts: Facts) -> Verdict:
        """The first gate that holds this chat, or ELIGIBLE."""
        s, now = self.s, self.now
        if reason := unroutable(facts):
            return Verdict(Standing.UNROUTABLE, reason)
        if held := self.mute(facts):
            return held
        follow_up, coming = self._follow_up(facts)
        if facts.human_at + self.window <= now and not follow_up:
            return Verdict(Standing.INACTIVE, "no person has written within the activity window", coming)
        if (until := self.live_until(facts)) > now:
            return Verdict(Standing.LIVE_CONVERSATION, "the newest line is only minutes old", until)
        if facts.drafting or facts.waiting:
            return Verdict(Standing.BUSY, "a draft is open, or a reply is owed")
        if facts.dated_notes and (until := self._wait_ends_at(facts)) > now:
            return Verdict(Standing.ASKED_TO_WAIT, "a person is away, asleep or unable to talk", until)
        if s.outreach_block_on_self_last and (held := self._at_the_limit(facts) or self._spoke_last(facts)):
            return held
        newest = max([facts.group_outreach_at, *facts.outreach]) if facts.crowd else facts.group_outreach_at
        if newest > NEVER and (until := newest + timedelta(hours=s.outreach_group_gap_hours)) > now:
            return Verdict(Standing.GROUP_GAP, "this group had an outreach lately", until)
        if coming and not follow_up and self._would_hold_up(facts, coming):
            return Verdict(Standing.AWAITING_FOLLOW_UP, "the next message is kept for a plan's follow-up", coming)
        if not follow_up and facts.silent_at >= facts.human_at and (until := facts.silent_at + _SILENCE) > now:
            return Verdict(Standing.NOTHING_TO_SAY, "the model had nothing to say, and nobody has written since", until)
        return self._night(facts) or self._unusual_hour(facts) or ELIGIBLE

    def mute(self, facts: Facts) -> Verdict | None:
        """A person's opt-out, or the operator's mute."""
        if reason := muted(facts):
            return Verdict(Standing.MUTED, reason)
        if facts.muted_until > self.now:
            return Verdict(Standing.MUTED, "muted by the operator for a time", facts.muted_until)
        return None

    def asleep(self, facts: Facts) -> Verdict | None:
        """Whether it is night for them: by the quiet hours where those bind the chat, and else by its usual hours."""
        return self._night(facts) if self._quiet_hours(facts) else self._unusual_hour(facts)

    def next_at(self, facts: Facts) -> datetime | None:
        """The earliest time that every gate allows. None if only a person or the operator can lift a hold.

        Open work ends by itself within moments, so it counts as over.
        """
        rules, idle = self, replace(facts, drafting=False, waiting=False)
        while (verdict := rules.verdict(idle)).until:
            rules = replace(rules, now=verdict.until)
        return rules.now if verdict is ELIGIBLE else None

    def review_at(self, facts: Facts, verdict: Verdict) -> datetime | None:
        """The first moment at which time alone can change this verdict. Open work can end at any moment."""
        if verdict.name is Standing.BUSY:
            return self.now
        night = self._next_night(facts) if verdict is ELIGIBLE or verdict.name is Standing.UNUSUAL_HOUR else None
        usual = self._next_usual(facts) if verdict is ELIGIBLE else None
        changes = (verdict.until, facts.human_at + self.window, night and night[0], usual and usual[1])
        return min((at for at in (*changes, *self._plan_times(facts)) if at and at > self.now), default=None)

    def plans_due(self, facts: Facts) -> list[Note]:
        """Those that an outreach would ask about now."""
        return [each.plan for each in self.follow_ups(facts) if each.due_at <= self.now]

    def follow_ups(self, facts: Facts) -> list[FollowUp]:
        """Those that are due or still to come, the earliest first."""
        if not facts.dated_notes or facts.human_at == NEVER:
            return []
        # A chat that is no longer read may have moved or cancelled its plans unseen.
        trusted = [note for note in facts.dated_notes if self.s.observer_notes or note.line_id is None]
        guessed = self.s.outreach_usual_hours and not facts.timezone
        return plans.follow_ups(trusted, self._zone(facts), facts.hours if guessed else b"", self.now, facts.sending)

    def live_until(self, facts: Facts) -> datetime:
        return max(facts.human_at, facts.own_at) + timedelta(minutes=self.s.outreach_quiet_minutes)

    def is_answered_live(self, facts: Facts) -> bool:
        """A live chat that the bot has answered offers its lines as context, and none as a reply target."""
        return facts.own_at > facts.human_at and self.live_until(facts) > self.now

    def _night(self, facts: Facts) -> Verdict | None:
        if (night := self._next_night(facts)) and night[1] < night[0]:
            return Verdict(Standing.QUIET_HOURS, f"it is night in {facts.timezone or self.zone.key}", night[1])
        return None

    def _unusual_hour(self, facts: Facts) -> Verdict | None:
        if (usual := self._next_usual(facts)) and usual[0] > self.now:
            return Verdict(Standing.UNUSUAL_HOUR, "they do not usually write at this hour", usual[0])
        return None

    def _next_night(self, facts: Facts) -> tuple[datetime, datetime] | None:
        """When the chat's quiet hours next begin, and when they next end. At night the end comes first."""
        if not (quiet := self._quiet_hours(facts)):
            return None
        local = self._local(facts)
        return _next_time(local, quiet[0]), _next_time(local, quiet[1])

    def _next_usual(self, facts: Facts) -> tuple[datetime, datetime] | None:
        """The stretch of the chat's usual hours that is open, or else the next. None if any hour will do."""
        usual = self.usual_hours(facts)
        if len(usual) == hours.DAY:
            return None
        start, end = hours.next_window(usual, (self.now - self.grace).timestamp())
        return datetime.fromtimestamp(math.floor(start), UTC), datetime.fromtimestamp(end, UTC)

    def usual_hours(self, facts: Facts) -> set[int]:
        """The hours of the day, in UTC, that suit this chat and lie outside any quiet hours that bind it."""
        quiet = self._quiet_hours(facts)
        return hours.usual(
            facts.hours if self.s.outreach_usual_hours else b"",
            barred=_hours_touched(quiet, self._local(facts).utcoffset()) if quiet else (),
            # An hour more than the time between runs, so that one of them falls inside even if it comes late.
            at_least=math.ceil(self.s.observer_interval / hours.HOUR) + 1,
        )

    def _quiet_hours(self, facts: Facts) -> tuple[time, time] | None:
        binding = facts.timezone or self.binds_every_night or not facts.hours
        return self.s.outreach_quiet_hours if binding else None

    def _zone(self, facts: Facts) -> ZoneInfo:
        return ZoneInfo(facts.timezone) if facts.timezone else self.zone

    def _local(self, facts: Facts) -> datetime:
        return self.now.astimezone(self._zone(facts))

    def _wait_ends_at(self, facts: Facts) -> datetime:
        waits = (note for note in facts.dated_notes if note.kind is NoteKind.WAIT)
        return max((plans.wait_ends_at(wait, self._zone(facts)) for wait in waits), default=NEVER)

    def _follow_up(self, facts: Facts) -> tuple[bool, datetime | None]:
        """Whether one is due, and if not, when the next will be."""
        first = next((each.due_at for each in self.follow_ups(facts)), None)
        return (True, None) if first and first <= self.now else (False, first)

    def _plan_times(self, facts: Facts) -> Iterator[datetime]:
        for each in self.follow_ups(facts):
            yield from (each.due_at, each.dropped_at, each.due_at - self._hold_after_another(facts))

    def _would_hold_up(self, facts: Facts, follow_up_at: datetime) -> bool:
        return self.now + self._hold_after_another(facts) >= follow_up_at

    def _hold_after_another(self, facts: Facts) -> timedelta:
        """How long one more outreach would hold this chat if it went unanswered."""
        if not self.s.outreach_block_on_self_last:
            return timedelta()
        after = replace(
            facts, own_at=self.now, outreach=[*facts.outreach, self.now], group_unanswered=facts.group_unanswered + 1
        )
        held = self._at_the_limit(after) or self._spoke_last(after)
        if held and not held.until:
            # A distant plan does not keep back the only message that a chat may get.
            return plans.FARTHEST if facts.unanswered() else min(self.window, plans.FARTHEST)
        return min(held.until - self.now, plans.FARTHEST) if held and held.until else timedelta()

    def _at_the_limit(self, facts: Facts) -> Verdict | None:
        count = max(len(facts.unanswered()), facts.group_unanswered)
        if 0 < self.s.outreach_max_unanswered <= count:
            return Verdict(Standing.UNANSWERED_LIMIT, f"{count} messages went unanswered; held until a person writes")
        return None

    def _spoke_last(self, facts: Facts) -> Verdict | None:
        if facts.own_at <= facts.human_at:
            return None
        s = self.s
        minutes = s.outreach_self_last_window_minutes * s.outreach_backoff ** min(len(facts.unanswered()), 100)
        if not 0 < minutes < _FOREVER_MINUTES:
            return Verdict(Standing.AWAITING_REPLY, "the bot spoke last; held until a person writes")
        until = facts.own_at + timedelta(minutes=minutes)
        return Verdict(Standing.AWAITING_REPLY, "the bot spoke last", until) if until > self.now else None


def unroutable(facts: Facts) -> str | None:
    """Why nothing can be sent to this chat, or None."""
    if reason := why_no_route(facts.chat):
        return reason
    if facts.closed_at > facts.human_at:
        return f"{facts.closed_reason}; nothing is sent until a person writes"
    return facts.barred


def muted(facts: Facts) -> str | None:
    if facts.muted:
        return "muted by the operator"
    if facts.stopped_at:
        return 'a person wrote /stop, or answered "stop"; held until /start, or "start" after a plain "stop"'
    if facts.left_alone_at > NEVER and facts.left_alone_at >= facts.human_at:
        return "a person asked to be left alone; held until they write again"
    return None


@lru_cache(maxsize=256)
def _hours_touched(quiet: tuple[time, time], offset: timedelta) -> frozenset[int]:
    """The hours of UTC of which any minute is quiet, in a zone with this offset."""
    start, end = (clock.hour * 60 + clock.minute - offset // timedelta(minutes=1) for clock in quiet)
    return frozenset((start + minute) // 60 % hours.DAY for minute in range((end - start) % (24 * 60)))


def _next_time(local: datetime, clock: time) -> datetime:
    """When the clocks there next show this time."""
    day = local.date() + timedelta(days=local.time() >= clock)
    return datetime.combine(day, clock.replace(fold=local.fold), local.tzinfo).astimezone(UTC)
