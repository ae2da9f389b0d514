"""Whether to reach out to a chat: a pure function of its facts and the time.

The observer's scan, the check before the model call, the check at the send and `grillo why` all ask here.
"""

from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from grillo_tasks.chats.facts import NEVER, Facts
from grillo_tasks.chats.paths import is_public
from grillo_tasks.chats.routes import why_no_route
from grillo_tasks.settings import Settings, settings
from grillo_tasks.store import host
from grillo_tasks.store.db import Db
from grillo_tasks.store.statuses import Standing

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


class Rules:
    def __init__(self, s: Settings, zone: ZoneInfo, now: datetime) -> None:
        self.s = s
        self.zone = zone
        self.now = now
        self.window = timedelta(days=s.observer_activity_window_days)

    @classmethod
    def current(cls, db: Db) -> "Rules":
        return cls(settings(), host.of(db).zone, db.now)

    def verdict(self, facts: Facts) -> Verdict:
        """The first gate that holds this chat, or ELIGIBLE."""
        s, now = self.s, self.now
        if reason := unroutable(facts):
            return Verdict(Standing.UNROUTABLE, reason)
        if reason := muted(facts):
            return Verdict(Standing.MUTED, reason)
        if facts.human_at + self.window <= now:
            return Verdict(Standing.INACTIVE, "no person has written within the activity window")
        if (until := self.live_until(facts)) > now:
            return Verdict(Standing.LIVE_CONVERSATION, "the newest line is only minutes old", until)
        if facts.drafting or facts.waiting:
            return Verdict(Standing.BUSY, "a draft is open, or a reply is owed")
        if s.outreach_block_on_self_last and facts.own_at > facts.human_at and (held := self._unanswered(facts)):
            return held
        if facts.outreach and (facts.crowd or is_public(facts.chat)):
            until = max(facts.outreach) + timedelta(hours=s.outreach_group_gap_hours)
            if until > now:
                return Verdict(Standing.GROUP_GAP, "this group had an outreach lately", until)
        if facts.silent_at >= facts.human_at and (until := facts.silent_at + _SILENCE) > now:
            return Verdict(Standing.NOTHING_TO_SAY, "the model had nothing to say, and nobody has written since", until)
        if (night := self._next_night(facts)) and night[1] < night[0]:
            return Verdict(Standing.QUIET_HOURS, f"it is night in {facts.timezone or self.zone.key}", night[1])
        return ELIGIBLE

    def review_at(self, facts: Facts, verdict: Verdict) -> datetime | None:
        """The first moment at which time alone can change this verdict. Open work can end at any moment."""
        if verdict.name is Standing.BUSY:
            return self.now
        night = self._next_night(facts) if verdict is ELIGIBLE else None
        changes = (verdict.until, facts.human_at + self.window, night and night[0])
        return min((at for at in changes if at and at > self.now), default=None)

    def live_until(self, facts: Facts) -> datetime:
        return max(facts.human_at, facts.own_at) + timedelta(minutes=self.s.outreach_quiet_minutes)

    def is_answered_live(self, facts: Facts) -> bool:
        """A live chat that the bot has answered offers its lines as context, and none as a reply target."""
        return facts.own_at > facts.human_at and self.live_until(facts) > self.now

    def _next_night(self, facts: Facts) -> tuple[datetime, datetime] | None:
        """When the chat's quiet hours next begin, and when they next end. At night the end comes first."""
        if not self.s.outreach_quiet_hours:
            return None
        local = self.now.astimezone(ZoneInfo(facts.timezone) if facts.timezone else self.zone)
        start, end = self.s.outreach_quiet_hours
        return _next_time(local, start), _next_time(local, end)

    def _unanswered(self, facts: Facts) -> Verdict | None:
        s = self.s
        count = len(facts.unanswered())
        if 0 < s.outreach_max_unanswered <= count:
            return Verdict(Standing.UNANSWERED_LIMIT, f"{count} messages went unanswered; held until a person writes")
        minutes = s.outreach_self_last_window_minutes * s.outreach_backoff ** min(count, 100)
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
    if facts.stop_at > facts.start_at:
        return "a person wrote /stop; held until /start"
    if facts.left_alone_at > NEVER and facts.left_alone_at >= facts.human_at:
        return "a person asked to be left alone; held until they write again"
    return None


def _next_time(local: datetime, clock: time) -> datetime:
    """When the clocks there next show this time."""
    day = local.date() + timedelta(days=local.time() >= clock)
    return datetime.combine(day, clock.replace(fold=local.fold), local.tzinfo).astimezone(UTC)
