"""Logging, and the one way to speak of an exception without leaking what it carried."""

import logging
import traceback
from pathlib import Path

from pythonjsonlogger.json import JsonFormatter

from grillo_tasks.settings import GrilloError, settings

_PACKAGE = Path(__file__).parent
_FORMAT = "%(asctime)s %(levelname)s %(name)s %(message)s"


def configure(level: int | str = logging.WARNING, file: str | None = None) -> None:
    """Log as text or JSON, to standard error or a file. `level` is for libraries: Grillo's own outcomes always show."""
    handler = logging.FileHandler(file) if file else logging.StreamHandler()
    if settings().log_format == "json":
        handler.setFormatter(JsonFormatter(_FORMAT, reserved_attrs=[*vars(logging.makeLogRecord({})), "data"]))
    else:
        handler.setFormatter(logging.Formatter(_FORMAT))
    logging.basicConfig(level=level, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("grillo_tasks").setLevel(logging.INFO)
    # Below WARNING these print URLs, which hold Telegram's token, and whole prompts.
    for name in "httpx2", "httpcore2", "openai":
        logging.getLogger(name).setLevel(logging.WARNING)


def show_life(**_: object) -> None:
    """Touch GRILLO_ALIVE_FILE, whose age is a container's probe."""
    if path := settings().alive_file:
        path.touch()


def describe(error: BaseException) -> str:
    """What failed and where. The message is left out: drivers quote rows, statements and URLs in theirs."""
    if isinstance(error, GrilloError):
        return str(error)
    cause = getattr(error, "orig", None) or error
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if Path(frame.filename).is_relative_to(_PACKAGE)]
    places = " < ".join(f"{Path(frame.filename).relative_to(_PACKAGE)}:{frame.lineno}" for frame in ours[:-4:-1])
    return f"{type(cause).__name__} at {places}" if places else type(cause).__name__
