"""Whether to reach out to a chat: a pure function of its facts and the time.

The observer's scan, the check before the model call, the check at the send and `grillo why` all ask here.
"""

from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from grillo_tasks.chats.facts import Facts, moment
from grillo_tasks.chats.paths import is_public
from grillo_tasks.delivery.routes import unroutable
from grillo_tasks.settings import Settings, settings
from grillo_tasks.store import host
from grillo_tasks.store.db import Db

_FOREVER = 100 * 365 * 86400


class Verdict(NamedTuple):
    name: str
    reason: str
    until: float = 0
    """When this hold ends by itself, in epoch seconds. 0: not by itself."""

    def shown(self) -> dict[str, str | None]:
        until = moment(self.until)
        return {"verdict": self.name, "reason": self.reason, "until": until.isoformat() if until else None}


ELIGIBLE = Verdict("eligible", "no gate holds it")


class Rules:
    def __init__(self, s: Settings, zone: ZoneInfo, now: float) -> None:
        self.s = s
        self.zone = zone
        self.now = now
        self._nights: dict[str | None, float] = {}

    @classmethod
    def current(cls, db: Db) -> "Rules":
        return cls(settings(), host.of(db).zone, db.now.timestamp())

    def verdict(self, facts: Facts) -> Verdict:
        """The first gate that holds this chat, or ELIGIBLE."""
        s, now = self.s, self.now
        if reason := unroutable(facts):
            return Verdict("unroutable", reason)
        if reason := muted(facts):
            return Verdict("muted", reason)
        if facts.human_at <= now - s.observer_activity_window_days * 86400:
            return Verdict("inactive", "no person has written within the activity window")
        if (until := self.live_until(facts)) > now:
            return Verdict("live_conversation", "the newest line is only minutes old", until)
        if facts.drafting or facts.waiting:
            return Verdict("busy", "a draft is open, or a reply is owed")
        if s.outreach_block_on_self_last and facts.own_at > facts.human_at and (held := self._unanswered(facts)):
            return held
        if facts.outreach and (facts.crowd or is_public(facts.chat)):
            until = max(facts.outreach) + s.outreach_group_gap_hours * 3600
            if until > now:
                return Verdict("group_gap", "this group had an outreach lately", until)
        if until := self.night_until(facts.timezone):
            return Verdict("quiet_hours", f"it is night in {facts.timezone or self.zone.key}", until)
        return ELIGIBLE

    def live_until(self, facts: Facts) -> float:
        return max(facts.human_at, facts.own_at) + self.s.outreach_quiet_minutes * 60

    def is_answered_live(self, facts: Facts) -> bool:
        """A live chat that the bot has answered offers its lines as context, and none as a reply target."""
        return facts.own_at > facts.human_at and self.live_until(facts) > self.now

    def night_until(self, timezone: str | None) -> float:
        """When the quiet hours that are now in force there end, or 0."""
        if timezone not in self._nights:
            self._nights[timezone] = self._night_until(ZoneInfo(timezone) if timezone else self.zone)
        return self._nights[timezone]

    def _night_until(self, zone: ZoneInfo) -> float:
        if not self.s.outreach_quiet_hours:
            return 0
        start, end = self.s.outreach_quiet_hours
        local = datetime.fromtimestamp(self.now, zone)
        clock = local.time()
        if not (start <= clock < end if start < end else clock >= start or clock < end):
            return 0
        day = local.date() + timedelta(days=clock >= end)
        return datetime.combine(day, end.replace(fold=local.fold), zone).timestamp()

    def _unanswered(self, facts: Facts) -> Verdict | None:
        s = self.s
        count = len(facts.unanswered())
        if 0 < s.outreach_max_unanswered <= count:
            return Verdict("unanswered_limit", f"{count} messages went unanswered; held until a person writes")
        hold = s.outreach_self_last_window_minutes * 60 * s.outreach_backoff ** min(count, 100)
        if not 0 < hold < _FOREVER:
            return Verdict("awaiting_reply", "the bot spoke last; held until a person writes")
        until = facts.own_at + hold
        return Verdict("awaiting_reply", "the bot spoke last", until) if until > self.now else None


def muted(facts: Facts) -> str | None:
    if facts.muted:
        return "muted by the operator"
    if facts.stop_at > facts.start_at:
        return "a person wrote /stop; held until /start"
    if facts.left_alone_at and facts.left_alone_at >= facts.human_at:
        return "a person asked to be left alone; held until they write again"
    return None
