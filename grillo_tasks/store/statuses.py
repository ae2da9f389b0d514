"""The names that rows carry. Users see them too, so each is spelt as the docs spell it."""

from enum import StrEnum, auto


class Status(StrEnum):
    """Where a row of owed work stands, or how it ended."""

    PENDING = auto()
    EXPIRED = auto()
    FAILED = auto()
    CANCELLED = auto()
    # Drafts
    DRAFTED = auto()
    LEAVE_ALONE = auto()
    SILENT = auto()
    # Readings
    READ = auto()
    # Owed replies
    RECOVERED = auto()
    SUPERSEDED = auto()
    COOLDOWN = auto()
    NO_TURN = auto()
    UNROUTABLE = auto()
    # Days
    PERSISTED = auto()
    KEPT_RAW = auto()
    ANCHORS_FAILED = auto()
    NO_COMPRESSION = auto()
    UNPARSEABLE = auto()
    DECLINED = auto()
    WRITE_FAILED = auto()
    MODEL_UNAVAILABLE = auto()
    # Messages
    PROPOSED = auto()
    SENDING = auto()
    SENT = auto()
    DUPLICATE = auto()
    STALE = auto()
    REJECTED = auto()
    UNCERTAIN = auto()


class Standing(StrEnum):
    """The name of a chat's verdict."""

    ELIGIBLE = auto()
    UNROUTABLE = auto()
    MUTED = auto()
    INACTIVE = auto()
    LIVE_CONVERSATION = auto()
    BUSY = auto()
    UNANSWERED_LIMIT = auto()
    AWAITING_REPLY = auto()
    GROUP_GAP = auto()
    ASKED_TO_WAIT = auto()
    AWAITING_FOLLOW_UP = auto()
    NOTHING_TO_SAY = auto()
    QUIET_HOURS = auto()
    UNUSUAL_HOUR = auto()


Outcome = Status | Standing
"""A draft whose chat is held by the time of its call ends with the verdict's name."""


class Cause(StrEnum):
    """Why a message waits, was rejected or was replaced, where other code acts on the reason."""

    IN_LINE = auto()
    LATER = auto()
    """It waits for its own hour, and until then holds up no other message."""
    UNROUTABLE = auto()
    OPERATOR = auto()
    PLATFORM = auto()
    SENT_AGAIN = auto()


class NoteKind(StrEnum):
    FACT = auto()
    PLAN = auto()
    WAIT = auto()
    LEAVE_ALONE = auto()


class Ending(StrEnum):
    """How a run fell short of its end."""

    CANCELLED = auto()
    STOOD_DOWN = auto()
    STOPPED_EARLY = auto()
