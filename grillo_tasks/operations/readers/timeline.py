"""Giving each line of a file an instant, and an identity that is the same at every import."""

from datetime import UTC, date, datetime, time
from hashlib import blake2b

from grillo_tasks.operations.readers.records import Record
from grillo_tasks.operations.readers.source import Source


class Timeline:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._last = datetime.min.replace(tzinfo=UTC)
        self._said_then: dict[int, int] = {}

    def _instant(self, written: date | datetime) -> datetime:
        """A time with no zone is in Grillo's, and a day alone stands for its noon."""
        at = written if isinstance(written, datetime) else datetime.combine(written, time(12))
        if at.tzinfo:
            return at
        zone = self._source.zone
        self._source.remark(f"Times with no zone were read as {zone.key} (GRILLO_TIMEZONE).")
        first, second = (at.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        # When the clocks go back an hour comes twice, and the order of the lines tells which is meant.
        return second if first < self._last <= second else first

    def dated(self, line: Record, written: date | datetime) -> Record:
        """The line with its time. Files keep times to the second or the minute, in which "ok" can be said twice."""
        at = self._instant(written)
        if at != self._last:
            self._last, self._said_then = at, {}
        words = f"{line.get('interface_path')}\0{line.get('sender_id')}\0{line.get('text')}"
        repeats = self._said_then[hash(words)] = self._said_then.get(hash(words), -1) + 1
        line["created_at"] = at
        # A line with no id is known by its time and words. That would lose a repeat, and fail after a change of zone.
        if (repeats or at is not written) and not line.get("id"):
            line["id"] = blake2b(f"{written}\0{repeats}\0{words}".encode(), digest_size=16).hexdigest()
        return line
