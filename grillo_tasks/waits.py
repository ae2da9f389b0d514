"""How long another service asks Grillo to wait."""

import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

LONGEST_WAIT = 86400.0


def seconds(value: Any, unit: float = 1) -> float | None:
    """A service's own figure as seconds, above zero and at most a day. None if the value is no such figure."""
    with suppress(TypeError, ValueError, OverflowError):
        if float(value) >= 0:
            return min(max(float(value) * unit, 0.001), LONGEST_WAIT)
    return None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that an HTTP answer's headers name, as a number or as a date. Header names are in lower case."""
    header = headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(header):
            return seconds(mktime_tz(date) - time.time())
    return seconds(headers.get("retry-after-ms"), 0.001) or seconds(header)
