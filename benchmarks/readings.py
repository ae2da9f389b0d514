"""Reading ended conversations for notes, on the worker that `grillo up` starts for chats."""

from collections.abc import Iterator, Sequence

from benchmarks.figures import Figure, confirm
from benchmarks.rig import Rig
from benchmarks.slow_model import a_call_a_chat
from benchmarks.store import Store


def many_readings(rig: Rig) -> Iterator[Figure]:
    return a_call_a_chat(rig, "readings", _read, quiet_minutes=60)


def _read(rig: Rig, store: Store, paths: Sequence[str]) -> None:
    """The rows are written here, since one observer run owes readings for only a share of the chats."""
    sql = "INSERT INTO grillo.readings (chat, expires_at) SELECT unnest(%(paths)s), now() + interval '1 hour'"
    store.sql(sql, paths=list(paths))
    rig.fleet.call("sweep", waking=True)
    rig.wait(lambda: store.settled("readings"))
    confirm("outcomes", list(store.outcomes("readings")), ["read"])
    confirm("chats with a note", store.value("SELECT count(DISTINCT chat) FROM grillo.notes") >= 0.9 * len(paths))
