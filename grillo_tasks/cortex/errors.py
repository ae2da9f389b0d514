"""The ways a model call fails. No message holds a prompt, a reply or a key."""

from grillo_tasks.settings import GrilloError


class CortexError(GrilloError):
    """A call gave no usable answer."""


class Unavailable(CortexError):
    """The model cannot be reached now, and a later call may work."""

    def __init__(self, message: str, *, retry_after: float | None = None, asked: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """Seconds that the endpoint asked us to wait."""
        self.asked = asked
        """Whether the model may have worked on the prompt: true after a timeout or a 5xx, false after a 429."""


class Misconfigured(CortexError):
    """No call will work until a setting changes. The message names the setting."""


class Unusable(CortexError):
    """The endpoint answered this prompt with nothing that can be used."""


class Declined(Unusable):
    """The model, or its content filter, refused this prompt."""


class TooLong(Unusable):
    """This prompt does not fit the model's window. A shorter one may."""


class Garbled(Unusable):
    """The model's reply was cut off or broke off. The same prompt may do better another time."""
