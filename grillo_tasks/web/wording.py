"""The page's words and colours for the names that rows carry."""

from datetime import datetime

from grillo_tasks.store.statuses import Cause, Ending, Standing, Status

NOTICES = {
    "already_running": "A pass is already running, so no other was started.",
    "not_running": "That pass had already ended.",
    "sent": "Sent.",
    "on_its_way": "Not sent yet. The message shows what it waits for.",
    "not_sent": "Not sent. The message says why.",
    "uncertain": "The platform gave no clear answer, so the message may not have arrived.",
    "rejected": "Rejected.",
    "cancelled": "Cancelled.",
    "too_late": "Nothing was done, since that message had changed. This is how it stands now.",
    "restored": "Restored. The day is back in the diary, and its memory is deleted.",
    "gone": "Nothing was done, since that was already restored or deleted.",
    "deleted": "Deleted.",
    "forgotten": "Forgotten, and muted. The shared diary and its memories stay.",
    "note_ended": "Nothing was done, since that note has ended or was deleted.",
    "saved": "Saved.",
    "wrong_token": "That is not the token.",
}
"""What a form can have the next page say. A URL holds only the key, so a link cannot put words on the page."""

_TONES: dict[str, tuple[str, ...]] = {
    "good": (Standing.ELIGIBLE, Status.SENT, Status.RECOVERED, Status.PERSISTED, Status.DRAFTED, Status.READ),
    "bad": (
        *(Status.FAILED, Status.REJECTED, Status.UNCERTAIN, Status.EXPIRED, Status.UNROUTABLE),
        *(Status.WRITE_FAILED, Status.MODEL_UNAVAILABLE, Status.UNPARSEABLE, Status.ANCHORS_FAILED),
        *(Ending.STOOD_DOWN, Ending.STOPPED_EARLY),
    ),
    "open": (Status.PENDING, Status.SENDING, Status.PROPOSED, Standing.BUSY),
}

_FATES: dict[Status | Cause, str] = {
    Status.PENDING: "Not sent yet.",
    Status.SENDING: "It is being sent.",
    Status.DUPLICATE: "Not sent: it says the same as an earlier line.",
    Status.STALE: "Not sent: it no longer fits the chat.",
    Status.REJECTED: "Not sent: a gate stopped it.",
    Status.EXPIRED: "Not sent: its time ran out.",
    Status.CANCELLED: "Not sent.",
    Status.UNCERTAIN: "It may or may not have arrived. Look in the chat before you send it again.",
    Cause.OPERATOR: "Not sent.",
    Cause.PLATFORM: "Not sent: the platform refused it.",
    Cause.UNROUTABLE: "Not sent: the bot cannot write to this chat.",
    Cause.SENT_AGAIN: "It was sent again, as a new message.",
}


def tone(outcome: str) -> str:
    return next((name for name, outcomes in _TONES.items() if outcome in outcomes), "held")


def fate(status: Status, cause: Cause | None) -> str:
    """What became of a message, in plain words. Empty where its status says it all."""
    return (cause and _FATES.get(cause)) or _FATES.get(status, "")


def sentence(reason: str) -> str:
    """A reason as Grillo stores it: in lower case, with no full stop, and perhaps after the name of a verdict."""
    name, colon, rest = reason.partition(": ")
    words = f"{name.replace('_', ' ')}: {rest}" if colon and name.isidentifier() and name.islower() else reason
    return words[:1].upper() + words[1:] + ("" if words.endswith((".", "!", "?")) else ".")


def span_of(seconds: float) -> str:
    for size, unit, least in (86400, "days", 2), (3600, "h", 1.5), (60, "min", 1):
        if seconds >= least * size:
            return f"{round(seconds / size)} {unit}"
    return f"{round(seconds)} s"


def relative(at: datetime, now: datetime) -> str:
    seconds = (at - now).total_seconds()
    if abs(seconds) < 5:
        return "now"
    return f"in {span_of(seconds)}" if seconds > 0 else f"{span_of(-seconds)} ago"
